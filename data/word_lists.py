"""The word lists that ship in `lexicon/`."""

from functools import cache
from pathlib import Path

from evenhand.data.assets import read_asset_rows
from evenhand.utils.resources import get_resource_path

LEXICON_DIRECTORY = get_resource_path("data/lexicon")
PROTECTED_FILE = LEXICON_DIRECTORY / "protected.txt"
SYNONYMS_FILE = LEXICON_DIRECTORY / "synonyms.tsv"


def _read_word_rows(path: Path) -> list[list[str]]:
    return [" ".join(row).split() for row in read_asset_rows(path)]


@cache
def _load_protected_words() -> frozenset[str]:
    words = [word for row in _read_word_rows(PROTECTED_FILE) for word in row]
    return frozenset(word + suffix for word in words for suffix in ("", "s", "es", "'s", "s'"))


def is_protected(word: str) -> bool:
    """Return whether `word` is a negation or an identity term."""
    word = word.lower().replace("\u2019", "'")
    protected = _load_protected_words()
    return word in protected or word.endswith("n't") or word.partition("'")[0] in protected


@cache
def load_synonyms() -> dict[str, list[str]]:
    """Return each word's synonyms."""
    return {word: synonyms for word, *synonyms in _read_word_rows(SYNONYMS_FILE)}
