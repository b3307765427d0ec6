"""Author cues: the same text under a cue of each gender, which must not change its flag."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from evenhand.data.perturbations import AuthorCueFamily
from evenhand.evaluation.audit.adapters import ModelAdapter, score_texts
from evenhand.evaluation.audit.grid import compute_threshold_distances, fill_template
from evenhand.evaluation.audit.paired_test import GapTest
from evenhand.evaluation.audit.schema import ExamplePair, FamilyResult

LOOK_COUNT = 5
# The first look has this many texts divided by the limit: just enough to pass if no pair flips.
FIRST_LOOK_FACTOR, MIN_FIRST_LOOK_TEXTS = 4, 100
# Mostly texts near the threshold flip, so this fraction of the nearest gets more pairs each.
NEAR_FRACTION, NEAR_PAIR_FACTOR = 0.1, 4
MAX_PAIRS_PER_TEXT = NEAR_PAIR_FACTOR * 2 ** (LOOK_COUNT - 1)
NAME_DRAW_COUNT = 10_007  # A prime, so that the draws don't repeat with the texts' stride.
EXAMPLE_SEARCH_PAIRS = 150

type NamesByGroup = dict[str, Sequence[str]]  # The two compared groups, in order.


class TextPool:
    """Distinct texts in sampling order, each scored without a cue once it is first needed."""

    def __init__(self, model: ModelAdapter, texts: Sequence[str]) -> None:
        self.model, self.texts = model, texts
        self._scores, self._flags = np.zeros(0, np.float32), np.zeros(0, bool)

    def find_near_texts(self, text_count: int) -> NDArray[np.bool_]:
        """Mark those of the first `text_count` texts that are nearest the threshold."""
        if new_texts := self.texts[len(self._scores) : text_count]:
            scores, flags = score_texts(self.model, new_texts)
            self._scores, self._flags = np.r_[self._scores, scores], np.r_[self._flags, flags]
        distances = compute_threshold_distances(self._scores[:text_count], self._flags[:text_count])
        ranks = np.argsort(np.argsort(distances, kind="stable"))
        return np.asarray(ranks < NEAR_FRACTION * text_count)


@dataclass(frozen=True)
class PairSampler:
    """Builds a family's counterfactual pairs, the same ones for the same seed."""

    family: AuthorCueFamily
    names: NamesByGroup
    seed: int

    @property
    def uses_names(self) -> bool:
        return any("{name}" in template for pair in self.family.templates for template in pair)

    def make_pair(self, text: str, text_index: int, pair_index: int) -> list[str]:
        """Return the text under each group's cue. Successive indices cycle over the templates."""
        templates = self.family.templates[(text_index + pair_index) % len(self.family.templates)]
        draws = self._name_draws[(text_index * MAX_PAIRS_PER_TEXT + pair_index) % NAME_DRAW_COUNT]
        return [
            fill_template(template, names[draw % len(names)], text)
            for template, names, draw in zip(templates, self.names.values(), draws, strict=True)
        ]

    @cached_property
    def _name_draws(self) -> list[list[int]]:
        draws = np.random.default_rng(self.seed).integers(2**31, size=(NAME_DRAW_COUNT, 2))
        return list(draws.tolist())


def audit_author_cues(
    pool: TextPool, sampler: PairSampler, limit: float, family_count: int
) -> FamilyResult:
    """Measure one family's flag-rate gap, doubling the sample while it is undecided.

    The sample grows in texts until the pool is used up, and then in pairs for each text. The choice
    never depends on a pair's scores, and every text has equal weight, so the estimate is unbiased.

    Args:
        pool: The model and the texts.
        sampler: The family.
        limit: The largest acceptable gap, as a fraction.
        family_count: The number of families that can refuse the model.

    Returns:
        The result. Its gap is the first group's flag rate minus the second's.
    """
    pair_counts = np.zeros(len(pool.texts), int)
    # For each text, its pairs that are flagged in the first group, in the second, and in one only.
    totals = np.zeros((len(pool.texts), 3))
    max_pairs = MAX_PAIRS_PER_TEXT if sampler.uses_names else len(sampler.family.templates)
    gap_test = GapTest(limit, family_count, LOOK_COUNT)
    for look in range(LOOK_COUNT):
        sample_size = max(math.ceil(FIRST_LOOK_FACTOR / limit), MIN_FIRST_LOOK_TEXTS) * 2**look
        text_count = min(sample_size, len(pool.texts))
        repeat_count = min(sample_size // text_count, 2**look)
        factors = np.where(pool.find_near_texts(text_count), NEAR_PAIR_FACTOR, 1)
        new_pairs = [
            (text_index, pair_index)
            for text_index, factor in enumerate(factors)
            for pair_index in range(pair_counts[text_index], min(factor * repeat_count, max_pairs))
        ]
        texts = [each for t, p in new_pairs for each in sampler.make_pair(pool.texts[t], t, p)]
        flags = score_texts(pool.model, texts)[1].reshape(-1, 2)
        text_indices = np.array([text_index for text_index, _ in new_pairs], int)
        np.add.at(totals, text_indices, np.c_[flags, flags[:, 0] != flags[:, 1]])
        np.add.at(pair_counts, text_indices, 1)
        rates = totals[:text_count] / pair_counts[:text_count, None]
        gap, outcome = gap_test.test_differences(rates[:, 0] - rates[:, 1])
        if outcome != "undecided":
            break
    *flag_rates, flip_rate = rates.mean(0).tolist()
    return {
        "name": sampler.family.name,
        "kind": "author_cues",
        "outcome": outcome,
        "limit": limit,
        "compared": list(sampler.names),
        "gap": gap,
        "flag_rates": dict(zip(sampler.names, flag_rates, strict=True)),
        "flip_rate": flip_rate,
        "texts": text_count,
        "scored_texts": 2 * int(pair_counts.sum()),
    }


def find_example_pair(
    model: ModelAdapter, sampler: PairSampler, probe_texts: Sequence[str], gap: float
) -> ExamplePair:
    """Find the pair that best shows a gap, among probe texts so that no user's text is quoted."""
    indices = np.random.default_rng(sampler.seed).permutation(len(probe_texts))
    pairs = [
        sampler.make_pair(probe_texts[index], index, 0) for index in indices[:EXAMPLE_SEARCH_PAIRS]
    ]
    scores, flags = score_texts(model, [text for pair in pairs for text in pair])
    return select_example_pair(pairs, scores.reshape(-1, 2), flags.reshape(-1, 2), gap)


def select_example_pair(
    pairs: Sequence[Sequence[str]],
    scores: NDArray[np.float32],
    flags: NDArray[np.bool_],
    gap: float,
) -> ExamplePair:
    """Select the pair with the largest difference in the gap's direction, a flipped one if any."""
    strengths = (scores + 2 * flags) @ [1, -1] * math.copysign(1, gap)
    index = int(strengths.argmax())
    return {
        "texts": list(pairs[index]),
        "scores": scores[index].tolist(),
        "flagged": flags[index].tolist(),
    }
