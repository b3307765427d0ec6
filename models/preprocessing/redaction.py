"""Removal of handles, e-mail addresses and links from the texts that vocabularies are built from.

Exports store their vocabularies as plain text. Texts that are scored are never redacted.
"""

import re

HANDLE_PLACEHOLDER = "@user"

_AT_SIGN = r"(?:[@\uff20\ufe6b]|&#0*64;|&#x0*40;|&commat;|%40)"
# Matched separately, because a link is often appended to the previous word without a space.
_HTTP_LINK_PATTERN = re.compile(r"https?://\S*", re.IGNORECASE)
_HANDLE_PATTERN = re.compile(r"@\w")
_IDENTIFIER_PATTERN = re.compile(
    "|".join(
        (
            _AT_SIGN,
            r"://|\bwww\.",
            r"\w(?:[.\uff0e]|\[\.\])[^\W\d_]{2}",  # A domain name, with any top-level domain.
            r"\d\.\d{1,3}\.\d{1,3}\.\d",  # An IPv4 address.
            r"\bu/\w|\w#\d{4}",  # Reddit and Discord user names.
        )
    ),
    re.IGNORECASE,
)


def redact_identifiers(text: str) -> str:
    """Drop every whitespace-delimited token that contains a handle, an address or a link.

    Whole tokens are dropped, since cleaning would join or split the remainder into new words.

    Args:
        text: The raw text.

    Returns:
        The remaining tokens. A handle becomes `HANDLE_PLACEHOLDER`, so the word that cleaning
        substitutes for handles stays in the vocabulary.
    """
    return re.sub(r"\S+", _redact_token, _HTTP_LINK_PATTERN.sub(" ", text))


def _redact_token(match: re.Match[str]) -> str:
    token = match[0]
    if not _IDENTIFIER_PATTERN.search(token):
        return token
    return HANDLE_PLACEHOLDER if _HANDLE_PATTERN.search(token) else ""
