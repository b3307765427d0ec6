"""The calibration and the decision rule, for NumPy arrays and for the inference graph's tensors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

MIN_PROBABILITY = 1e-30
DEFAULT_LABEL_THRESHOLD = 0.5  # Of a multi-label model's uncalibrated label.

# [texts, classes]. With TensorFlow's `ArrayOps`, all arrays are tensors instead.
Probabilities = NDArray[np.floating[Any]]


@dataclass(frozen=True)
class Calibration:
    """Log-probabilities are multiplied by `scale`, and the benign class's is raised by `shift`."""

    scale: float = 1.0
    shift: float = 0.0
    threshold: float | None = None  # On `harmful`. If None, the most probable class is predicted.
    # A multi-label model uses only these: each label's, as a binary task with the benign class 0.
    per_label: tuple[Calibration, ...] = ()

    def list_label_calibrations(self, label_count: int) -> tuple[Calibration, ...]:
        """Return `per_label` or, for an uncalibrated model, the identity for each label."""
        return self.per_label or (Calibration(),) * label_count

    def get_label_thresholds(self, labels: Sequence[str]) -> dict[str, float]:
        """Return the threshold of each of a multi-label model's `labels`."""
        return {
            label: DEFAULT_LABEL_THRESHOLD if each.threshold is None else each.threshold
            for label, each in zip(labels, self.list_label_calibrations(len(labels)), strict=True)
        }


@dataclass(frozen=True)
class ArrayOps:
    """The functions that this module needs from an array library."""

    log: Callable[..., Any]
    maximum: Callable[..., Any]
    softmax: Callable[..., Any]  # Over the last axis.
    where: Callable[..., Any]
    argmax: Callable[..., Any]


def _compute_softmax(logits: Probabilities) -> Probabilities:
    from scipy.special import softmax  # Slow to import.

    return cast(Probabilities, softmax(logits, -1))


NUMPY_OPS = ArrayOps(
    partial(np.log, dtype=np.float64), np.maximum, _compute_softmax, np.where, np.argmax
)


def apply_calibration(
    calibration: Calibration,
    probabilities: Probabilities,
    benign_index: int | None,
    ops: ArrayOps = NUMPY_OPS,
) -> Probabilities:
    """Calibrate class probabilities.

    Args:
        calibration: The scale and the shift.
        probabilities: The uncalibrated probabilities, [texts, classes].
        benign_index: The benign class, or None if the task has none.
        ops: The array library of `probabilities`.

    Returns:
        The calibrated probabilities, in float64 with NumPy.
    """
    logits = ops.log(ops.maximum(probabilities, MIN_PROBABILITY)) * calibration.scale
    class_indices = range(probabilities.shape[1])
    shifts = [calibration.shift if index == benign_index else 0.0 for index in class_indices]
    return cast(Probabilities, ops.softmax(logits + shifts))


def compute_harmful_scores(probabilities: Probabilities, benign_index: int) -> Probabilities:
    """Return each text's probability of having any class other than `benign_index`."""
    return 1 - probabilities[:, benign_index]


def predict_classes(
    probabilities: Probabilities,
    benign_index: int | None,
    threshold: float | None,
    ops: ArrayOps = NUMPY_OPS,
) -> NDArray[np.int64]:
    """Apply the decision rule.

    Args:
        probabilities: The calibrated probabilities, [texts, classes].
        benign_index: The benign class, or None if the task has none.
        threshold: The lowest harmful score that is flagged.
        ops: The array library of `probabilities`.

    Returns:
        Each text's class index: the benign class below `threshold`, and otherwise the most
        probable other class. Without a benign class or a threshold, the most probable class.
    """
    if benign_index is None or threshold is None:
        return cast(NDArray[np.int64], ops.argmax(probabilities, 1))
    is_benign = [index == benign_index for index in range(probabilities.shape[1])]
    harmful_classes = ops.argmax(ops.where(is_benign, -1.0, probabilities), 1)
    is_flagged = compute_harmful_scores(probabilities, benign_index) >= threshold
    return cast(NDArray[np.int64], ops.where(is_flagged, harmful_classes, benign_index))
