"""The documented Python interface."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

import evenhand

from helpers import ROOT, read_json, read_rows, run_cli


@pytest.mark.parametrize(
    ("texts", "text_count"), [([], 0), ("river", 1), (["river"], 1), (iter(["a", "", "b"]), 3)]
)
def test_predict_returns_the_same_types_for_any_number_of_texts(predictor, texts, text_count):
    predictions = predictor.predict(texts)
    assert (type(predictions.labels), len(predictions.labels)) == (list, text_count)
    assert (predictions.probabilities.shape, predictions.harmful.shape) == (
        (text_count, 6),
        (text_count,),
    )
    assert predictions.harmful.dtype == np.float32


@pytest.mark.parametrize("text", [None, float("nan"), "a" * 200_001], ids=range(3))
def test_invalid_text_is_rejected_with_its_index(predictor, text):
    with pytest.raises(evenhand.InputError, match="Text 1 is"):
        predictor.predict(["fine", text])


def test_import_loads_no_third_party_package():
    script = "import sys, evenhand; print(sorted({'numpy', 'pydantic'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_audit_of_texts_in_memory_accepts_text_column():
    report = evenhand.audit(lambda texts: [0.2] * len(texts), ["a", "b"], text_column="body")
    assert report["texts"] == 2


def test_run_validates_options_like_the_command_line():
    with pytest.raises(evenhand.InputError, match="at least 1"):
        evenhand.run("exist2", epochs=0)


@pytest.mark.parametrize(
    ("release", "model_format"), [("0.1.0", 1), ("0.2.0", 2), ("0.3.1", 2), ("0.4.1", 2)]
)
def test_run_from_earlier_release_loads_with_same_scores(
    tmp_path, run_cli_expecting_error, exist, release, model_format
):
    """Each archive holds the record and the results of a toy run."""
    run = tmp_path / "run"
    shutil.unpack_archive(ROOT / f"tests/stored/run-{release}.zip", run)
    metadata = read_json(run / "saved_model/assets.extra/evenhand.json")
    assert metadata["format_version"] == model_format
    assert run_cli("predict", run, run / "predictions.csv", "--out", tmp_path / "o.csv") == 0
    for row in read_rows(tmp_path / "o.csv"):
        assert (row["prediction"], row["harmful"][:6]) == (
            row["input_prediction"],
            row["input_harmful"][:6],
        )
    assert evenhand.audit(run, run / "predictions.csv")["unknown_names"] == []
    arguments = ["--task", "exist2", "--data", exist, "--model", "svm", "--out", run]
    assert f"made with Evenhand {release}" in run_cli_expecting_error(*arguments)
