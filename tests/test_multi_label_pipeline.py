"""One multi-label run at toy size, and every way of using its model."""

import contextlib
import io
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score

import evenhand
from evenhand.components.artifacts import Dataset, ExportedModel
from evenhand.config.toml_file import read_config
from evenhand.data.schema import join_labels
from evenhand.evaluation.audit.adapters import open_model_adapter
from evenhand.evaluation.regression import Candidate, check_regression
from evenhand.serving.registry import read_lineages

from helpers import (
    FILLER_WORDS,
    read_json,
    read_rows,
    run_cli,
    start_server,
    write_checkpoint,
    write_rows,
)
from serving_checks import assert_servable

KEYWORDS = {"insult": "garden", "threat": "river", "spam": "stone"}
TEXTS = ["we saw it here today", "garden we saw it garden", "river stone a day stone river"]
EXPECTED_LABELS = ["none", "insult", "threat|spam"]


def write_labelled_table(path, row_count=600):
    """A keyword determines each label. `spam` is unknown in a third of the rows."""
    generator, rows = np.random.default_rng(0), [["text", *KEYWORDS]]
    for index in range(row_count):
        insult, threat, spam = flags = generator.random(3) < 0.3
        words = [word for word, flag in zip(KEYWORDS.values(), flags, strict=True) if flag] * 2
        text = " ".join(generator.permutation([*words, *generator.choice(FILLER_WORDS, 5)]))
        rows.append([text, insult, 0.9 if threat else 0.1, int(spam) if index % 3 else ""])
    return write_rows(path, rows)


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("multi_label")
    checkpoint = write_checkpoint(directory / "encoder", width=64)  # 16 is too narrow for 3 labels.
    arguments = ["--task", "custom", "--data", write_labelled_table(directory / "queue.csv")]
    arguments += [part for label in KEYWORDS for part in ("--label-column", label)]
    arguments += ["--checkpoint", checkpoint, "--epochs", 5, "--learning-rate", 0.003]
    arguments += ["--gap-limit", 50, "--mention-limit", 99, "--no-mitigate"]
    arguments += ["--serving-dir", directory / "serving", "--out", directory / "run"]
    with contextlib.redirect_stdout(io.StringIO()) as stdout:
        status = run_cli(*arguments)
    (directory / "stdout.txt").write_text(stdout.getvalue())
    assert status == 0
    return directory / "run"


@pytest.fixture(scope="module")
def model(run_directory):
    return evenhand.load(run_directory)


def test_outputs_follow_each_labels_threshold(model):
    predictions, thresholds = model.predict(TEXTS), model.metadata.thresholds
    assert model.classes == list(thresholds) == list(KEYWORDS)
    assert predictions.labels == EXPECTED_LABELS
    assert predictions.labels == [
        join_labels(label for label, p in zip(KEYWORDS, row, strict=True) if p >= thresholds[label])
        for row in predictions.probabilities
    ]
    np.testing.assert_array_equal(predictions.harmful, predictions.probabilities.max(1))
    assert model.predict([]).probabilities.shape == (0, 3)


def test_export_is_servable_and_agrees_with_the_fast_runtime(run_directory, model):
    assert_servable(run_directory / "saved_model")
    assert model.metadata.fast_runtime
    assert model.metadata.format_version == 3


def test_metrics_can_be_recomputed_from_predictions(run_directory):
    test = read_json(run_directory / "metrics.json")["test"]
    rows, scores = read_rows(run_directory / "predictions.csv"), []
    for label in KEYWORDS:
        known = [row for row in rows if row[f"target_{label}"]]
        assert test["per_label"][label]["rows"] == len(known)
        actual = [float(row[f"target_{label}"]) >= 0.5 for row in known]
        scores.append(f1_score(actual, [label in row["prediction"].split("|") for row in known]))
    assert test["per_label"]["spam"]["rows"] < len(rows)
    assert test["macro_f1"] == pytest.approx(np.mean(scores))
    assert min(scores) > 0.9


def test_report_summary_and_config_name_every_label(run_directory):
    page = (run_directory / "report.html").read_text()
    summary = (run_directory.parent / "stdout.txt").read_text().rpartition("test posts\n")[2]
    for label in KEYWORDS:
        assert f"Reliability of {label}" in page
        assert f"\n{label} " in summary
    assert read_config(run_directory / "config.toml")["label-column"] == list(KEYWORDS)


def test_predict_writes_labels_and_explanations(run_directory, tmp_path):
    source = write_rows(tmp_path / "in.csv", [["text"], *([text] for text in TEXTS)])
    assert run_cli("predict", run_directory, source, "--out", tmp_path / "o.csv", "--explain") == 0
    rows = read_rows(tmp_path / "o.csv")
    assert [row["prediction"] for row in rows] == EXPECTED_LABELS
    assert list(rows[0])[1:6] == ["prediction", "p_insult", "p_threat", "p_spam", "harmful"]
    assert rows[1]["explanation"].startswith("garden")


def test_audit_over_rest_flags_any_label(run_directory):
    with start_server(run_directory) as (_, address):
        for source in (address, run_directory):
            adapter = open_model_adapter(source, None)
            assert adapter.predict(TEXTS[1:])[1].tolist() == [True, True]
            assert adapter.predict(TEXTS)[1].tolist() == [False, True, True]
            assert (adapter.benign, adapter.warning) == ("none", None)


def test_gate_refuses_a_candidate_that_lost_one_label(run_directory):
    model_directory = run_directory.parent / "serving/queue"
    dataset = Dataset(next(run_directory.glob("steps/ingest-*")))
    exported = ExportedModel(next(run_directory.glob("steps/export-*")))
    probabilities = exported.validation_predictions.read().probabilities
    lineage = replace(read_lineages(model_directory)[1], model="new", weights="new")
    candidate = Candidate(
        lineage, dataset.info.read(), dataset.validation.read(), probabilities, False
    )
    assert check_regression(candidate, model_directory).outcome == "passed"
    probabilities[:, 1] = 0.5
    check = check_regression(candidate, model_directory)
    assert (check.outcome, "'threat'" in check.detail) == ("refused", True)
