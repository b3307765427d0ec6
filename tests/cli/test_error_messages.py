"""Failures name their cause, and redirected logs stay readable."""

import os
import re
import shutil
import ssl
import subprocess
import sys
from importlib.metadata import version
from types import SimpleNamespace

import pooch
import pytest
from http_stubs import run_stub_server

import evenhand
from evenhand.cli import commands, summary
from evenhand.data import downloads
from evenhand.evaluation.verdict import Check, Verdict
from evenhand.orchestration import run as run_module
from evenhand.utils import progress

from helpers import run_cli

RESOLVE_CHECKPOINT_SCRIPT = """
from evenhand.models.pretrained.hub import resolve_checkpoint
from evenhand.utils.errors import InputError
try:
    resolve_checkpoint("owner/model")
except InputError as error:
    print(error)
"""


def respond_forbidden(body):
    return 403, b"<html>Blocked by policy</html>"


@pytest.fixture(scope="module")
def tls_context(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    path = tmp_path_factory.mktemp("tls") / "self-signed.pem"
    arguments = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    subprocess.run([*arguments, "-keyout", path, "-out", path], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


@pytest.fixture(params=["certificate", "forbidden", "tunnel"])
def failing_server(request, tls_context, monkeypatch):
    """A URL whose requests fail, and the cause that the error must name."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    uses_tls = request.param == "certificate"
    with run_stub_server(respond_forbidden, tls_context if uses_tls else None) as url:
        if request.param == "tunnel":  # The stub is the proxy, and refuses a tunnel to itself.
            monkeypatch.setenv("https_proxy", url)
            yield url.replace("http", "https"), "proxy refused or failed: .*403 Forbidden"
        else:
            yield url, "certificate is not trusted" if uses_tls else "proxy answered 403 Forbidden"


def test_server_audit_names_the_network_failure(failing_server):
    url, expected = failing_server
    with pytest.raises(evenhand.InputError, match=expected):
        evenhand.audit(f"{url}/v1/models/m", ["a text"])


def test_data_download_names_the_network_failure(failing_server, tmp_path, monkeypatch):
    url, expected = failing_server
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path)
    with pytest.raises(evenhand.InputError, match=expected):
        downloads.download_file(downloads.Remote("edos", url, {"a.csv": "0" * 64}), "a.csv")


def test_checkpoint_download_names_the_network_failure(failing_server, tmp_path):
    url, expected = failing_server
    variables = {"HF_ENDPOINT": url, "HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "0"}
    arguments = [sys.executable, "-c", RESOLVE_CHECKPOINT_SCRIPT]
    output = subprocess.check_output(arguments, env=os.environ | variables, text=True)
    assert re.search(expected, output), output


def test_redirected_progress_is_one_line_per_interval(capsys, monkeypatch):
    clock = SimpleNamespace(seconds=0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.seconds))
    progress.configure_logging()
    with progress.open_progress_bar("Scoring", 150) as bar:
        for clock.seconds in range(150):
            bar.update()
            bar.refresh()
            commands.log.info("a log line")
    stderr = capsys.readouterr().err
    assert "\r" not in stderr
    assert [line[:7] for line in stderr.splitlines()] == ["Scoring"] * 2


def test_version_flag_prints_the_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        run_cli("--version")
    assert capsys.readouterr().out == f"evenhand {version('evenhand')}\n"


def test_audit_rejects_repeated_label_column(run_cli_expecting_error):
    message = run_cli_expecting_error(
        "audit", "model", "--label-column", "toxic", "--label-column=insult"
    )
    assert "--label-column: given more than once ('toxic' and 'insult')" in message


def test_memory_error_is_one_line(monkeypatch, capsys):
    monkeypatch.setattr(run_module, "run_pipeline", lambda options: bytearray(1 << 60))
    assert run_cli("--task", "exist1") == 1
    assert capsys.readouterr().err == f"evenhand: {commands.OUT_OF_MEMORY_MESSAGE}\n"


@pytest.mark.parametrize("outcome", ["undecided", "refused"])
def test_exit_message_names_the_gate_outcome(monkeypatch, capsys, tmp_path, outcome):
    verdict = Verdict((Check("Gender gap", outcome, "A reason."),), False, False)
    result = run_module.Run(tmp_path, {"sample": False}, None, verdict)
    monkeypatch.setattr(run_module, "run_pipeline", lambda options: result)
    monkeypatch.setattr(summary, "format_run_summary", lambda run: "")
    assert run_cli("--task", "exist1") == 3
    stderr = capsys.readouterr().err
    assert [word for word in ("undecided", "refused") if word in stderr] == [outcome]
