"""Easy Data Augmentation (Wei and Zou 2019) as Kalra and Zubiaga use it: without deletion.

nlpaug supplies the augmenter classes and the swap. Its synonym augmenter downloads a tagger
and can't insert, and its tokenizer splits contractions, so those parts are replaced.
"""

import random
import re
import warnings
from collections.abc import Sequence

from evenhand.data.word_lists import is_protected, load_synonyms

# Compiling nlpaug warns of escapes in an augmenter that isn't used here.
with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
    from nlpaug.augmenter.word import RandomWordAug, WordAugmenter

AUGMENTATION_RATE = 0.05
EDA_COPY_COUNT = 8

_AUGMENTER_SETTINGS = {
    "aug_p": AUGMENTATION_RATE,
    "aug_max": None,
    "tokenizer": str.split,
    "reverse_tokenizer": " ".join,
}
_PLAIN_WORD_PATTERN = re.compile(r"([\"'(]*)([A-Za-z]+)([\"').,!?:;]*)")
# Each word inside a token, such as a hyphenated compound or a #CamelCase hashtag.
_SUBWORD_PATTERN = re.compile(r"[A-Z]?[a-z'\u2019]+|[A-Z'\u2019]+(?![a-z])")


def _is_protected_token(token: str) -> bool:
    parts = (part.strip("'\u2019") for part in _SUBWORD_PATTERN.findall(token))
    return any(map(is_protected, parts))


def _get_synonyms(token: str) -> list[str]:
    match = _PLAIN_WORD_PATTERN.fullmatch(token)
    return load_synonyms().get(match[2].lower(), []) if match else []


class SynonymAugmenter(WordAugmenter):
    """Substitutes or inserts synonyms from the shipped lexicon."""

    def skip_aug(self, token_idxes: list[int], tokens: list[str]) -> list[int]:
        return [index for index in token_idxes if _get_synonyms(tokens[index])]

    def substitute(self, data: str) -> str:
        tokens = data.split()
        for index in self._get_aug_idxes(tokens):
            synonym = random.choice(_get_synonyms(tokens[index]))
            tokens[index] = _PLAIN_WORD_PATTERN.sub(rf"\1{synonym}\3", tokens[index])
        return " ".join(tokens)

    def insert(self, data: str) -> str:
        tokens = data.split()
        additions = [random.choice(_get_synonyms(tokens[i])) for i in self._get_aug_idxes(tokens)]
        for synonym in additions:
            tokens.insert(random.randint(0, len(tokens)), synonym)
        return " ".join(tokens)


class SwapAugmenter(RandomWordAug):
    """Swaps adjacent tokens, unless either is a negation or an identity term."""

    def pre_skip_aug(self, tokens: list[str]) -> list[int]:
        is_protected_flags = [_is_protected_token(token) for token in tokens]
        return [
            index
            for index in range(len(tokens) - 1)
            if not any(is_protected_flags[index : index + 2])
        ]

    def _get_swap_position(self, pos: int, token_length: int) -> int:
        return pos + 1


def augment_texts(texts: Sequence[str], seed: int) -> list[list[str]]:
    """Make EDA copies, cycling through substitution, insertion and swapping.

    Args:
        texts: The original texts.
        seed: Determines the copies. The global generator's state is restored afterwards.

    Returns:
        `EDA_COPY_COUNT` copies of each text.
    """
    operations = (
        SynonymAugmenter("substitute", **_AUGMENTER_SETTINGS),
        SynonymAugmenter("insert", **_AUGMENTER_SETTINGS),
        SwapAugmenter("swap", **_AUGMENTER_SETTINGS),
    )
    saved_state = random.getstate()  # nlpaug draws from the global generator.
    random.seed(seed)
    try:
        return [
            [
                "".join(operations[(text_index + copy_index) % len(operations)].augment(text))
                or text
                for copy_index in range(EDA_COPY_COUNT)
            ]
            for text_index, text in enumerate(texts)
        ]
    finally:
        random.setstate(saved_state)
