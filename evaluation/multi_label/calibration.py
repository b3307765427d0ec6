"""Fitting the binary calibration and threshold to each label."""

import logging
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from evenhand.data.multi_label import encode_outcomes
from evenhand.data.schema import Example
from evenhand.evaluation.calibration import FloatArray, find_best_threshold, fit_calibration
from evenhand.models.calibration import DEFAULT_LABEL_THRESHOLD, Calibration
from evenhand.models.config import ThresholdTarget
from evenhand.utils.errors import InputError

log = logging.getLogger(__name__)


def expand_to_classes(scores: FloatArray) -> FloatArray:
    """Return one label's `scores` as the probabilities of a benign and a harmful class."""
    return np.stack([1 - scores, scores], 1)


def fit_label_calibrations(
    probabilities: FloatArray,
    examples: Sequence[Example],
    labels: Sequence[str],
    target: ThresholdTarget | None,
) -> Calibration:
    """Fit each label's calibration and threshold on the examples for which it is known.

    Args:
        probabilities: The uncalibrated [examples, labels] probabilities.
        examples: The validation examples.
        labels: The label names.
        target: The precision or recall that each label must meet, or None for macro-F1.

    Returns:
        The parameters, in `per_label`. A label that lacks either outcome stays uncalibrated.

    Raises:
        InputError: If a label can't meet `target`.
    """
    is_known, is_positive = encode_outcomes(examples, labels)
    calibrations = []
    for label, rows, outcomes, scores in zip(
        labels, is_known.T, is_positive.T, probabilities.T, strict=True
    ):
        if not target and len(np.unique(outcomes[rows])) < 2:
            log.warning(f"  {label} isn't calibrated: it needs true and false validation rows")
            calibrations.append(Calibration())
            continue
        if target and not outcomes.any():
            raise InputError(
                f"No validation row has the label {label!r}, so --target-{target.measure} can't "
                "be met; label more rows, or leave the label out."
            )
        try:
            calibrations.append(
                fit_calibration(
                    expand_to_classes(scores[rows]), outcomes[rows].astype(np.int64), 0, target
                )
            )
        except InputError as error:
            raise InputError(f"For the label {label!r}: {error}") from error
    return Calibration(per_label=tuple(calibrations))


def apply_best_thresholds(
    probabilities: FloatArray, is_known: NDArray[np.bool_], is_positive: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Return the flags under each label's best threshold. All arrays are [examples, labels]."""
    thresholds = [
        find_best_threshold(expand_to_classes(scores[rows]), outcomes[rows].astype(np.int64), 0)
        if rows.any()
        else DEFAULT_LABEL_THRESHOLD
        for scores, rows, outcomes in zip(probabilities.T, is_known.T, is_positive.T, strict=True)
    ]
    return np.asarray(probabilities >= thresholds)
