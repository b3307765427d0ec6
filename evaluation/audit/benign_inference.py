"""Inferring a served model's benign class from its responses.

The REST protocol names neither the classes nor the threshold, but each response row constrains
them: `harmful` is 1 - p(benign), or always 1 without a benign class; a harmful `label` is the most
probable harmful class; and the benign label is chosen by a threshold on `harmful` or by argmax.
A multi-label model's `harmful` is instead the largest of probabilities that needn't sum to 1.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from evenhand.data.datasets.registry import TASKS
from evenhand.data.schema import NO_LABELS

PROBABILITY_TOLERANCE = 1e-5
SUM_TOLERANCE = 0.02  # A server may round its probabilities.


class RowPattern(NamedTuple):
    """The features of a response row that inference uses, apart from its score."""

    label: str
    top_indices: tuple[int, ...]  # The two most probable classes; empty without `probabilities`.
    benign_indices: frozenset[int]  # The classes whose probability is 1 - `harmful`.


@dataclass(frozen=True)
class BenignClass:
    """The inferred benign class, and whether the responses determine it."""

    exists: bool = True
    label: str | None = None  # None if no response has had the benign label.
    is_certain: bool = True


class BenignClassInference:
    """Accumulates response rows in bounded memory. The result is independent of their order."""

    def __init__(self, label_hint: str | None = None) -> None:
        """`label_hint` is the user's `--benign`; it applies only if the rows are ambiguous."""
        self._label_hint = label_hint
        self._score_ranges: dict[RowPattern, tuple[float, float]] = {}
        self._is_score_maximum, self._are_sums_one = True, True

    @property
    def labels(self) -> set[str]:
        """The labels of the rows so far."""
        return {pattern.label for pattern in self._score_ranges}

    @property
    def first_class_label(self) -> str | None:
        """The label of class 0 of a model without a benign class, once a row has had it."""
        return next((p.label for p in self._score_ranges if p.top_indices[:1] == (0,)), None)

    def add_row(self, label: str, score: float, probabilities: Any) -> None:
        """Record one row's `label`, `harmful` and, if it has them, `probabilities`."""
        is_vector = isinstance(probabilities, list)
        is_numeric = is_vector and all(isinstance(value, int | float) for value in probabilities)
        values = np.array(probabilities if is_numeric else [], float)
        self._is_score_maximum &= bool(abs(values.max(initial=-1) - score) < PROBABILITY_TOLERANCE)
        self._are_sums_one &= bool(abs(values.sum() - 1) < SUM_TOLERANCE)
        values = values if len(values) > 1 else values[:0]  # One probability implies no class.
        pattern = RowPattern(
            label,
            tuple(np.argsort(-values, kind="stable")[:2].tolist()),
            frozenset(np.flatnonzero(abs(1 - values - score) < PROBABILITY_TOLERANCE).tolist()),
        )
        low, high = self._score_ranges.get(pattern, (score, score))
        self._score_ranges[pattern] = min(low, score), max(high, score)

    def infer_benign_class(self) -> BenignClass:
        """Return the benign class that explains every row so far. Needs at least one row."""
        ranges = self._score_ranges
        if self._is_score_maximum and not self._are_sums_one and self._may_be_multi_label():
            return BenignClass(label=NO_LABELS, is_certain=NO_LABELS in self.labels)
        if all(pattern.top_indices and low == 1 for pattern, (low, _) in ranges.items()):
            could_be_saturated = all(pattern.benign_indices for pattern in ranges)
            return BenignClass(exists=False, is_certain=not could_be_saturated)
        labels = list(dict.fromkeys(p.label for p in sorted(ranges, key=ranges.__getitem__)))
        indices = frozenset.intersection(*(pattern.benign_indices for pattern in ranges))
        candidates = [
            label
            for label in (*labels, None)
            if any(self._is_consistent(index, label) for index in indices)
        ]
        if not candidates:  # Not an Evenhand export: only the order of the scores is usable.
            candidates = [labels[0]] if len(labels) > 1 else [labels[0], None]
        if len(candidates) == 1:
            return BenignClass(label=candidates[0])
        return self._choose_candidate(candidates)

    def _may_be_multi_label(self) -> bool:
        """Another server with one sigmoid has such scores too, but its own name for benign."""
        has_several_outputs = any(pattern.top_indices for pattern in self._score_ranges)
        return NO_LABELS in self.labels or (
            has_several_outputs and self._label_hint not in self.labels
        )

    def _is_consistent(self, benign_index: int, benign_label: str | None) -> bool:
        ranges = self._score_ranges
        harmful = [pattern for pattern in ranges if pattern.label != benign_label]
        pairs = {(p.label, next(i for i in p.top_indices if i != benign_index)) for p in harmful}
        if not len(pairs) == len(dict(pairs)) == len({index for _, index in pairs}):
            return False  # Harmful labels and class indices must correspond one to one.
        if all((p.top_indices[0] == benign_index) == (p.label == benign_label) for p in ranges):
            return True
        benign_scores = [high for p, (_, high) in ranges.items() if p.label == benign_label]
        return max(benign_scores, default=0) <= min((ranges[p][0] for p in harmful), default=1)

    def _choose_candidate(self, candidates: Collection[str | None]) -> BenignClass:
        """All rows lie on one side of the threshold, so only the label's name can tell which."""
        if self._label_hint is not None and self._label_hint in candidates:
            return BenignClass(label=self._label_hint)
        for task in TASKS.values():
            label = task.benign if task.benign in self.labels else None
            if task.benign and self.labels <= set(task.labels) and label in candidates:
                return BenignClass(label=label)
        is_low = min(self._score_ranges.values())[0] < 0.5
        label = next(iter(candidates)) if is_low or None not in candidates else None
        return BenignClass(label=label, is_certain=False)
