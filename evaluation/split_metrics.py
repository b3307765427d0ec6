"""All the metrics of one split's predictions."""

import numpy as np
from numpy.typing import NDArray

from evenhand.data.duplicates import compute_cluster_ids
from evenhand.data.schema import DatasetInfo, Example
from evenhand.evaluation.audit.identity_terms import compute_identity_metrics
from evenhand.evaluation.calibration import compute_reliability, compute_threshold_table
from evenhand.evaluation.metrics import compute_metrics
from evenhand.evaluation.schema import SplitMetrics
from evenhand.models.predictions import Predictions


def compute_split_metrics(
    examples: list[Example], predictions: Predictions, info: DatasetInfo, threshold: float | None
) -> SplitMetrics:
    """Compute the classification, calibration and identity metrics of one split.

    Args:
        examples: The split's examples.
        predictions: The model's predictions for them.
        info: The data set's labels.
        threshold: The model's decision threshold, if any.

    Returns:
        The split's entry in `metrics.json`.
    """
    true_labels = [example.label for example in examples]
    texts = [example.text for example in examples]
    metrics = compute_decision_metrics(
        true_labels, predictions, info, threshold, compute_cluster_ids(texts)
    )
    if info.benign is not None:
        metrics["identity_terms"] = compute_identity_metrics(
            texts,
            predictions.harmful,
            np.not_equal(predictions.labels, info.benign),
            np.not_equal(true_labels, info.benign),
        )
    return metrics


def compute_decision_metrics(
    true_labels: list[str],
    predictions: Predictions,
    info: DatasetInfo,
    threshold: float | None,
    cluster_ids: NDArray[np.int64],
) -> SplitMetrics:
    """Compute the part of `compute_split_metrics` that needs no texts, given their clusters."""
    metrics = compute_metrics(true_labels, predictions.labels, info.labels, cluster_ids)
    if info.benign is None:
        is_correct = np.equal(true_labels, predictions.labels)
        confidences = predictions.get_confidences(info.labels)
        reliability = compute_reliability(confidences, is_correct)
        # Mypy rejects `**` in a literal that omits optional keys.
        return {**metrics, "calibration": reliability}  # type: ignore[typeddict-item]
    is_harmful, flagged = (
        np.not_equal(each, info.benign) for each in (true_labels, predictions.labels)
    )
    return {
        **metrics,  # type: ignore[typeddict-item]
        "flag_counts": {
            "harmful": int(is_harmful.sum()),
            "caught": int((flagged & is_harmful).sum()),
            "harmless": int((~is_harmful).sum()),
            "false_positives": int((flagged & ~is_harmful).sum()),
        },
        "calibration": compute_reliability(predictions.harmful, is_harmful),
        "thresholds": compute_threshold_table(predictions.harmful, is_harmful, threshold),
    }
