import numpy as np

from evenhand.data.schema import DatasetInfo, Example
from evenhand.evaluation.error_analysis import analyse_errors
from evenhand.models.predictions import Predictions


def test_error_analysis_matches_manual_calculation():
    examples = [
        Example("1", "Feminists meet today", "fine", "gab"),
        Example("2", "a feminist " + "x" * 100, "bad", "gab", "rude"),
        Example("3", "a cocktail for the ladies", "bad", "twitter", "rude"),
        Example("4", "hello", "bad", "twitter", "mean"),
    ]
    harmful = np.array([0.9, 0.8, 0.3, 0.4], np.float32)
    info = DatasetInfo("task", ("fine", "bad"), "fine", "", sample=False)
    labels = ["bad", "bad", "fine", "fine"]
    predictions = Predictions(labels, np.stack([1 - harmful, harmful], 1), harmful)
    errors = analyse_errors(examples, predictions, info)
    np.testing.assert_allclose(errors["normalised_confusion_matrix"], [[0, 1], [2 / 3, 1 / 3]])
    feminist = errors["terms"]["feminist or feminism"]
    assert (feminist["texts"], feminist["true"]["bad"], feminist["predicted"]["bad"]) == (2, 0.5, 1)
    assert [errors["terms"][name]["texts"] for name in ("profanity", "feminine terms")] == [0, 1]
    assert errors["missed_by_category"]["rude"] == {
        "texts": 2,
        "missed": 1,
        "miss_rate": 0.5,
        "share_of_misses": 0.5,
    }
    assert errors["accuracy_by_source"]["gab"] == {"texts": 2, "accuracy": 0.5}
    assert errors["accuracy_by_length"]["101-250"] == {"texts": 1, "accuracy": 1.0}
    assert [row["id"] for row in errors["likely_label_mistakes"]] == ["1", "3", "4"]
