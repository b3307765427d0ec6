from dataclasses import replace

import numpy as np
import pytest
from scipy import special
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score

from evenhand.data.schema import DatasetInfo, Example, join_labels
from evenhand.evaluation import scoring
from evenhand.evaluation.audit.benign_inference import BenignClass, BenignClassInference
from evenhand.evaluation.multi_label.metrics import Outcomes, estimate_f1_changes
from evenhand.evaluation.multi_label.split_metrics import compute_label_split_metrics
from evenhand.evaluation.standalone_audit import _encode_targets
from evenhand.models.calibration import Calibration, apply_calibration
from evenhand.models.config import ThresholdTarget
from evenhand.models.predictions import Predictions
from evenhand.serving.decision_margin import find_marginal_decisions
from evenhand.serving.explanation import explain_predictions
from evenhand.serving.metadata import ModelMetadata
from evenhand.utils.errors import InputError

LABELS = ("a", "b")
INFO = DatasetInfo("custom", LABELS, "none", "", sample=False, is_multi_label=True)
THRESHOLDS = dict.fromkeys(LABELS, 0.5)
GENERATOR = np.random.default_rng(0)
LOGITS = GENERATOR.normal(-1, 3, (1000, 2))
IS_TRUE = GENERATOR.random(LOGITS.shape) < special.expit(LOGITS)
PROBABILITIES = special.expit(LOGITS).astype(np.float32)


def join_flags(flags):
    return [join_labels(np.array(LABELS)[row].tolist()) for row in flags]


def make_examples(targets):
    known = (
        {k: float(v) for k, v in zip(LABELS, row, strict=True) if not np.isnan(v)}
        for row in targets
    )
    rows = enumerate(zip(join_flags(targets >= 0.5), known, strict=True))
    return [Example(str(n), f"post {n}", label, targets=each) for n, (label, each) in rows]


def make_predictions(probabilities):
    return Predictions(join_flags(probabilities >= 0.5), probabilities, probabilities.max(1))


def compute_metrics(targets, probabilities):
    examples, predictions = make_examples(targets), make_predictions(probabilities)
    return compute_label_split_metrics(examples, predictions, INFO, THRESHOLDS)


def test_summary_matches_scikit_learn():
    metrics, flags = compute_metrics(IS_TRUE, PROBABILITIES), PROBABILITIES >= 0.5
    expected = {
        "accuracy": accuracy_score(IS_TRUE, flags),
        "macro_precision": precision_score(IS_TRUE, flags, average="macro"),
        "macro_recall": recall_score(IS_TRUE, flags, average="macro"),
        "macro_f1": f1_score(IS_TRUE, flags, average="macro"),
    }
    for name, value in expected.items():
        assert metrics[name] == pytest.approx(value)
        interval = metrics["intervals"][name]
        assert value - 0.05 < interval["low"] < value < interval["high"] < value + 0.05
    both_classes_f1 = f1_score(IS_TRUE[:, 1], flags[:, 1], average="macro")
    assert metrics["per_label"]["b"]["macro_f1"] == pytest.approx(both_classes_f1)


def test_scores_of_unknown_labels_change_nothing():
    targets, changed = IS_TRUE.astype(float), PROBABILITIES.copy()
    targets[::2, 1], changed[::2, 1] = np.nan, 0.99
    assert compute_metrics(targets, changed) == compute_metrics(targets, PROBABILITIES)
    examples = make_examples(targets)
    first, second = (
        scoring.fit_decision_rule(examples, each, INFO, None) for each in (changed, PROBABILITIES)
    )
    assert first == second


def test_label_that_is_never_known_is_uncalibrated_unscored_and_undecided():
    targets = np.where([True, False], IS_TRUE, np.nan)
    examples, metrics = make_examples(targets), compute_metrics(targets, PROBABILITIES)
    assert list(metrics["per_label"]) == ["a"]
    assert metrics["macro_f1"] == pytest.approx(metrics["per_class"]["a"]["f1"])
    calibration = scoring.fit_decision_rule(examples, PROBABILITIES, INFO, None)
    assert calibration.per_label[1] == Calibration()
    assert scoring.check_baseline(examples, metrics, INFO).outcome == "undecided"
    with pytest.raises(InputError, match="has the label 'b'"):
        scoring.fit_decision_rule(examples, PROBABILITIES, INFO, ThresholdTarget("recall", 0.9))


