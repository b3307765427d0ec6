"""Multi-label examples and predictions as arrays of shape [examples, labels]."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from evenhand.data.schema import LABEL_SEPARATOR, Example, join_labels

MIN_POSITIVE_TARGET = 0.5  # Outside the loss, a soft target of at least this counts as positive.


def encode_targets(examples: Sequence[Example], labels: Sequence[str]) -> NDArray[np.float64]:
    """Return each example's target for each of `labels`, with NaN where it is unknown."""
    rows = [[(each.targets or {}).get(label, np.nan) for label in labels] for each in examples]
    return np.array(rows, float).reshape(len(examples), len(labels))


def encode_outcomes(
    examples: Sequence[Example], labels: Sequence[str]
) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return the masks of the known targets and of the positive ones."""
    targets = encode_targets(examples, labels)
    return ~np.isnan(targets), targets >= MIN_POSITIVE_TARGET


def encode_flags(joined_labels: Sequence[str], labels: Sequence[str]) -> NDArray[np.bool_]:
    """Return which of `labels` each result of `join_labels` in `joined_labels` contains."""
    label_lists = (each.split(LABEL_SEPARATOR) for each in joined_labels)
    rows = [[label in each for label in labels] for each in label_lists]
    return np.array(rows, bool).reshape(len(joined_labels), len(labels))


def list_auxiliary_labels(examples: Sequence[Example], labels: Sequence[str]) -> tuple[str, ...]:
    """Return the sorted keys of the examples' `targets` that aren't among `labels`."""
    return tuple(sorted({key for each in examples for key in each.targets or {}} - set(labels)))


def format_label(targets: Mapping[str, float], labels: Iterable[str]) -> str:
    """Return the `Example.label` of `targets`: those of `labels` with a probability from 0.5."""
    return join_labels(label for label in labels if targets.get(label, 0.0) >= MIN_POSITIVE_TARGET)
