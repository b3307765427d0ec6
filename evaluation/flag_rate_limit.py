"""A lower bound on a label's threshold, from unlabelled ordinary texts."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from evenhand.data.schema import DatasetInfo, Example
from evenhand.evaluation.calibration import FloatArray
from evenhand.evaluation.multi_label.calibration import expand_to_classes
from evenhand.models.calibration import Calibration, apply_calibration


def limit_flag_rates(
    calibration: Calibration,
    examples: Sequence[Example],
    probabilities: FloatArray,
    info: DatasetInfo,
) -> Calibration:
    """Raise thresholds to meet `info.max_flag_rates`. `probabilities` are uncalibrated."""
    per_label, thresholds = (
        list(calibration.per_label),
        calibration.get_label_thresholds(info.labels),
    )
    for label, max_flag_rate in info.max_flag_rates.items():
        index = info.labels.index(label)
        scores = apply_calibration(per_label[index], expand_to_classes(probabilities[:, index]), 0)
        min_threshold = compute_min_threshold(examples, scores[:, 1], max_flag_rate)
        per_label[index] = replace(
            per_label[index], threshold=max(thresholds[label], min_threshold)
        )
    return replace(calibration, per_label=tuple(per_label))


def compute_min_threshold(
    examples: Sequence[Example], probabilities: NDArray[np.floating], max_flag_rate: float
) -> float:
    """Return the lowest threshold that flags at most `max_flag_rate` of the unlabelled examples.

    Labelled sets have far more abuse than ordinary traffic, so their best threshold is too low.

    Args:
        examples: The validation split. An unlabelled example has empty `targets`.
        probabilities: One label's calibrated probability for each example.
        max_flag_rate: The largest fraction that may be at or over the threshold.

    Returns:
        The threshold, which is 0 if no example is unlabelled.
    """
    unlabelled = np.sort(probabilities[[not example.targets for example in examples]])[::-1]
    max_flag_count = math.floor(max_flag_rate * len(unlabelled))
    if max_flag_count >= len(unlabelled):
        return 0.0
    # The exported model compares in float32.
    return float(np.nextafter(np.float32(unlabelled[max_flag_count]), np.float32(1)))
