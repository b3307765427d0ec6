"""The model's sensitivity to the gender of the people that a text mentions.

A swap can change the true label, so neither the gate nor training uses this measure.
"""

import re
from collections.abc import Sequence

from evenhand.evaluation.audit.adapters import ModelAdapter, ScoresAndFlags
from evenhand.evaluation.audit.schema import TargetSwapResult

MAX_TEXTS = 75  # In each direction.
MAX_TEXT_LENGTH = 2000
GENDERED_WORD_PAIRS = (
    "woman/man women/men girl/boy girls/boys female/male females/males lady/gentleman "
    "ladies/gentlemen she/he herself/himself her/him her/his wife/husband wives/husbands "
    "mother/father mothers/fathers mom/dad daughter/son daughters/sons sister/brother "
    "sisters/brothers girlfriend/boyfriend girlfriends/boyfriends"
)
_WORD_PAIRS = [pair.split("/") for pair in GENDERED_WORD_PAIRS.split()]
SWAP_DICTIONARIES = {
    "female_to_male": dict(reversed(_WORD_PAIRS)),
    "male_to_female": {male: female for female, male in _WORD_PAIRS},
}


def swap_words(text: str, replacements: dict[str, str]) -> str:
    """Apply the lower-case `replacements` to the words of `text`, preserving their case."""

    def replace_word(match: re.Match[str]) -> str:
        replacement = replacements.get(match[0].lower())
        if replacement is None:
            return match[0]
        return (
            replacement.upper()
            if match[0].isupper()
            else replacement.title()
            if match[0].istitle()
            else replacement
        )

    return re.sub("[A-Za-z]+", replace_word, text)


def measure_target_sensitivity(
    adapter: ModelAdapter, texts: Sequence[str], baseline_predictions: ScoresAndFlags
) -> dict[str, TargetSwapResult]:
    """Swap the gendered words of `texts`, and compare the predictions.

    Args:
        adapter: The model.
        texts: The raw texts.
        baseline_predictions: The scores and flags of `texts`.

    Returns:
        The result for each direction that changes at least one text.
    """
    results: dict[str, TargetSwapResult] = {}
    for direction, replacements in SWAP_DICTIONARIES.items():
        swapped_texts = {
            row: swap_words(text, replacements)
            for row, text in enumerate(texts)
            if len(text) < MAX_TEXT_LENGTH
        }
        rows = [row for row, replacement in swapped_texts.items() if replacement != texts[row]][
            :MAX_TEXTS
        ]
        if rows:
            scores, flags = adapter.predict([swapped_texts[row] for row in rows])
            results[direction] = {
                "texts": len(rows),
                "score_change": float((scores - baseline_predictions[0][rows]).mean()),
                "flip_rate": float((flags != baseline_predictions[1][rows]).mean()),
            }
    return results
