"""Fitting the probability calibration and the decision threshold on validation data."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special
from sklearn.metrics import precision_recall_curve

from evenhand.evaluation.schema import Reliability, ReliabilityBin, ThresholdMetrics
from evenhand.models.calibration import (
    MIN_PROBABILITY,
    Calibration,
    apply_calibration,
    predict_classes,
)
from evenhand.models.config import ThresholdTarget
from evenhand.utils.errors import InputError

FloatArray = NDArray[np.floating[Any]]
ClassIndices = NDArray[np.int64]

# In logits. Unsmoothed, the best threshold for a few hundred examples has a high variance.
THRESHOLD_SMOOTHING = 0.25
RELIABILITY_BIN_COUNT = 10


def fit_calibration(
    probabilities: FloatArray,
    true_classes: ClassIndices,
    benign_index: int | None,
    target: ThresholdTarget | None,
) -> Calibration:
    """Fit the calibration by maximum likelihood, and then the threshold.

    Args:
        probabilities: The uncalibrated [examples, classes] probabilities.
        true_classes: Each example's class index.
        benign_index: The benign class. If None, no shift or threshold is fitted.
        target: The precision or recall to meet. By default macro-F1 is maximized.

    Returns:
        The fitted parameters.

    Raises:
        InputError: If `target` can't be met, or there is no benign class.
    """
    class_count = probabilities.shape[1]
    # Platt's smoothed labels keep the fit finite on data that the model separates perfectly.
    label_smoothing = 1 / (len(true_classes) + class_count)
    targets = (
        np.eye(class_count)[true_classes] * (1 - class_count * label_smoothing) + label_smoothing
    )

    def compute_loss(parameters: FloatArray) -> float:
        calibrated = apply_calibration(
            Calibration(parameters[0], parameters[1]), probabilities, benign_index
        )
        return -float((targets * np.log(calibrated + MIN_PROBABILITY)).sum(1).mean())

    bounds = [(0.05, 20), (0, 0) if benign_index is None else (-10, 10)]
    scale, shift = map(float, optimize.minimize(compute_loss, [1.0, 0.0], bounds=bounds).x)
    if benign_index is None:
        if target:
            raise InputError(f"A task with no benign class has no --target-{target.measure}.")
        return Calibration(scale, shift)
    calibrated = apply_calibration(Calibration(scale, shift), probabilities, benign_index)
    if target:
        threshold = _find_target_threshold(
            target, 1 - calibrated[:, benign_index], true_classes != benign_index
        )
    else:
        threshold = find_best_threshold(calibrated, true_classes, benign_index)
    return Calibration(scale, shift, threshold)


def find_best_threshold(
    probabilities: FloatArray, true_classes: ClassIndices, benign_index: int
) -> float:
    """Return the threshold with the highest macro-F1, using a sigmoid in place of the step."""
    one_hot = np.eye(probabilities.shape[1])
    actual, predicted_if_flagged = (
        one_hot[true_classes],
        one_hot[predict_classes(probabilities, benign_index, 0)],
    )
    logits = special.logit(np.clip(1 - probabilities[:, benign_index], 1e-7, 1 - 1e-7))

    def compute_soft_macro_f1(candidate: float) -> float:
        flagged = special.expit((logits - candidate) / THRESHOLD_SMOOTHING)[:, None]
        predicted = flagged * predicted_if_flagged + (1 - flagged) * one_hot[benign_index]
        totals = predicted.sum(0) + actual.sum(0)
        return float(((predicted * actual).sum(0) / np.maximum(totals, 1)).mean())

    return float(special.expit(max(np.linspace(-5, 5, 201), key=compute_soft_macro_f1)))


def _find_target_threshold(
    target: ThresholdTarget, scores: FloatArray, is_harmful: NDArray[np.bool_]
) -> float:
    """Return the threshold that meets `target` and maximizes the other measure."""
    if not is_harmful.any():
        raise InputError(
            f"No validation row is harmful, so --target-{target.measure} can't be met."
        )
    precision, recall, thresholds = precision_recall_curve(is_harmful, scores)
    constrained, maximized = (
        (precision, recall) if target.measure == "precision" else (recall, precision)
    )
    feasible_indices = np.flatnonzero(constrained[:-1] >= target.value)
    if not len(feasible_indices):
        raise InputError(
            f"No threshold gives a precision of {target.value} on validation data, where the best "
            f"is {constrained[:-1].max():.2f}; repeat with a lower --target-precision, "
            "which won't retrain."
        )
    best_index = max(feasible_indices, key=lambda index: (maximized[index], constrained[index]))
    # Halfway to the next score down, so that rounding moves no validation example across it.
    return float((thresholds[best_index] + (thresholds[best_index - 1] if best_index else 0)) / 2)


def compute_reliability(confidences: FloatArray, outcomes: NDArray[np.bool_]) -> Reliability:
    """Return the calibration error of `confidences` against `outcomes`, in equal-width bins."""
    bin_indices = np.minimum(
        (confidences * RELIABILITY_BIN_COUNT).astype(int), RELIABILITY_BIN_COUNT - 1
    )
    bins: list[ReliabilityBin] = [
        {
            "texts": int(in_bin.sum()),
            "predicted": float(confidences[in_bin].mean()),
            "observed": float(outcomes[in_bin].mean()),
        }
        for in_bin in (bin_indices == each for each in np.unique(bin_indices))
    ]
    error = sum(each["texts"] * abs(each["predicted"] - each["observed"]) for each in bins)
    return {"expected_calibration_error": error / len(confidences), "bins": bins}


def compute_threshold_table(
    scores: FloatArray, is_harmful: NDArray[np.bool_], chosen_threshold: float | None
) -> list[ThresholdMetrics]:
    """Return the metrics of `scores` at regular thresholds and at `chosen_threshold`."""

    def compute_row(threshold: float) -> ThresholdMetrics:
        flagged = scores >= threshold
        return {
            "threshold": threshold,
            "chosen": threshold == chosen_threshold,
            "flagged": float(flagged.mean()),
            "precision": float(is_harmful[flagged].mean()) if flagged.any() else None,
            "recall": float(flagged[is_harmful].mean()) if is_harmful.any() else None,
        }

    thresholds = {step / 50 for step in range(1, 50)}
    return [
        compute_row(each)
        for each in sorted(
            thresholds if chosen_threshold is None else thresholds | {chosen_threshold}
        )
    ]
