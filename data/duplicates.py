"""The key under which two texts count as duplicates, in splits, leak checks and intervals."""

import html
import re
import string
import unicodedata
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

# Links and handles, with the placeholders that data sets use for them, and the retweet prefix.
_MASKED_PATTERN = re.compile(
    r"(?:https?://|\bwww\.)[!-~]+|\[(?:url|user)\]|<(?:url|user)>|(?-i:\bURL\b)"
    r"|(?:\brt\s+)?(?<![a-z0-9_])@\w+:?",
    re.IGNORECASE,
)
_PUNCTUATION_PATTERN = re.compile(f"[{re.escape(string.punctuation)}\u2018\u2019\u201c\u201d]")


def compute_duplicate_key(text: str) -> str:
    """Normalize a text so that its duplicates compare equal.

    Args:
        text: The raw text.

    Returns:
        The text without links, handles, punctuation, letter case and repeated whitespace.
        Punctuation is retained if nothing else remains, as in an emoticon.
    """
    normalized = unicodedata.normalize("NFKC", html.unescape(text))
    masked = _MASKED_PATTERN.sub(" ", normalized).casefold()
    return " ".join(_PUNCTUATION_PATTERN.sub(" ", masked).split() or masked.split())


def compute_cluster_ids(texts: Iterable[str]) -> NDArray[np.int64]:
    """Number the distinct duplicate keys in order of first occurrence.

    Args:
        texts: The raw texts.

    Returns:
        One id for each text. Duplicates share an id, and are resampled as one unit.
    """
    cluster_ids: dict[str, int] = {}
    keys = map(compute_duplicate_key, texts)
    return np.array([cluster_ids.setdefault(key, len(cluster_ids)) for key in keys], np.int64)