@pytest.mark.parametrize("measure", ["precision", "recall"])
def test_each_label_gets_its_own_calibration_and_meets_the_target(measure):
    distorted, target = special.expit(LOGITS * [2, 0.5]), ThresholdTarget(measure, 0.9)
    calibration = scoring.fit_decision_rule(make_examples(IS_TRUE), distorted, INFO, target)
    assert [each.scale for each in calibration.per_label] == pytest.approx([0.5, 2], rel=0.2)
    score = {"precision": precision_score, "recall": recall_score}[measure]
    for each, column, actual in zip(calibration.per_label, distorted.T, IS_TRUE.T, strict=True):
        calibrated = apply_calibration(each, np.stack([1 - column, column], 1), 0)[:, 1]
        assert 0.9 <= score(actual, calibrated >= each.threshold) < 0.92


@pytest.mark.parametrize(
    ("is_constant", "outcome"),
    [([False, False], "passed"), ([False, True], "undecided"), ([True, True], "refused")],
)
def test_baseline_check_covers_every_label(is_constant, outcome):
    metrics = compute_metrics(IS_TRUE, np.where(is_constant, 0.1, PROBABILITIES))
    check = scoring.check_baseline(make_examples(IS_TRUE), metrics, INFO)
    assert (check.outcome, "'b'" in check.detail) == (outcome, is_constant[1])


def test_gain_in_one_label_does_not_hide_a_loss_in_another():
    live = Outcomes(np.ones_like(IS_TRUE), IS_TRUE, LOGITS >= [4, 0])
    candidate = replace(live, is_flagged=np.greater_equal(LOGITS, [0, 2]))
    (change, low, high), is_worse = estimate_f1_changes(candidate, live, np.arange(len(LOGITS)))
    assert 0 < low < change < high
    assert is_worse.tolist() == [False, True]


def test_error_analysis_lists_only_errors_on_known_labels():
    examples = make_examples(np.array([[1, np.nan], [1, 1], [0, 0]]))
    predictions = make_predictions(np.array([[0.9, 0.99], [0.9, 0.3], [0.8, 0.1]], np.float32))
    errors = scoring.analyse_split_errors(examples, predictions, INFO)
    assert [each["row"] for each in errors["likely_label_mistakes"]] == [2, 1]
    assert {k: v["missed"] for k, v in errors["missed_by_category"].items()} == {"a": 0, "b": 1}


def test_decision_is_marginal_near_any_labels_threshold():
    thresholds = {"a": 0.2, "b": 0.7}
    metadata = ModelMetadata("", "", "", list(LABELS), "none", None, True, thresholds=thresholds)
    probabilities = np.array([[0.21, 0.99], [0.0, 0.68], [0.5, 0.5]], np.float32)
    is_marginal = find_marginal_decisions(probabilities, probabilities.max(1), metadata)
    assert is_marginal.tolist() == [True, True, False]


def test_explanation_names_the_words_of_every_predicted_label():
    def predict(texts):
        scores = [[0.9 if "x" in text else 0.1, 0.9 if "y" in text else 0.3] for text in texts]
        return make_predictions(np.array(scores, np.float32))

    metadata = ModelMetadata("", "", "", list(LABELS), "none", None, True, thresholds=THRESHOLDS)
    texts = ["y and x", "and", ""]
    explanations = explain_predictions(predict, metadata, texts, predict(texts))
    assert explanations == ["x (+0.80), y (+0.60)", "", ""]


def test_served_model_is_recognized_even_if_its_lowest_score_is_flagged():
    inference = BenignClassInference()
    inference.add_row("a", 0.25, [0.25, 0.1])
    assert inference.infer_benign_class() == BenignClass(label="none", is_certain=False)
    inference.add_row("none", 0.6, [0.1, 0.6])
    assert inference.infer_benign_class() == BenignClass(label="none")


def test_audit_counts_a_nonempty_list_as_harmful(tmp_path):
    targets = _encode_targets(['["a", "b"]', "[]", '["b"]'], None, True, True, tmp_path)
    assert targets.tolist() == [True, False, True]
