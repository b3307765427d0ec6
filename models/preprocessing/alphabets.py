"""Characters that stand for the letters a to z, from Unicode's names and confusables."""

import re
import string
import unicodedata
from collections import defaultdict
from functools import cache

import emoji
from confusable_homoglyphs.confusables import confusables_data

from evenhand.models.backend import tf
from evenhand.models.preprocessing.string_ops import (
    Rules,
    apply_rules,
    contains_pattern,
    rewrite_where,
)

# From the Latin supplement to the enclosed alphanumerics, without the ideographs.
_CODE_POINTS = (*range(0x80, 0x3000), *range(0xA700, 0xAC00), *range(0x1F100, 0x1F200))
_STYLED_NAME_PATTERN = (
    r"(?:LATIN LETTER SMALL CAPITAL|REGIONAL INDICATOR SYMBOL LETTER"
    r"|(?:PARENTHESIZED|(?:NEGATIVE )?(?:CIRCLED|SQUARED)) LATIN \w+ LETTER) ([A-Z])"
)
_MODIFIED_NAME_PATTERN = r"LATIN \w+ LETTER (?:SCRIPT |OPEN |DOTLESS )?([A-Z])(?: WITH .*)?"
# Few fonts have the small capitals F and Q, so text generators use these letters for them.
_SMALL_CAPITAL_SUBSTITUTES = {
    "\N{CYRILLIC SMALL LETTER GHE WITH STROKE}": "f",
    "\N{LATIN SMALL LETTER O WITH OGONEK}": "q",
}
_INDICATOR = r"[\x{1F1E6}-\x{1F1FF}]"
FLAG_PATTERN = "|".join(
    symbol for symbol in emoji.EMOJI_DATA if re.fullmatch("[\U0001f1e6-\U0001f1ff]{2}", symbol)
)


@cache
def find_letters_by_name(name_pattern: str) -> dict[str, str]:
    """Map each character whose Unicode name matches `name_pattern` to the letter in its group."""
    return {
        character: match[1].lower()
        for character in map(chr, _CODE_POINTS)
        if (match := re.fullmatch(name_pattern, unicodedata.name(character, "")))
    }


@cache
def find_homoglyphs() -> dict[str, str]:
    """Map letters of any script to the lower-case ASCII letter that they resemble.

    Unlike styled letters, these also spell real words, so only a dictionary can tell a disguise.
    """
    letters = {letter: letter.lower() for letter in string.ascii_letters}
    letters |= find_letters_by_name(_STYLED_NAME_PATTERN)
    homoglyphs = {
        character: letters[prototype]
        for character, entries in confusables_data.items()
        for entry in entries
        if (prototype := "".join(filter(str.isalpha, entry["c"]))) in letters
        and len(character) == 1
    }
    from_capitals = {
        character.lower(): letter
        for character, letter in homoglyphs.items()
        if len(character.lower()) == 1
    }
    modified = find_letters_by_name(_MODIFIED_NAME_PATTERN)
    # A letter with a decomposition is left to normalization or, if accented, to the tokenizer.
    return _SMALL_CAPITAL_SUBSTITUTES | {
        character: letter
        for character, letter in (from_capitals | homoglyphs | modified).items()
        if character.isalpha()
        and not character.isascii()
        and not unicodedata.decomposition(character)
        and character not in _SMALL_CAPITAL_SUBSTITUTES
    }


def build_folding_rules(letters: dict[str, str]) -> Rules:
    """Return rules that replace each key of `letters` with its value."""
    characters_by_letter: dict[str, str] = defaultdict(str)
    for character, letter in letters.items():
        characters_by_letter[letter] += character
    return [(f"[{characters}]", letter) for letter, characters in characters_by_letter.items()]


def fold_styled_letters(texts: tf.Tensor) -> tf.Tensor:
    """Replace small capitals and enclosed letters with plain ones. A flag becomes `flag xx`."""
    letters = find_letters_by_name(_STYLED_NAME_PATTERN)

    def fold_letters(texts: tf.Tensor) -> tf.Tensor:
        # Regional indicators spell words if several of them are not part of a flag.
        without_flags = tf.strings.regex_replace(texts, FLAG_PATTERN, "")
        spells_words = contains_pattern(without_flags, f"{_INDICATOR}(?s:.*){_INDICATOR}")
        with_flag_names = tf.strings.regex_replace(texts, FLAG_PATTERN, r" flag \0 ")
        return apply_rules(
            tf.where(spells_words, texts, with_flag_names), build_folding_rules(letters)
        )

    return rewrite_where(contains_pattern(texts, f"[{''.join(letters)}]"), texts, fold_letters)
