import re
import shutil
import signal
import socket
import subprocess
import sys

import pytest
from sklearn.metrics import f1_score

from evenhand.data.schema import SAMPLE_NOTICE

from helpers import ROOT, build_command, read_json, read_rows, run_cli, run_cli_in_subprocess


def test_run_reports_export_scores_beside_the_papers(toy_run):
    metrics, rows = (
        read_json(toy_run.folder / "metrics.json"),
        read_rows(toy_run.folder / "predictions.csv"),
    )
    true, predicted = ([row[name] for row in rows] for name in ("label", "prediction"))
    assert metrics["test"]["macro_f1"] == pytest.approx(f1_score(true, predicted, average="macro"))
    assert metrics["test"]["macro_f1"] > 0.9
    assert metrics["runtime_agreement"]["passed"]
    assert "0.519" in toy_run.stdout
    assert "SAMPLE" not in toy_run.stdout


def test_moved_run_is_cached_and_changed_run_is_refused(
    toy_run, exist, tmp_path, capsys, run_cli_expecting_error
):
    moved = shutil.copytree(toy_run.folder, tmp_path / "moved")
    data = shutil.copytree(exist, tmp_path / "data")
    arguments = [*toy_run.arguments, "--data", data, "--out", moved]
    assert run_cli(*arguments) == 0
    skipped = re.findall(r"(\w+): unchanged, skipped", capsys.readouterr().out)
    # The gate and the push always run, and the report follows their verdict.
    assert " ".join(skipped[:8]) == "ingest validate augment train calibrate export evaluate audit"
    assert "--overwrite" in run_cli_expecting_error(*arguments, "--seed", 1)
    training = data / "EXIST2021_training.tsv"
    training.write_text(training.read_text().replace("today", "again"))
    assert "other data" in run_cli_expecting_error(*arguments)


def test_sample_notice_is_in_every_output(sample_run):
    lines = sample_run.stdout.splitlines()
    for line in (lines[0], lines[-1]):
        assert SAMPLE_NOTICE in line
        assert "nlp.uned.es/exist2021" in line
    assert not re.search("the paper's (best|row)", sample_run.stdout)
    assert "only advises" in sample_run.stdout
    assert "3,072 EDA copies" in sample_run.stdout
    directory = sample_run.folder
    manifests = list(directory.glob("steps/*/manifest.json"))
    assert len(manifests) == 11
    metadata, metrics = (
        directory / "saved_model/assets.extra/evenhand.json",
        directory / "metrics.json",
    )
    for path in (*manifests, metadata, metrics, directory / "run.json"):
        assert read_json(path)["notice"] == SAMPLE_NOTICE
    assert "published" not in read_json(metrics)
    assert read_json(metadata)["name"] == "exist1-sample"
    assert {row["model"] for row in read_rows(directory / "predictions.csv")} == {"exist1-sample"}


def test_real_data_archives_the_sample_run(
    sample_run, exist, tmp_path, monkeypatch, run_cli_expecting_error
):
    monkeypatch.chdir(tmp_path)
    default_directory = shutil.copytree(sample_run.folder, tmp_path / "runs/exist1-svm")
    arguments = [*sample_run.arguments, "--data", exist, "--no-audit"]
    assert "--overwrite" in run_cli_expecting_error(*arguments, "--out", default_directory)
    assert run_cli(*arguments) == 0
    assert not read_json(default_directory / "metrics.json")["sample"]
    assert read_json(tmp_path / "runs/exist1-svm-sample/metrics.json")["sample"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "--task"),
        ("--task exist3", "exist2"),
        ("--task exist2 --model huge", "bert-multicnn"),
        ("--task exist2 --epochs 0", "at least 1"),
        ("--task exist2 --data nowhere", "doesn't exist"),
        ("--task exist2 --data .", "lacks EXIST2021_training.tsv"),
        ("--task exist2 --checkpoint .", "lacks config.json"),
        ("--task exist2 --checkpoint not/a/name", "Can't fetch the checkpoint"),
        ("--task exist2 --model svm --epochs 2", "no effect"),
        ("--task exist2 --model glove --glove nowhere", "isn't a file"),
        ("--task exist2 --protocol paper", "neither paper"),
        ("--task exist2 --benign ok", "no effect on the task"),
        ("--task custom", "needs --data FILE"),
        ("--task exist2 --target-recall 0.9 --target-precision 0.9", "two targets"),
        ("--task exist2 --target-recall 90", "at most 1"),
        ("--task exist2 --name ../up", "isn't made of"),
        ("--task exist2 --model svm --serving-dir /dev/null/models", "Can't write"),
        ("--config nowhere.toml", "Can't read"),
        ("--task olid-b", "data/raw/olid/"),
        ("--task exist2 --model svm --out /dev/null/run", "Can't write"),
    ],
)
def test_bad_input_gives_one_line_and_status_2(run_cli_expecting_error, arguments, message):
    assert message in run_cli_expecting_error(*arguments.split())


