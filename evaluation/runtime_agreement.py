"""Whether the fast runtime's predictions may replace the SavedModel's."""

from collections.abc import Sequence

import numpy as np

from evenhand.data.schema import DatasetInfo, Example
from evenhand.evaluation.schema import RuntimeAgreement
from evenhand.evaluation.scoring import summarize_predictions
from evenhand.models.predictions import Predictions

MIN_LABEL_AGREEMENT = 0.995
MAX_F1_DIFFERENCE = 0.003


def compare_runtimes(
    reference: Predictions, fast: Predictions, examples: Sequence[Example], info: DatasetInfo
) -> RuntimeAgreement:
    """Compare two runtimes' predictions for the same examples.

    Args:
        reference: From the SavedModel on TensorFlow.
        fast: From the fast runtime.
        examples: The examples that both scored.
        info: The data set's labels.

    Returns:
        The differences, and whether they are within the limits.
    """
    reference_metrics, fast_metrics = (
        summarize_predictions(examples, each.labels, info) for each in (reference, fast)
    )
    label_agreement = float(np.mean(np.equal(reference.labels, fast.labels)))
    f1_difference = abs(reference_metrics["macro_f1"] - fast_metrics["macro_f1"])
    return {
        "texts": len(examples),
        "same_label": label_agreement,
        "macro_f1_difference": f1_difference,
        "largest_probability_difference": float(
            np.abs(reference.probabilities - fast.probabilities).max()
        ),
        "passed": label_agreement >= MIN_LABEL_AGREEMENT and f1_difference <= MAX_F1_DIFFERENCE,
    }
