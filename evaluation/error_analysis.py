"""Error analysis, following Kalra and Zubiaga's section VI."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix

from evenhand.data.schema import DatasetInfo, Example
from evenhand.evaluation.audit.identity_terms import get_term_pattern
from evenhand.evaluation.schema import (
    CategoryMisses,
    ConfidentError,
    ErrorAnalysis,
    LabelRates,
    SliceAccuracy,
)
from evenhand.models.predictions import Predictions

# The paper's words, with their inflections.
TERM_PATTERNS = {
    "feminine terms": get_term_pattern("women"),
    "profanity": r"\b(?:bitch|whore|skank|fuck|slut|cocks?\b|cunt)",
    "feminist or feminism": get_term_pattern("feminist"),
}
LENGTH_BINS = {"0-100": 100, "101-250": 250, "251-500": 500, "501-1000": 1000, "1001+": np.inf}
MAX_CONFIDENT_ERRORS = 20
ERROR_COLUMNS = ["row", "id", "label", "predicted", "confidence"]


def analyse_errors(
    examples: Sequence[Example], predictions: Predictions, info: DatasetInfo
) -> ErrorAnalysis:
    """Break a model's errors down by class, term, category, source and length.

    Args:
        examples: The labelled examples.
        predictions: The model's predictions for them.
        info: The data set's labels.

    Returns:
        The breakdowns, and the most confident errors.
    """
    rows = pd.DataFrame([vars(example) for example in examples])
    rows["predicted"] = predictions.labels
    rows["confidence"] = predictions.get_confidences(info.labels).astype(float)
    rows["row"] = rows.index
    rows["is_correct"] = rows["label"] == rows["predicted"]
    edges = [-1, *LENGTH_BINS.values()]
    rows["length"] = pd.cut(rows["text"].str.len(), edges, labels=list(LENGTH_BINS))
    errors = rows[~rows["is_correct"]].nlargest(MAX_CONFIDENT_ERRORS, "confidence")
    return {
        "normalised_confusion_matrix": confusion_matrix(
            rows["label"], rows["predicted"], labels=info.labels, normalize="true"
        ).tolist(),
        "terms": {
            name: _compute_label_rates(
                rows[rows["text"].str.contains(pattern, case=False)], info.labels
            )
            for name, pattern in TERM_PATTERNS.items()
        },
        "missed_by_category": _count_misses_by_category(rows, info.benign),
        "accuracy_by_source": _compute_accuracy_by(rows[rows["source"] != ""], "source"),
        "accuracy_by_length": _compute_accuracy_by(rows, "length"),
        "likely_label_mistakes": cast(
            list[ConfidentError], errors[ERROR_COLUMNS].to_dict("records")
        ),
    }


def _compute_label_rates(rows: pd.DataFrame, labels: Sequence[str]) -> LabelRates:
    def compute_rates(column: str) -> dict[str, float | None]:
        return {
            label: float((rows[column] == label).mean()) if len(rows) else None for label in labels
        }

    return {
        "texts": len(rows),
        "true": compute_rates("label"),
        "predicted": compute_rates("predicted"),
    }


def _count_misses_by_category(rows: pd.DataFrame, benign: str | None) -> dict[str, CategoryMisses]:
    if benign is None:
        return {}
    harmful = rows[rows["label"] != benign]
    is_missed = harmful["predicted"] == benign
    categories = harmful["category"].where(harmful["category"] != "", harmful["label"])
    return {
        str(category): {
            "texts": len(group),
            "missed": int(group.sum()),
            "miss_rate": float(group.mean()),
            "share_of_misses": float(group.sum() / max(is_missed.sum(), 1)),
        }
        for category, group in is_missed.groupby(categories)
    }


def _compute_accuracy_by(rows: pd.DataFrame, column: str) -> dict[str, SliceAccuracy]:
    return {
        str(value): {"texts": len(group), "accuracy": float(group.mean())}
        for value, group in rows.groupby(column, observed=True)["is_correct"]
    }
