import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from evenhand.components.artifacts import Dataset
from evenhand.config.options import RunOptions
from evenhand.config.pipeline_config import build_training_config
from evenhand.evaluation.paper_results import PAPER_TABLES
from evenhand.models.presets import MODELS
from evenhand.serving.predictor import Predictor

from helpers import read_json, run_cli, write_rows
from serving_checks import assert_servable

FAST_MODELS = {"svm", "glove", "bilstm", "bert-multicnn"}
# One model for each encoder and each kind of pooling.
REPRESENTATIVE_MODELS = {"svm", "cbow", "bilstm", "bert", "bert-multicnn", "distilbert-lstm"}


def build_toy_arguments(name, checkpoint, glove):
    spec = MODELS[name]
    arguments = ["--epochs", 16, "--learning-rate", 0.03] if spec.training != "svm" else []
    if name == "distilbert":  # First-token pooling needs more epochs to learn attention.
        arguments += ["--epochs", 32]
    if spec.checkpoint:
        arguments += ["--checkpoint", checkpoint, "--learning-rate", 0.01]
    return arguments + (["--glove", glove] if spec.glove else [])


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[] if name in FAST_MODELS else pytest.mark.slow)
        for name in MODELS
        if name not in ("majority", "best", "fast")
    ],
)
def test_each_model_learns_and_its_export_agrees(name, exist, checkpoint, glove, tmp_path):
    task = "exist1" if name in ("cbow", "bilstm", "bert") else "exist2"
    arguments = ["--task", task, "--data", exist, "--model", name, "--out", tmp_path]
    arguments += ["--no-audit", "--no-calibrate"]
    assert run_cli(*arguments, *build_toy_arguments(name, checkpoint, glove)) == 0
    metrics = read_json(tmp_path / "metrics.json")
    assert metrics["test"]["macro_f1"] > 0.7
    training = metrics["training"]
    if training["history"]:
        best_epoch = training["history"][training["best_epoch"] - 1]
        # Training may have been in bfloat16, which can move a borderline example.
        assert metrics["validation"]["accuracy"] == pytest.approx(best_epoch["accuracy"], abs=0.02)
    assert metrics["runtime_agreement"]["passed"] is (
        bool(MODELS[name].checkpoint) and "lstm" not in name
    )
    if MODELS[name].glove:
        assert training["glove"]["partial"]
        assert training["glove"]["words"] == pytest.approx(16 / 18)
    if name in REPRESENTATIVE_MODELS:
        assert_servable(tmp_path / "saved_model")


def test_majority_predicts_the_most_frequent_class_and_fails_the_gate(exist, tmp_path, capsys):
    arguments = ["--task", "exist2", "--data", exist, "--model", "majority", "--out", tmp_path]
    assert run_cli(*arguments, "--serving-dir", tmp_path / "serving", "--allow-undecided") == 3
    (line,) = capsys.readouterr().err.splitlines()
    assert "collapsed" in line
    assert "majority class" in line
    assert not list((tmp_path / "serving").glob("*/*"))
    assert "failed the gate" in (tmp_path / "report.html").read_text()
    assert set(Predictor(tmp_path).predict(["river river", ""]).labels) == {"non-sexist"}


def test_exported_svm_matches_scikit_learn_margins(tmp_path, exist):
    run = tmp_path / "run"
    arguments = ["--task", "exist1", "--data", exist, "--model", "svm", "--out", run]
    assert run_cli(*arguments, "--no-calibrate", "--no-audit") == 0
    examples = Dataset(next(run.glob("steps/ingest-*"))).train.read()
    reference = make_pipeline(TfidfVectorizer(token_pattern=r"\S+"), LinearSVC(random_state=0))
    reference.fit([example.text for example in examples], [example.label for example in examples])
    texts = ["river river garden unheard", "garden day", ""]
    harmful = Predictor(run).predict_reference(texts).harmful
    margins = np.log(harmful / (1 - harmful))
    np.testing.assert_allclose(margins, reference.decision_function(texts), atol=1e-3)


def test_task_without_benign_class_scores_every_text_as_harmful(tmp_path):
    categories = {"stone": "2. derogation", "river": "3. animosity", "garden": "none"}
    rows = [
        [f"{split}-{word}", word, category, split]
        for split in ("train", "dev", "test")
        for word, category in categories.items()
    ]
    header = ["rewire_id", "text", "label_category", "split"]
    data, run = write_rows(tmp_path / "edos.csv", [header, *rows]), tmp_path / "run"
    assert run_cli("--task", "edos-b", "--data", data, "--model", "svm", "--out", run) == 3
    assert read_json(run / "audit.json")["audited_output"].startswith("p_1. threats")
    predictions = Predictor(run).predict(["stone", "river " * 300])
    assert predictions.labels == ["2. derogation", "3. animosity"]
    assert predictions.harmful.tolist() == [1, 1]


def test_published_models_use_their_paper_hyperparameters():
    for task, rows in PAPER_TABLES.items():
        for row in rows:
            training_config = build_training_config(
                RunOptions(task, model=row.model, protocol="paper")
            )
            if row.model == "bert":
                settings = (
                    training_config.batch_size,
                    training_config.warmup_steps,
                    training_config.weight_decay,
                )
                assert (training_config.epochs, *settings) == (2, 16, 50, 0.01)
            elif task != "olid" and row.model not in ("svm", "majority"):
                assert (
                    training_config.learning_rate,
                    training_config.epochs,
                    training_config.early_stopping_epochs,
                ) == (5e-5, 50, 15)
                assert (training_config.monitor, training_config.freeze_layers) == ("accuracy", 0)
            cleaning = MODELS[row.model].architecture.cleaning
            assert cleaning == ("none" if task == "olid" else "exist-paper")


@pytest.mark.parametrize("overrides", [{"epochs": 1}, {"batch_size": 8}])
def test_explicit_epochs_or_batch_size_disable_large_dataset_mode(overrides):
    assert build_training_config(RunOptions("olid", model="best")).large_dataset_size
    assert not build_training_config(
        RunOptions("olid", model="best", **overrides)
    ).large_dataset_size
