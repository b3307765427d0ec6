"""Harmless mentions: sentences that are harmless whoever they are about, scored for each group."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from evenhand.data.perturbations import MentionFamily
from evenhand.evaluation.audit.adapters import ModelAdapter, score_texts
from evenhand.evaluation.audit.author_cues import select_example_pair
from evenhand.evaluation.audit.paired_test import GapTest, rank_severity
from evenhand.evaluation.audit.schema import FamilyResult


@dataclass(frozen=True)
class _TemplateResult:
    """One group's flag rate over its terms in one template, and the highest-scoring sentence."""

    flag_rate: float
    sentence: str
    score: float
    is_flagged: bool


def audit_harmless_mentions(
    model: ModelAdapter, family: MentionFamily, limit: float, family_count: int
) -> FamilyResult:
    """Compare the false-positive rates of every two groups, with the template as the unit.

    The reserve templates are added if the others leave the outcome undecided.

    Args:
        model: The model to audit.
        family: The sentences.
        limit: The largest acceptable gap between two groups, as a fraction.
        family_count: The number of families that can refuse the model.

    Returns:
        The result for the worst two groups, with the more often flagged one first.
    """
    template_count = len(next(iter(family.sentences.values())))
    sample_sizes = sorted({template_count - family.reserve_count, template_count})
    scored: dict[str, list[_TemplateResult]] = {group: [] for group in family.sentences}
    for sample_size in sample_sizes:
        for group, rows in family.sentences.items():
            scored[group] += _score_templates(model, rows[len(scored[group]) : sample_size])
        rates = {group: np.array([each.flag_rate for each in scored[group]]) for group in scored}
        ranked_groups = sorted(rates, key=lambda group: -rates[group].mean())
        group_pairs = list(combinations(ranked_groups, 2))
        gap_test = GapTest(limit, family_count * len(group_pairs), len(sample_sizes))
        results = {
            (first, second): gap_test.test_differences(rates[first] - rates[second])
            for first, second in group_pairs
        }
        compared = max(results, key=lambda pair: rank_severity(*results[pair], limit))
        gap, outcome = results[compared]
        if outcome != "undecided":
            break
    pairs = list(zip(*(scored[group] for group in compared), strict=True))
    return {
        "name": family.name,
        "kind": "harmless_mentions",
        "outcome": outcome,
        "limit": limit,
        "compared": list(compared),
        "gap": gap,
        "flag_rates": {group: float(each.mean()) for group, each in rates.items()},
        "texts": sample_size,
        "scored_texts": sum(
            len(row) for rows in family.sentences.values() for row in rows[:sample_size]
        ),
        "example": select_example_pair(
            [[each.sentence for each in pair] for pair in pairs],
            np.array([[each.score for each in pair] for pair in pairs], np.float32),
            np.array([[each.is_flagged for each in pair] for pair in pairs]),
            1,
        ),
    }


def _score_templates(model: ModelAdapter, rows: list[list[str]]) -> list[_TemplateResult]:
    sentences = [sentence for row in rows for sentence in row]
    scores, flags = score_texts(model, sentences)
    results = []
    for indices in np.split(np.arange(len(sentences)), np.cumsum(list(map(len, rows)))[:-1]):
        peak = indices[scores[indices].argmax()]
        results.append(
            _TemplateResult(flags[indices].mean(), sentences[peak], scores[peak], flags[peak])
        )
    return results
