import numpy as np
import pytest
from scipy import special
from sklearn.metrics import f1_score, precision_score, recall_score

from evenhand.evaluation.calibration import compute_reliability, fit_calibration
from evenhand.models.calibration import apply_calibration, predict_classes
from evenhand.models.config import ThresholdTarget
from evenhand.utils.errors import InputError

from helpers import make_toy_examples, read_json, read_rows, run_cli, write_rows


def simulate_overconfident_model(seed, example_count=6000):
    """Return probabilities whose logits are doubled and shifted by 3, and the true classes."""
    random = np.random.default_rng(seed)
    logits = random.normal(-3, 2, example_count)
    harmful = special.expit(2 * logits + 3)
    return np.stack([1 - harmful, harmful], 1), (
        random.random(example_count) < special.expit(logits)
    ) * 1


def test_calibration_and_threshold_generalize():
    calibration = fit_calibration(*simulate_overconfident_model(0), 0, None)
    assert (calibration.scale, calibration.shift) == pytest.approx((0.5, 1.5), rel=0.1)
    raw, true_classes = simulate_overconfident_model(1)
    calibrated = apply_calibration(calibration, raw, 0)
    before, after = (
        compute_reliability(probabilities[:, 1], true_classes == 1)
        for probabilities in (raw, calibrated)
    )
    assert after["expected_calibration_error"] < 0.02 < before["expected_calibration_error"]
    chosen, most_probable = (
        predict_classes(calibrated, 0, threshold) for threshold in (calibration.threshold, None)
    )
    assert f1_score(true_classes, chosen, average="macro") > f1_score(
        true_classes, most_probable, average="macro"
    )


@pytest.mark.parametrize(
    ("measure", "score"), [("precision", precision_score), ("recall", recall_score)]
)
def test_threshold_target_is_met_tightly(measure, score):
    raw, true_classes = simulate_overconfident_model(0)
    calibration = fit_calibration(raw, true_classes, 0, ThresholdTarget(measure, 0.8))
    assert (
        0.8
        <= score(
            true_classes,
            predict_classes(apply_calibration(calibration, raw, 0), 0, calibration.threshold),
        )
        < 0.82
    )


def test_unreachable_precision_is_refused():
    with pytest.raises(InputError, match=r"best is 0\.50"):
        fit_calibration(
            np.full((10, 2), 0.5), np.arange(10) % 2, 0, ThresholdTarget("precision", 0.9)
        )


def test_saved_model_applies_threshold(tmp_path):
    random = np.random.default_rng(0)
    rows = [
        [text, label if random.random() < 0.8 else 0] for text, label in make_toy_examples(900, 3)
    ]
    data = write_rows(tmp_path / "q.csv", [["text", "label"], *rows])
    arguments = ["--task", "custom", "--data", data, "--benign", 0, "--model", "svm", "--no-audit"]
    assert run_cli(*arguments, "--out", tmp_path / "run", "--target-recall", 0.5) == 0
    metrics = read_json(tmp_path / "run/metrics.json")
    (chosen,) = (row for row in metrics["validation"]["thresholds"] if row["chosen"])
    assert 0.5 <= chosen["recall"] < 0.9
    scored = read_rows(tmp_path / "run/predictions.csv")
    flagged = [row["prediction"] != "0" for row in scored]
    assert flagged == [float(row["harmful"]) >= metrics["threshold"] for row in scored]
    assert any(float(row["harmful"]) > 0.6 and row["prediction"] == "0" for row in scored)
