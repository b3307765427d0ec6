"""Metrics over all labels, with a bootstrap that resamples an example's labels together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evenhand.data.multi_label import encode_flags, encode_outcomes
from evenhand.data.schema import Example
from evenhand.evaluation.metrics import RESAMPLE_COUNT, RESAMPLES_PER_BATCH

Mask = NDArray[np.bool_]  # [examples, labels]
Scores = dict[str, NDArray[np.float64]]


@dataclass(frozen=True)
class Outcomes:
    """Which labels are known, true and predicted for each example."""

    is_known: Mask
    is_positive: Mask
    is_flagged: Mask

    @classmethod
    def from_labels(
        cls, examples: Sequence[Example], predicted_labels: Sequence[str], labels: Sequence[str]
    ) -> Outcomes:
        """Encode `examples` and their joined `predicted_labels`."""
        return cls(*encode_outcomes(examples, labels), encode_flags(predicted_labels, labels))

    @property
    def is_wrong(self) -> Mask:
        """The known labels that are mispredicted."""
        return np.asarray(self.is_known & (self.is_positive != self.is_flagged))

    def encode_counts(self) -> NDArray[np.bool_]:
        """Return [examples, 3, labels + 1] indicators, whose sum `compute_scores` takes.

        They are each label's true positives, predicted positives and actual positives. In the
        last column, a true positive is an example with every known label correct.
        """
        is_scored = self.is_known.any(1)
        actual = np.column_stack([self.is_positive, is_scored])
        predicted = np.column_stack(
            [self.is_flagged & self.is_known, is_scored & ~self.is_wrong.any(1)]
        )
        return np.stack([actual & predicted, predicted, actual], 1)


def compute_scores(totals: NDArray[np.int64]) -> tuple[Scores, Scores]:
    """Compute the metrics from sums of `Outcomes.encode_counts`, with any leading dimensions.

    Returns:
        The summary metrics, and each label's `precision`, `recall` and `f1`. A macro average
        leaves out a label that is neither true nor predicted for any example.
    """
    correct, predicted, actual = np.moveaxis(totals, -2, 0)
    denominators = {"precision": predicted, "recall": actual, "f1": (predicted + actual) / 2}
    ratios = {name: correct / np.maximum(each, 0.5) for name, each in denominators.items()}
    label_scores = {name: each[..., :-1] for name, each in ratios.items()}
    observed_count = np.maximum((predicted + actual > 0)[..., :-1].sum(-1), 1)
    summary = {
        f"macro_{name}": each.sum(-1) / observed_count for name, each in label_scores.items()
    }
    return {"accuracy": ratios["recall"][..., -1], **summary}, label_scores


def compute_label_summary(outcomes: Outcomes) -> dict[str, float]:
    """Return the exact-match accuracy, and the labels' mean precision, recall and F1."""
    summary, _ = compute_scores(outcomes.encode_counts().sum(0))
    return {name: float(value) for name, value in summary.items()}


def resample_totals(counts: NDArray[np.bool_], cluster_ids: NDArray[np.int64]) -> NDArray[np.int64]:
    """Bootstrap the sum of `counts` [examples, ...] over clusters. Returns [resamples, ...]."""
    cluster_count = int(cluster_ids.max()) + 1
    cluster_totals = np.zeros((cluster_count, counts[0].size), np.int32)
    np.add.at(cluster_totals, cluster_ids, counts.reshape(len(counts), -1))
    # Clusters with equal totals are interchangeable, and drawing those patterns is far quicker.
    patterns, frequencies = np.unique(cluster_totals, axis=0, return_counts=True)
    generator = np.random.default_rng(0)
    batches = [
        generator.multinomial(cluster_count, frequencies / cluster_count, RESAMPLES_PER_BATCH)
        @ patterns.astype(float)  # NumPy multiplies integer matrices without BLAS.
        for _ in range(RESAMPLE_COUNT // RESAMPLES_PER_BATCH)
    ]
    return np.concatenate(batches).astype(np.int64).reshape(RESAMPLE_COUNT, *counts.shape[1:])


def estimate_f1_changes(
    first: Outcomes, second: Outcomes, cluster_ids: NDArray[np.int64]
) -> tuple[tuple[float, float, float], NDArray[np.bool_]]:
    """Compare two models' outcomes on the same examples, with a paired bootstrap.

    Returns:
        The first's macro-F1 minus the second's with the bounds of its 95% interval, and for each
        label whether the first's F1 is clearly lower, with Bonferroni's correction.
    """
    counts = np.stack([first.encode_counts(), second.encode_counts()], 1)
    first_f1, second_f1 = compute_scores(counts.sum(0))[0]["macro_f1"]
    summary, label_scores = compute_scores(resample_totals(counts, cluster_ids))
    low, high = np.quantile(summary["macro_f1"][:, 0] - summary["macro_f1"][:, 1], [0.025, 0.975])
    changes = label_scores["f1"][:, 0] - label_scores["f1"][:, 1]
    upper_bounds = np.quantile(changes, 1 - 0.025 / changes.shape[1], axis=0)
    return (float(first_f1 - second_f1), float(low), float(high)), upper_bounds < 0
