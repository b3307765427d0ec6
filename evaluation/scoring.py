"""Selects the single-label or the multi-label variant of each evaluation.

These are separate functions, so that a step's cache key covers only the code that it runs.
"""

from collections.abc import Sequence

import numpy as np

from evenhand.data.schema import DatasetInfo, Example
from evenhand.evaluation.calibration import FloatArray, fit_calibration
from evenhand.evaluation.checks import check_majority_baseline
from evenhand.evaluation.error_analysis import analyse_errors
from evenhand.evaluation.flag_rate_limit import limit_flag_rates
from evenhand.evaluation.metrics import compute_summary_metrics
from evenhand.evaluation.multi_label.calibration import fit_label_calibrations
from evenhand.evaluation.multi_label.checks import check_label_baselines
from evenhand.evaluation.multi_label.metrics import Outcomes, compute_label_summary
from evenhand.evaluation.multi_label.split_metrics import (
    analyse_label_errors,
    compute_label_split_metrics,
)
from evenhand.evaluation.schema import ErrorAnalysis, SplitMetrics
from evenhand.evaluation.split_metrics import compute_split_metrics
from evenhand.evaluation.verdict import Check
from evenhand.models.calibration import Calibration
from evenhand.models.config import ThresholdTarget
from evenhand.models.predictions import Predictions
from evenhand.serving.metadata import ModelMetadata


def summarize_predictions(
    examples: Sequence[Example], predicted_labels: Sequence[str], info: DatasetInfo
) -> dict[str, float]:
    """Return the accuracy and the macro precision, recall and F1 of `predicted_labels`."""
    if info.is_multi_label:
        return compute_label_summary(Outcomes.from_labels(examples, predicted_labels, info.labels))
    return compute_summary_metrics([each.label for each in examples], predicted_labels, info.labels)


def fit_decision_rule(
    examples: list[Example],
    probabilities: FloatArray,
    info: DatasetInfo,
    target: ThresholdTarget | None,
) -> Calibration:
    """Fit the calibration and thresholds to the uncalibrated `probabilities` of `examples`.

    Raises:
        InputError: If `target` can't be met.
    """
    if info.is_multi_label:
        calibration = fit_label_calibrations(probabilities, examples, info.labels, target)
        return (
            calibration if target else limit_flag_rates(calibration, examples, probabilities, info)
        )
    true_classes = np.array(info.encode_labels(examples))
    return fit_calibration(probabilities, true_classes, info.benign_index, target)


def score_split(
    examples: list[Example], predictions: Predictions, info: DatasetInfo, metadata: ModelMetadata
) -> SplitMetrics:
    """Return the entry in `metrics.json` of one split, for the model that `metadata` describes."""
    if metadata.thresholds:
        return compute_label_split_metrics(examples, predictions, info, metadata.thresholds)
    return compute_split_metrics(examples, predictions, info, metadata.threshold)


def analyse_split_errors(
    examples: Sequence[Example], predictions: Predictions, info: DatasetInfo
) -> ErrorAnalysis:
    """Return the breakdown of the errors in `predictions`."""
    analyse = analyse_label_errors if info.is_multi_label else analyse_errors
    return analyse(examples, predictions, info)


def check_baseline(examples: Sequence[Example], metrics: SplitMetrics, info: DatasetInfo) -> Check:
    """Compare the validation `metrics` with those of guessing the majority class of `examples`."""
    if info.is_multi_label:
        return check_label_baselines(info.labels, metrics)
    return check_majority_baseline([example.label for example in examples], metrics)
