import numpy as np
import pytest

from evenhand.data.schema import DatasetInfo, Example
from evenhand.evaluation.runtime_agreement import compare_runtimes
from evenhand.models.predictions import Predictions


@pytest.mark.parametrize(
    ("flipped_count", "passed"), [(0, True), (2, True), (4, False), (6, False)]
)
def test_agreement_fails_when_labels_differ(flipped_count, passed):
    labels = ["a", "b"] * 500
    examples = [Example("", "", label) for label in labels]
    fast_labels = [
        "b" if index < 2 * flipped_count else label for index, label in enumerate(labels)
    ]
    reference, fast = (
        Predictions(each, np.zeros(1), np.zeros(1)) for each in (labels, fast_labels)
    )
    info = DatasetInfo("custom", ("a", "b"), "a", "", sample=False)
    assert compare_runtimes(reference, fast, examples, info)["passed"] is passed
