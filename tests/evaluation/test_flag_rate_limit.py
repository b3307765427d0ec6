from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from evenhand.data.schema import DatasetInfo, Example
from evenhand.evaluation.flag_rate_limit import compute_min_threshold
from evenhand.evaluation.multi_label.calibration import expand_to_classes
from evenhand.evaluation.scoring import fit_decision_rule
from evenhand.models.calibration import apply_calibration


@given(st.lists(st.tuples(st.integers(1, 19), st.booleans())), st.sampled_from([0, 0.06, 0.5, 1]))
def test_min_threshold_is_the_lowest_within_the_flag_rate(rows, max_flag_rate):
    probabilities = np.array([score / 20 for score, _ in rows], np.float32)
    is_labelled = np.array([each for _, each in rows], bool)
    examples = [Example("", "", "", targets={"a": 1.0} if each else {}) for each in is_labelled]
    threshold = compute_min_threshold(examples, probabilities, max_flag_rate)
    unlabelled = probabilities[~is_labelled]
    max_flag_count = max_flag_rate * len(unlabelled)
    assert (unlabelled >= threshold).sum() <= max_flag_count
    assert threshold == 0 or (unlabelled >= threshold - 1e-6).sum() > max_flag_count


def test_fitted_threshold_meets_the_flag_rate_of_its_label_only():
    scores = np.linspace(0.01, 0.99, 100)
    examples = [Example("", "", "", targets=dict.fromkeys("ab", float(s > 0.3))) for s in scores]
    examples += [Example("", "", "", targets={})] * 100
    probabilities = np.tile(scores[:, None], (2, 2))
    probabilities[25:35] = probabilities[25:35][
        ::-1
    ]  # Separable classes would saturate the scores.
    info = DatasetInfo("task", ("a", "b"), "none", "", sample=False, is_multi_label=True)
    unlimited = fit_decision_rule(examples, probabilities, info, None)
    info = replace(info, max_flag_rates={"b": 0.5})
    first, second = fit_decision_rule(examples, probabilities, info, None).per_label
    assert first == unlimited.per_label[0]
    calibrated = apply_calibration(second, expand_to_classes(scores), 0)[:, 1]
    assert (calibrated >= second.threshold).sum() == 50
