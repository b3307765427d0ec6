"""SIGTERM and SIGHUP leave no partial output, temporary file or child process."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from evenhand.evaluation.audit.grid import check_template
from evenhand.experiments.isolation import run_in_subprocess
from evenhand.utils.errors import EvenhandError, InputError
from evenhand.utils.termination import TerminationInterrupt, raise_on_termination

from helpers import ROOT, build_command, start_server, wait_until

SUBPROCESS_SCRIPT = """
import os, pathlib, sys, time
from evenhand.cli import commands
from evenhand.experiments.isolation import run_in_subprocess
from evenhand.experiments.options import ReproduceOptions
from evenhand.utils.atomic import atomic_write
def write_slowly(directory):
    with atomic_write(directory / "result") as temporary_path:
        temporary_path.write_text(str(os.getpid()))
        time.sleep(300)
def handle_command(options):
    run_in_subprocess(write_slowly, pathlib.Path(sys.argv[1]))
if __name__ == "__main__":
    commands.SUBCOMMANDS["reproduce"] = commands.Command(ReproduceOptions, handle_command, "")
    sys.exit(commands.main(["reproduce", "olid"]))
"""


@pytest.fixture(scope="module")
def stored_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(ROOT / "tests/stored/run-0.4.1.zip", directory)
    return directory


@pytest.fixture(autouse=True)
def _reset_sighup_handler():
    """The test runner may itself be under `nohup`."""
    previous = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, previous)


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP])
def test_terminated_predict_removes_piped_input_and_partial_output(
    stored_run, tmp_path, signal_number
):
    with subprocess.Popen(
        build_command("predict", stored_run, "-", "--out", tmp_path / "scores.csv"),
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        text=True,
    ) as process:
        process.stdin.write("text\n" + "a private text\n" * 100_000)  # More than a pipe buffers.
        process.stdin.flush()
        assert len(list(tmp_path.iterdir())) == 2
        process.send_signal(signal_number)
        _, stderr = process.communicate(timeout=60)
    assert process.returncode == 128 + signal_number
    assert [signal_number.name in line for line in stderr.splitlines()] == [True]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("send_signal", [os.kill, os.killpg])
def test_termination_stops_and_cleans_up_the_child_process(tmp_path, send_signal):
    (script := tmp_path / "script.py").write_text(SUBPROCESS_SCRIPT)
    (output_directory := tmp_path / "out").mkdir()
    arguments = [sys.executable, script, output_directory]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, process_group=0) as process:
        wait_until(lambda: any(path.read_text() for path in output_directory.iterdir()))
        child_id = int(next(output_directory.iterdir()).read_text())
        send_signal(process.pid, signal.SIGTERM)
        _, stderr = process.communicate(timeout=60)
    assert (process.returncode, len(stderr.splitlines())) == (143, 1), stderr
    assert not list(output_directory.iterdir())
    with pytest.raises(ProcessLookupError):
        os.kill(child_id, 0)


def test_subprocess_propagates_results_errors_and_crashes():
    assert run_in_subprocess(abs, -2) == 2
    with pytest.raises(InputError, match="must have both"):
        run_in_subprocess(check_template, "{name}")
    with pytest.raises(EvenhandError, match="exited with code 7"):
        run_in_subprocess(os._exit, 7)


def test_repeated_signal_does_not_abort_cleanup():
    completed = []

    def terminate_twice():
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            signal.raise_signal(signal.SIGTERM)
            completed.append("cleanup")

    with pytest.raises(TerminationInterrupt), raise_on_termination():
        terminate_twice()
    assert completed == ["cleanup"]
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_ignored_sighup_stays_ignored():
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with raise_on_termination():
        assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN


@pytest.mark.slow
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP])
def test_serve_exits_with_status_zero(stored_run, signal_number):
    with start_server(stored_run) as (process, _):
        process.send_signal(signal_number)
        assert process.wait(60) == 0
