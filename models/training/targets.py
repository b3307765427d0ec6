"""The target distribution of each training example."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evenhand.data.schema import Example

Targets = NDArray[np.float32]  # [examples, outputs]

HARD_LABEL_WEIGHT = 0.3  # In distillation. The teacher's probabilities get the remainder.


def encode_one_hot(classes: Sequence[int], class_count: int) -> Targets:
    """Return a one-hot row of length `class_count` for each of `classes`."""
    return np.eye(class_count, dtype=np.float32)[list(classes)]


def encode_fine_grained_targets(
    examples: Sequence[Example], labels: Sequence[str]
) -> tuple[Targets, list[int]]:
    """Return one-hot targets over the (label, category) pairs, and each output's label index.

    If the pairs don't outnumber `labels`, the targets are over `labels` and the list is empty.
    """
    pairs = [(labels.index(example.label), example.category) for example in examples]
    distinct_pairs = sorted(set(pairs))
    if len(distinct_pairs) <= len(labels):
        return encode_one_hot([label for label, _ in pairs], len(labels)), []
    return encode_one_hot(list(map(distinct_pairs.index, pairs)), len(distinct_pairs)), [
        label for label, _ in distinct_pairs
    ]


def blend_teacher_targets(teacher_probabilities: Targets, classes: Sequence[int]) -> Targets:
    """Blend the first rows of `teacher_probabilities` with their true `classes`."""
    targets = teacher_probabilities.copy()
    labelled = targets[: len(classes)]
    labelled += HARD_LABEL_WEIGHT * (
        encode_one_hot(classes, teacher_probabilities.shape[1]) - labelled
    )
    return targets


def blend_teacher_label_targets(
    teacher_probabilities: Targets, targets: Targets, labelled_count: int
) -> Targets:
    """Give multi-label `targets` a teacher's probabilities, which have no auxiliary columns.

    In the first `labelled_count` rows, a known target is blended with the teacher's.
    """
    blended, label_count = targets.copy(), teacher_probabilities.shape[1]
    blended[:, :label_count] = teacher_probabilities
    errors = np.nan_to_num(targets - blended)[:labelled_count]
    blended[:labelled_count] += HARD_LABEL_WEIGHT * errors
    return blended