def test_freezing_too_many_layers_is_refused(run_cli_expecting_error, checkpoint):
    arguments = ["--task", "exist2", "--checkpoint", checkpoint, "--freeze-layers", 2]
    assert "--freeze-layers 1 or fewer" in run_cli_expecting_error(*arguments)


@pytest.mark.parametrize("arguments", [["--help"], ["predict", "--help"], ["--task", "none"]])
def test_help_and_argument_errors_import_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", ROOT / "pipeline.py", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    assert "evenhand.cli" in imports
    assert not re.search(r"\| +(tensorflow|sklearn|pandas|transformers)$", imports, re.MULTILINE)


@pytest.mark.slow
def test_unreachable_hub_is_reported(monkeypatch, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        process = run_cli_in_subprocess("--task", "exist2")
    assert process.returncode == 2
    (line,) = process.stderr.splitlines()
    assert "Can't fetch the checkpoint intfloat/e5-small-v2" in line


@pytest.mark.slow
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_interrupted_run_resumes_to_the_same_result(toy_run, tmp_path, signal_number):
    arguments = [*toy_run.arguments, "--out", tmp_path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        build_command(*arguments),
        # A shell that starts tests in the background has its children ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **pipes,
    ) as first:
        next(line for line in first.stdout if "Epoch 1/" in line)
        first.send_signal(signal_number)
        assert "Traceback" not in first.communicate()[1]
    assert not (tmp_path / "saved_model").exists()
    second = run_cli_in_subprocess(*arguments)
    assert second.returncode == 0
    assert [line for line in second.stderr.splitlines() if line.strip() and "%|" not in line] == []
    assert "Resuming after epoch" in second.stdout
    assert "Epoch 1/" not in second.stdout
    assert read_rows(tmp_path / "predictions.csv") == read_rows(toy_run.folder / "predictions.csv")


def test_written_config_repeats_the_run_and_flags_override_it(
    toy_run, tmp_path, capsys, run_cli_expecting_error
):
    config = toy_run.folder / "config.toml"
    copy = shutil.copytree(toy_run.folder, tmp_path / "copy")
    assert run_cli("--config", config, "--out", copy, "--no-audit") == 0
    assert "train: unchanged, skipped" in capsys.readouterr().out
    assert not (copy / "report.html").exists()
    assert "other settings" in run_cli_expecting_error(
        "--config", config, "--out", copy, "--epochs", 1
    )
    for content, message in [
        ("epoch = 3", "--epoch=3"),
        ("epochs = 0", "at least 1"),
        ("=", "TOML"),
    ]:
        (tmp_path / "bad.toml").write_text(content)
        assert message in run_cli_expecting_error(
            "--task", "exist2", "--config", tmp_path / "bad.toml"
        )


@pytest.mark.slow
def test_default_configuration_mitigates_calibrates_and_gates(exist, checkpoint, tmp_path):
    """Only the encoder and its schedule are toy-sized, so the gate may decide either way."""
    run, serving_directory = tmp_path / "run", tmp_path / "serving"
    arguments = ["--task", "exist2", "--data", exist, "--checkpoint", checkpoint, "--epochs", 16]
    arguments += ["--learning-rate", 0.01, "--out", run, "--serving-dir", serving_directory]
    status = run_cli(*arguments)
    metrics, audit, gate = (
        read_json(run / f"{name}.json") for name in ("metrics", "audit", "gate")
    )
    assert metrics["training"]["name_pairing"]
    assert 0 < metrics["threshold"] < 1
    assert metrics["test"]["macro_f1"] > 0.7
    assert (len(audit["families"]), audit["limit"]) == (12, 0.01)
    assert [check["outcome"] for check in gate["checks"][:3]] == ["passed", "passed", "skipped"]
    assert gate["checks"][-1]["detail"] == audit["finding"]["summary"]
    is_fair = audit["finding"]["outcome"] == "within"
    assert (status, (serving_directory / "exist2/1").exists()) == (0 if is_fair else 3, is_fair)
