"""The columns in which predictions are written to a table."""

from collections.abc import Iterator, Sequence

from evenhand.models.predictions import Predictions


class Probability(float):
    """A number in typed formats, and six decimals in text formats."""

    def __str__(self) -> str:
        return f"{self:.6f}"


def list_prediction_columns(labels: Sequence[str]) -> list[str]:
    """Return the column names for a model with the classes `labels`."""
    return ["prediction", *(f"p_{label}" for label in labels), "harmful"]


def format_prediction_cells(predictions: Predictions) -> Iterator[list[str | Probability]]:
    """Yield a row for each of `predictions`, in the order of `list_prediction_columns`."""
    for label, probabilities, harmful in zip(
        predictions.labels,
        predictions.probabilities.tolist(),
        predictions.harmful.tolist(),
        strict=True,
    ):
        yield [label, *(Probability(round(value, 6)) for value in (*probabilities, harmful))]
