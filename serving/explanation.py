"""Leave-one-out attribution of a score to the words of a text."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import special

from evenhand.data.multi_label import encode_flags
from evenhand.models.predictions import Predictions
from evenhand.serving.metadata import ModelMetadata

# A text with more words is split into multi-word spans, so the cost is linear in its length.
MAX_SPANS = 32
MAX_REPORTED_SPANS = 5
MAX_SPAN_CHARACTERS = 60
MIN_RELATIVE_EFFECT = 0.1  # As a fraction of the text's largest effect.
MIN_BENIGN_EFFECT = 0.005  # The smallest probability change reported for a benign text.


def explain_predictions(
    predict: Callable[[Iterable[str]], Predictions],
    metadata: ModelMetadata,
    texts: Sequence[str],
    predictions: Predictions,
) -> list[str]:
    """Find the words that raise each text's score most.

    The score is `harmful` or, without a benign class, the probability of the predicted class.
    For a text with independent labels, each word has the one that it raises most.

    Args:
        predict: Scores the ablated texts.
        metadata: The model's labels and benign class.
        texts: The texts to explain.
        predictions: The result of `predict(texts)`.

    Returns:
        For each text, a list such as `word (+0.31), other (+0.05)`, as one string.
    """
    spans = list(map(_split_into_spans, texts))
    ablated = predict(
        " ".join(each[:index] + each[index + 1 :]) for each in spans for index in range(len(each))
    )
    explanations = []
    for row, (start, end) in enumerate(pairwise(np.cumsum([0, *map(len, spans)]))):
        scores, ablated_scores = _select_scores(
            metadata, predictions.get_slice(row, 1), ablated.get_slice(start, end - start)
        )
        # Effects are ranked in log-odds, which still differ where the probability saturates.
        log_odds = special.logit(np.clip(np.concatenate([scores, ablated_scores]), 1e-6, 1 - 1e-6))
        score_effects = log_odds[0] - log_odds[1:]  # [spans, scores]
        strongest = np.arange(end - start), score_effects.argmax(1)
        effects, drops = score_effects[strongest], (scores - ablated_scores)[strongest]
        effects[(drops < MIN_BENIGN_EFFECT) & (predictions.labels[row] == metadata.benign)] = 0
        explanations.append(
            ", ".join(
                f"{spans[row][index][:MAX_SPAN_CHARACTERS]} ({drops[index]:+.2f})"
                for index in np.argsort(-effects, kind="stable")[:MAX_REPORTED_SPANS]
                if effects[index] > max(MIN_RELATIVE_EFFECT * effects.max(), 1e-3)
            )
        )
    return explanations


def _select_scores(
    metadata: ModelMetadata, original: Predictions, ablated: Predictions
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """Return the scores to explain: [1, scores] of one text, and [spans, scores] without each."""
    if metadata.thresholds:
        # Not `harmful`: one label would keep it high when another label's word is removed.
        columns = np.flatnonzero(encode_flags(original.labels, metadata.labels)[0]).tolist()
    else:
        columns = [] if metadata.benign else [metadata.labels.index(original.labels[0])]
    if columns:
        return original.probabilities[:, columns], ablated.probabilities[:, columns]
    return original.harmful[:, None], ablated.harmful[:, None]


def _split_into_spans(text: str) -> list[str]:
    words = text.split()
    span_length = math.ceil(len(words) / MAX_SPANS) or 1
    return [
        " ".join(words[start : start + span_length]) for start in range(0, len(words), span_length)
    ]
