"""Classification metrics, with bootstrap intervals. "F1" is always macro-F1."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from evenhand.evaluation.schema import ClassificationMetrics

RESAMPLE_COUNT, RESAMPLES_PER_BATCH = 2000, 100


def compute_summary_metrics(
    true_labels: Sequence[str], predicted_labels: Sequence[str], labels: Sequence[str]
) -> dict[str, float]:
    """Return the accuracy and the macro precision, recall and F1 of `predicted_labels`."""
    matrix = confusion_matrix(true_labels, predicted_labels, labels=labels)
    return {name: float(value) for name, value in _compute_matrix_metrics(matrix).items()}


def compute_metrics(
    true_labels: Sequence[str],
    predicted_labels: Sequence[str],
    labels: Sequence[str],
    cluster_ids: NDArray[np.int64],
) -> ClassificationMetrics:
    """Compute the summary metrics with their intervals, and the metrics of each class.

    Args:
        true_labels: Each example's label.
        predicted_labels: Each example's prediction.
        labels: The class names, in output order.
        cluster_ids: The examples' clusters, which the bootstrap resamples.

    Returns:
        The metrics and the confusion matrix.
    """
    matrix = confusion_matrix(true_labels, predicted_labels, labels=labels)
    classes = np.array(
        [list(map(list(labels).index, each)) for each in (true_labels, predicted_labels)]
    )
    (matrices,) = _resample_confusion_matrices(classes[0], classes[1:], cluster_ids)
    summary = compute_summary_metrics(true_labels, predicted_labels, labels)
    bounds = {
        name: np.quantile(values, [0.025, 0.975]).tolist()
        for name, values in _compute_matrix_metrics(matrices).items()
    }
    precision, recall, f1, support = precision_recall_fscore_support(
        true_labels, predicted_labels, labels=labels, average=None, zero_division=0
    )
    return {
        "rows": len(true_labels),
        "accuracy": summary["accuracy"],
        "macro_precision": summary["macro_precision"],
        "macro_recall": summary["macro_recall"],
        "macro_f1": summary["macro_f1"],
        "intervals": {name: {"low": low, "high": high} for name, (low, high) in bounds.items()},
        "per_class": {
            label: {
                "precision": float(precision[index]),
                "recall": float(recall[index]),
                "f1": float(f1[index]),
                "support": int(support[index]),
            }
            for index, label in enumerate(labels)
        },
        "confusion_matrix": matrix.tolist(),
    }


def estimate_f1_difference(
    true_classes: NDArray[np.int64],
    first: NDArray[np.int64],
    second: NDArray[np.int64],
    cluster_ids: NDArray[np.int64],
) -> tuple[float, float, float]:
    """Estimate the first model's macro-F1 minus the second's, with a paired bootstrap.

    Args:
        true_classes: Each example's class index.
        first: The first model's predicted classes.
        second: The second model's predicted classes.
        cluster_ids: The examples' clusters, which the bootstrap resamples.

    Returns:
        The estimate, and the bounds of its 95% interval.
    """

    def subtract_f1(matrices: Sequence[NDArray[np.int64]]) -> NDArray[np.float64]:
        first_f1, second_f1 = (_compute_matrix_metrics(each)["macro_f1"] for each in matrices)
        return first_f1 - second_f1

    resampled = _resample_confusion_matrices(true_classes, np.stack([first, second]), cluster_ids)
    low, high = np.quantile(subtract_f1(list(resampled)), [0.025, 0.975])
    estimate = subtract_f1([confusion_matrix(true_classes, each) for each in (first, second)])
    return float(estimate), float(low), float(high)


def _resample_confusion_matrices(
    true_classes: NDArray[np.int64], predictions: NDArray[np.int64], cluster_ids: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Bootstrap over clusters of rows. Returns [models, resamples, true class, predicted class]."""
    model_count, class_count = len(predictions), int(max(true_classes.max(), predictions.max())) + 1
    shape = (model_count, class_count, class_count)
    cells = np.ravel_multi_index(
        (np.arange(model_count)[:, None], true_classes, predictions), shape
    )
    cells_by_cluster: dict[int, list[int]] = defaultdict(list)
    for cluster_id, row_cells in zip(cluster_ids.tolist(), cells.T.tolist(), strict=True):
        cells_by_cluster[cluster_id] += row_cells
    # Clusters with equal cells are interchangeable, and drawing those patterns is far quicker.
    patterns = Counter(tuple(sorted(each)) for each in cells_by_cluster.values())
    indices = [(index, cell) for index, pattern in enumerate(patterns) for cell in pattern]
    pattern_cells = sparse.csr_array(
        (np.ones(len(indices), np.int64), np.transpose(indices)), (len(patterns), np.prod(shape))
    )
    generator, cluster_count = np.random.default_rng(0), patterns.total()
    frequencies = np.array(list(patterns.values())) / cluster_count
    batches = [
        generator.multinomial(cluster_count, frequencies, RESAMPLES_PER_BATCH) @ pattern_cells
        for _ in range(RESAMPLE_COUNT // RESAMPLES_PER_BATCH)
    ]
    return np.asarray(np.concatenate(batches).reshape(RESAMPLE_COUNT, *shape).swapaxes(0, 1))


def _compute_matrix_metrics(matrices: NDArray[np.int64]) -> dict[str, NDArray[np.float64]]:
    """Compute scikit-learn's macro metrics for a batch of [..., true, predicted] matrices."""
    correct_counts = np.diagonal(matrices, axis1=-2, axis2=-1)
    true_counts, predicted_counts = matrices.sum(-1), matrices.sum(-2)
    observed_class_count = (true_counts + predicted_counts > 0).sum(-1)

    def compute_macro_average(totals: NDArray[Any]) -> NDArray[np.float64]:
        return np.asarray((correct_counts / np.maximum(totals, 0.5)).sum(-1) / observed_class_count)

    return {
        "accuracy": correct_counts.sum(-1) / true_counts.sum(-1),
        "macro_precision": compute_macro_average(predicted_counts),
        "macro_recall": compute_macro_average(true_counts),
        "macro_f1": compute_macro_average((true_counts + predicted_counts) / 2),
    }
