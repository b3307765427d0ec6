"""A split's metrics and error analysis, from binary views of its labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from evenhand.data.duplicates import compute_cluster_ids
from evenhand.data.schema import NO_LABELS, DatasetInfo, Example
from evenhand.evaluation.error_analysis import MAX_CONFIDENT_ERRORS, analyse_errors
from evenhand.evaluation.multi_label.calibration import expand_to_classes
from evenhand.evaluation.multi_label.metrics import (
    Outcomes,
    compute_label_summary,
    compute_scores,
    resample_totals,
)
from evenhand.evaluation.schema import ErrorAnalysis, Interval, LabelMetrics, SplitMetrics
from evenhand.evaluation.split_metrics import compute_decision_metrics, compute_split_metrics
from evenhand.models.predictions import Predictions

ANY_LABEL = "any label"


def compute_label_split_metrics(
    examples: Sequence[Example],
    predictions: Predictions,
    info: DatasetInfo,
    thresholds: Mapping[str, float],
) -> SplitMetrics:
    """Compute a multi-label split's entry in `metrics.json`.

    Args:
        examples: The split's examples.
        predictions: The model's predictions for them.
        info: The data set's labels.
        thresholds: Each label's threshold.

    Returns:
        The averages over the labels, the metrics of having any known label, and `per_label`,
        which omits a label that no example has a target for.
    """
    outcomes = Outcomes.from_labels(examples, predictions.labels, info.labels)
    cluster_ids = compute_cluster_ids(example.text for example in examples)
    summaries, label_scores = compute_scores(resample_totals(outcomes.encode_counts(), cluster_ids))
    per_label = {}
    for index in np.flatnonzero(outcomes.is_known.any(0)):
        label, rows = info.labels[index], outcomes.is_known[:, index]
        is_positive = outcomes.is_positive[rows, index]
        binary = _build_binary_predictions(
            label, outcomes.is_flagged[rows, index], predictions.probabilities[rows, index]
        )
        metrics = compute_decision_metrics(
            _name_classes(label, is_positive),
            binary,
            _build_binary_info(info, label),
            thresholds[label],
            cluster_ids[rows],
        )
        metrics["intervals"] |= {
            name: _compute_interval(values[:, index]) for name, values in label_scores.items()
        }
        has_both_classes = 0 < is_positive.sum() < len(is_positive)
        auc = float(roc_auc_score(is_positive, binary.harmful)) if has_both_classes else None
        per_label[label] = cast(LabelMetrics, {**metrics, "auc": auc})
    overall = {
        **compute_split_metrics(*_merge_labels(examples, predictions, info, outcomes), None),
        **compute_label_summary(outcomes),
        "intervals": {name: _compute_interval(values) for name, values in summaries.items()},
        "per_class": {label: each["per_class"][label] for label, each in per_label.items()},
        "per_label": per_label,
    }
    return cast(SplitMetrics, overall)


def analyse_label_errors(
    examples: Sequence[Example], predictions: Predictions, info: DatasetInfo
) -> ErrorAnalysis:
    """Return `analyse_errors` for having any known label, with misses and mistakes by label."""
    outcomes = Outcomes.from_labels(examples, predictions.labels, info.labels)
    analysis = analyse_errors(*_merge_labels(examples, predictions, info, outcomes))
    positive_counts = outcomes.is_positive.sum(0).tolist()
    miss_counts = (outcomes.is_positive & ~outcomes.is_flagged).sum(0).tolist()
    analysis["missed_by_category"] = {
        label: {
            "texts": positive_count,
            "missed": miss_count,
            "miss_rate": miss_count / positive_count,
            "share_of_misses": miss_count / max(sum(miss_counts), 1),
        }
        for label, positive_count, miss_count in zip(
            info.labels, positive_counts, miss_counts, strict=True
        )
        if positive_count
    }
    distances = abs(outcomes.is_positive - predictions.probabilities)
    confidences = np.where(outcomes.is_wrong, distances, -1).max(1)
    analysis["likely_label_mistakes"] = [
        {
            "row": row,
            "id": examples[row].id,
            "label": examples[row].label,
            "predicted": predictions.labels[row],
            "confidence": float(confidences[row]),
        }
        for row in np.argsort(-confidences, kind="stable")[:MAX_CONFIDENT_ERRORS].tolist()
        if confidences[row] >= 0
    ]
    return analysis


def _merge_labels(
    examples: Sequence[Example], predictions: Predictions, info: DatasetInfo, outcomes: Outcomes
) -> tuple[list[Example], Predictions, DatasetInfo]:
    """Return the binary task of having any label, judged on each example's known labels."""
    rows = outcomes.is_known.any(1)
    true_labels = _name_classes(ANY_LABEL, outcomes.is_positive.any(1))
    merged_examples = [
        replace(examples[row], label=true_labels[row], targets=None)
        for row in np.flatnonzero(rows).tolist()
    ]
    merged_predictions = _build_binary_predictions(
        ANY_LABEL,
        (outcomes.is_flagged & outcomes.is_known).any(1)[rows],
        (predictions.probabilities * outcomes.is_known).max(1)[rows],
    )
    return merged_examples, merged_predictions, _build_binary_info(info, ANY_LABEL)


def _name_classes(label: str, has_label: NDArray[np.bool_]) -> list[str]:
    names: list[str] = np.where(has_label, label, NO_LABELS).tolist()
    return names


def _build_binary_predictions(
    label: str, is_flagged: NDArray[np.bool_], scores: NDArray[np.float32]
) -> Predictions:
    probabilities = expand_to_classes(scores).astype(np.float32)
    return Predictions(_name_classes(label, is_flagged), probabilities, scores)


def _build_binary_info(info: DatasetInfo, label: str) -> DatasetInfo:
    return replace(info, labels=(NO_LABELS, label), is_multi_label=False)


def _compute_interval(resampled_values: NDArray[np.float64]) -> Interval:
    low, high = np.quantile(resampled_values, [0.025, 0.975]).tolist()
    return {"low": low, "high": high}
