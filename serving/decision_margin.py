"""Finding the predictions whose label bfloat16 rounding could have changed."""

import numpy as np
from numpy.typing import NDArray

from evenhand.serving.metadata import ModelMetadata

# bfloat16 changes a probability by up to about 0.035.
DECISION_MARGIN = 0.05


def find_marginal_decisions(
    probabilities: NDArray[np.float32], harmful: NDArray[np.float32], metadata: ModelMetadata
) -> NDArray[np.bool_]:
    """Select the texts that are within `DECISION_MARGIN` of getting another label.

    Args:
        probabilities: The class probabilities, one row for each text.
        harmful: The score that is compared with the threshold.
        metadata: The model's labels, benign class and threshold.

    Returns:
        A mask over the texts.
    """
    if metadata.thresholds:
        thresholds = [metadata.thresholds[label] for label in metadata.labels]
        return np.asarray((abs(probabilities - thresholds) < DECISION_MARGIN).any(1))
    if metadata.threshold is None:
        return _has_marginal_argmax(probabilities)
    margins = harmful - metadata.threshold
    is_benign = np.equal(metadata.labels, metadata.benign or "")
    has_marginal_class = _has_marginal_argmax(np.where(is_benign, -1, probabilities))
    return np.asarray((abs(margins) < DECISION_MARGIN) | ((margins > 0) & has_marginal_class))


def _has_marginal_argmax(probabilities: NDArray[np.float32]) -> NDArray[np.bool_]:
    second_largest, largest = np.sort(probabilities)[:, -2:].T
    return np.asarray(largest - second_largest < DECISION_MARGIN)
