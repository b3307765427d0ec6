"""Counterfactual logit pairing (Garg et al. 2019), for author cues and harmless mentions.

The target of a real text is never changed, since that could change its label.
"""

from collections.abc import Sequence
from itertools import batched

import numpy as np
from numpy.typing import NDArray

from evenhand.data.mitigation_templates import TemplateSampler
from evenhand.models.backend import tf
from evenhand.models.preprocessing.preprocessor import TextPreprocessor

Ids = NDArray[np.int32]

# In logits. The loss is quadratic within this distance: a constant gradient would oscillate about
# zero, and Adam would respond to that noise by learning the task more slowly.
HUBER_DELTA = 0.14
POOL_SIZE = 3000
# A pair holds only the start of its text. That is cheaper, and a cue affects a short text most.
MIN_PAIR_TOKENS, MAX_PAIR_TOKENS = 6, 36


class CounterfactualGenerator:
    """Makes pairs of token sequences, from templates that `preprocessor` tokenizes once."""

    def __init__(self, preprocessor: TextPreprocessor) -> None:
        def tokenize(texts: Sequence[str]) -> list[Ids]:
            rows = preprocessor.tokenize(tf.constant(texts)).to_list()
            return [np.array(ids, np.int32) for ids in rows]

        sampler = TemplateSampler(seed=0)
        cues = [cue for _ in range(POOL_SIZE) for cue in sampler.sample_author_cues()]
        affixes = tokenize([affix for cue in cues for affix in cue.split("{text}")])
        self._cue_pairs = list(batched(batched(affixes, 2, strict=True), 2, strict=True))
        mentions = [text for _ in range(POOL_SIZE) for text in sampler.sample_harmless_mentions()]
        self._mention_pairs = list(batched(tokenize(mentions), 2, strict=True))

    def make_author_pair(self, example: Ids, rng: np.random.Generator) -> list[Ids]:
        """Return the start of `example`, which has its special tokens, under each gender's cue."""
        words = example[1:-1][: rng.integers(MIN_PAIR_TOKENS, MAX_PAIR_TOKENS + 1)]
        return [
            np.concatenate([example[:1], prefix, words, suffix, example[-1:]])
            for prefix, suffix in self._cue_pairs[rng.integers(POOL_SIZE)]
        ]

    def make_mention_pair(self, example: Ids, rng: np.random.Generator) -> list[Ids]:
        """Return a harmless sentence about each of two groups, with `example`'s special tokens."""
        pair = self._mention_pairs[rng.integers(POOL_SIZE)]
        return [np.concatenate([example[:1], words, example[-1:]]) for words in pair]


def compute_pairing_losses(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    """Return the pseudo-Huber distance of each pair, from two sets of logits [pairs, classes]."""
    difference = first - second
    difference -= tf.reduce_mean(difference, -1, keepdims=True)  # Softmax ignores an offset.
    return tf.sqrt(2 * tf.reduce_sum(tf.square(difference), -1) + HUBER_DELTA**2)
