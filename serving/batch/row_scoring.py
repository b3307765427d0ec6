"""The cells that `predict` adds to a batch of rows, locally or on a Beam worker."""

from collections.abc import Sequence
from typing import Any

from evenhand.serving.batch.columns import format_prediction_cells
from evenhand.serving.explanation import explain_predictions
from evenhand.serving.predictor import Predictor


def score_cells(
    predictor: Predictor, use_fast_runtime: bool, explain: bool, texts: Sequence[str]
) -> list[list[Any]]:
    """Return the prediction cells of each of `texts`, and its explanation if `explain`."""
    predict = predictor.predict if use_fast_runtime else predictor.predict_reference
    predictions = predict(texts)
    cells = list(format_prediction_cells(predictions))
    if not explain:
        return cells
    explanations = explain_predictions(predict, predictor.metadata, texts, predictions)
    return [[*row, explanation] for row, explanation in zip(cells, explanations, strict=True)]
