"""No failure loses a finished result or publishes a partial model."""

import resource
import shutil
import signal
import socket
import subprocess
import sys

import pytest

from evenhand.models.presets import MODELS
from evenhand.models.pretrained.hub import resolve_checkpoint
from evenhand.serving import export

from helpers import build_command, read_json, read_rows, run_cli, write_rows

STEPS = "ingest validate augment train calibrate export evaluate audit gate push report"
# The pipeline, killed when the named step has run but its manifest isn't written yet.
KILL_SCRIPT = """
import os, signal, sys
from evenhand.cli.commands import main
from evenhand.utils import typed_files
write_json = typed_files.write_json
def write_or_kill(path, content):
    if path.name == "manifest.json" and content["step"] == sys.argv[1]:
        os.kill(os.getpid(), signal.SIGKILL)
    write_json(path, content)
typed_files.write_json = write_or_kill
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.slow
def test_rerun_after_a_kill_in_each_step_gives_the_same_result(sample_run, tmp_path):
    run, serving = tmp_path / "run", tmp_path / "serving"
    arguments = [*sample_run.arguments, "--out", run, "--serving-dir", serving]
    for step in STEPS.split():
        killed = subprocess.run([sys.executable, "-c", KILL_SCRIPT, step, *arguments], check=False)
        assert killed.returncode == -signal.SIGKILL
        assert not (run / "saved_model").exists()
    assert run_cli(*arguments) == 0
    assert read_rows(run / "predictions.csv") == read_rows(sample_run.folder / "predictions.csv")
    assert [path.name for path in (serving / "exist1-sample").iterdir()] == ["1"]


def test_full_disk_keeps_the_finished_run(sample_run, tmp_path, monkeypatch, capsys):
    def write_to_full_disk(classifier, directory):
        directory.mkdir()
        (directory / "saved_model.pb").symlink_to("/dev/full")
        (directory / "saved_model.pb").write_text("a model")

    run = shutil.copytree(sample_run.folder, tmp_path / "run")
    monkeypatch.setattr(export, "export_saved_model", write_to_full_disk)
    assert run_cli(*sample_run.arguments, "--out", run, "--no-calibrate", "--overwrite") == 1
    assert capsys.readouterr().err.splitlines() == [
        "evenhand: The disk is full; free some space and repeat the command."
    ]
    assert read_json(run / "metrics.json") == read_json(sample_run.folder / "metrics.json")
    assert run_cli("predict", run, run / "predictions.csv", "--out", tmp_path / "o.csv") == 0


@pytest.mark.slow
@pytest.mark.parametrize("extension", ["csv", "parquet", "xlsx"])
def test_failed_write_keeps_the_existing_output(sample_run, tmp_path, extension):
    source = write_rows(tmp_path / "in.csv", [["text"], *([f"post {n}"] for n in range(20_000))])
    (out := tmp_path / f"out.{extension}").write_text("earlier results")
    process = subprocess.run(
        build_command("predict", sample_run.folder, source, "--out", out),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (process.returncode, len(process.stderr.splitlines())) == (1, 1), process.stderr
    assert out.read_text() == "earlier results"
    assert len(list(tmp_path.iterdir())) == 2


def test_run_does_not_overwrite_its_data(tmp_path, run_cli_expecting_error):
    data = write_rows(tmp_path / "predictions.csv", [["text", "label"], ["a", 0]])
    arguments = ["--task", "custom", "--data", data, "--out", tmp_path, "--overwrite"]
    assert "replace its own data" in run_cli_expecting_error(*arguments)


def test_non_finite_loss_is_reported_and_exports_nothing(exist, checkpoint, tmp_path, capsys):
    arguments = ["--task", "exist1", "--data", exist, "--checkpoint", checkpoint]
    assert run_cli(*arguments, "--learning-rate", 1e30, "--out", tmp_path) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "lower --learning-rate" in line
    assert not (tmp_path / "saved_model").exists()


def test_corrupt_checkpoint_is_reported(exist, checkpoint, tmp_path, run_cli_expecting_error):
    broken = shutil.copytree(checkpoint, tmp_path / "checkpoint")
    (broken / "model.safetensors").write_bytes(b"broken")
    arguments = ["--task", "exist1", "--data", exist, "--checkpoint", broken]
    assert "is damaged" in run_cli_expecting_error(*arguments, "--out", tmp_path / "run")


@pytest.mark.slow
def test_cached_checkpoint_needs_no_network(monkeypatch):
    directory = resolve_checkpoint(MODELS["small"].checkpoint)
    monkeypatch.delattr(socket, "socket")
    assert resolve_checkpoint(MODELS["small"].checkpoint) == directory


@pytest.mark.slow
@pytest.mark.parametrize("prefix", [b"text\n", b'text\n"', b""], ids=["line", "quote", "header"])
def test_oversized_text_is_refused_within_resource_limits(sample_run, tmp_path, prefix):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.write(prefix + b"word " * 1_000_000)
        file.truncate(3 << 30)  # Sparse, so it uses no disk space.

    def set_resource_limits():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    command = build_command("predict", sample_run.folder, file.name, "--out", tmp_path / "o.csv")
    process = subprocess.run(
        command, preexec_fn=set_resource_limits, capture_output=True, text=True, check=False
    )
    assert (process.returncode, "over the limit" in process.stderr) == (2, True), process.stderr
