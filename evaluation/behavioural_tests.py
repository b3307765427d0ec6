"""A model's accuracy on the behavioural tests, which the gate doesn't use."""

from collections.abc import Callable

import numpy as np

from evenhand.data.behavioural_cases import HARMFUL_CATEGORIES, load_behavioural_cases
from evenhand.evaluation.schema import BehaviouralScores
from evenhand.models.predictions import Predictions


def compute_behavioural_scores(
    predict: Callable[[list[str]], Predictions], benign: str
) -> BehaviouralScores:
    """Score the behavioural tests.

    Args:
        predict: Returns the model's predictions for texts.
        benign: The benign label.

    Returns:
        The balanced accuracy, and the accuracy on each category.
    """
    categories, texts = map(np.array, zip(*load_behavioural_cases("tests"), strict=True))
    is_harmful = np.isin(categories, HARMFUL_CATEGORIES)
    is_correct = np.not_equal(predict(texts.tolist()).labels, benign) == is_harmful
    return {
        "balanced_accuracy": float(is_correct[is_harmful].mean() + is_correct[~is_harmful].mean())
        / 2,
        "kinds": {
            category: {
                "harmful": category in HARMFUL_CATEGORIES,
                "texts": int((categories == category).sum()),
                "accuracy": float(is_correct[categories == category].mean()),
            }
            for category in dict.fromkeys(categories.tolist())
        },
    }
