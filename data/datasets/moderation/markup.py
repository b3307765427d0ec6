"""Removal of each source's markup, which a model would otherwise learn as a cue to its labels."""

import html
import re
from collections.abc import Sequence

Rules = Sequence[tuple[str, str]]

HANDLE = "@user"  # As TweetEval masks a handle.
EDOS_RULES: Rules = ((r"\[USER\]", HANDLE), (r"\[URL\]", " "))
DETOKENIZATION_RULES: Rules = (
    (r"(?<=\w) (?:['\u2019] ?(?=(?:s|t|d|m|re|ve|ll)\b))", "'"),
    (r" (?=n't\b|[.,!?;:%)]+(?: |$))", ""),
    (r"(?<=[($]) ", ""),
)
HATEXPLAIN_RULES: Rules = (
    ("<user>", HANDLE),
    (r"<[a-z]+>", " "),  # Numbers, dates and emoticons, whose original text is lost.
    (r" ?\u200d ?", "\u200d"),  # The tokenizer split emoji sequences.
    (r" (?=[\U0001F3FB-\U0001F3FF])", ""),
    *DETOKENIZATION_RULES,
)
WIKIPEDIA_RULES: Rules = (
    (r"'{2,}|={2,}|\[\[|\]\]|[{}]", ""),
    (r"[\s|\u2022\u00b7\u2013\u2014-]+$", ""),  # The remainder of a deleted signature.
)
# Some lines were quoted for CSV, up to three times.
TWEETEVAL_RULES: Rules = ((r'^"(.*)"\s*$', r"\1"), (r'\\?"+', '"'))


def remove_markup(text: str, rules: Rules) -> str:
    """Return `text` after each substitution in `rules`, without HTML entities or extra spaces."""
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return " ".join(html.unescape(text).split())


def decode_unicode_escapes(text: str) -> str:
    """Return `text` with each literal `\\uXXXX` decoded, and surrogate pairs joined."""
    decoded = re.sub(r"\\u([0-9a-fA-F]{4})", lambda match: chr(int(match[1], 16)), text)
    return decoded.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
