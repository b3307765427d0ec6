"""Normalizing obfuscated words (`h4te`, `st*pid`, `duuumb`, `htae`, `h a t e`) as graph ops.

A word is replaced only if its normalized form is a known word, so `mp3` and `covid19` are kept.
"""

import re
import string
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from evenhand.models.backend import tf
from evenhand.models.preprocessing.alphabets import build_folding_rules, find_homoglyphs
from evenhand.models.preprocessing.redaction import redact_identifiers
from evenhand.models.preprocessing.string_ops import (
    apply_rules,
    build_string_table,
    contains_pattern,
    fill_empty,
    join_pieces,
    rewrite_matches,
    rewrite_where,
    split_at_matches,
)

# "1" stands for both i and l, so a skeleton doesn't distinguish them.
SYMBOL_LETTERS = dict(zip("4@31!l05$7", "aaeiiiosst", strict=True))
_SYMBOL = r"[\pL\d@$]"
WORD_PATTERN = rf"[A-Za-z]+_[A-Za-z]+_[A-Za-z]+|{_SYMBOL}(?:[\pL\d@$!*]*{_SYMBOL})?"
_SUBSTITUTES = "".join(SYMBOL_LETTERS).replace("l", "")
_ELONGATED_PATTERN = "|".join(letter * 3 for letter in string.ascii_lowercase)
OBFUSCATED_PATTERN = rf"[{_SUBSTITUTES}*_]|[^[:ascii:]]|(?i:{_ELONGATED_PATTERN})"
# Amounts, ordinals, decades, model numbers and Roman numerals: 1st, 80s, 10pm, 5k, A55, VIII.
NUMBER_PATTERN = r"(?i:\$?\d+(st|nd|rd|th|s|am|pm|[a-z])?|\w{1,2}|[ivx]+)|[A-Z]\d+"
# A disguise has a Latin letter, or one from a script that text generators use as a font.
LATIN_PATTERN = r"[\p{Latin}\p{Cherokee}\p{Canadian_Aboriginal}\p{Lisu}]"
# Markdown's emphasis marks in pairs, among at least four letters: `wo*m*en`, but not `a*b*c`.
EMPHASIS_PATTERN = r"\pL+(?:\*\pL*\*\pL*|_\pL+_\pL*)+"
MIN_EMPHASIZED_LENGTH = 4
MIN_WORD_COUNT = 3
# Only this many of the known words get variants with an asterisk, a transposition or separators.
MAX_VARIANT_WORDS = 5000
# Rare four-letter words are often one swap from a known word, so fewer of those are transposed.
MAX_SHORT_TRANSPOSED_WORDS, SHORT_WORD_LENGTH = 150, 4
SEPARATORS = (" \n", ".", "_", "-")
# One separator per word, so that `y.o.u.r f.a.u.l.t` is two words.
SEPARATED_PATTERN = "|".join(
    rf"\b(?:[a-zA-Z][{separator}]){{3,}}[a-zA-Z]\b" for separator in SEPARATORS
)


def collect_known_words(texts: Iterable[str], vocabulary: Sequence[str]) -> list[str]:
    """Build the deobfuscator's dictionary.

    Args:
        texts: The training texts. Occurrences in handles, addresses and links are not counted.
        vocabulary: The tokenizer's vocabulary.

    Returns:
        The frequent words of `texts` by descending count, then the whole words of `vocabulary`.
    """
    counts = Counter(
        word.lower()
        for text in texts
        for word in re.findall("[A-Za-z]{3,20}", redact_identifiers(text))
        if not re.search("[a-z][A-Z]", word)  # Camel case is several words.
    )
    frequent_words = [word for word, count in counts.most_common(20_000) if count >= MIN_WORD_COUNT]
    # A byte-pair vocabulary marks the start of a word, where WordPiece marks the rest.
    start = "\u0120" if "\u0120" in vocabulary else ""
    whole_words = (
        word[len(start) :] for word in vocabulary if re.fullmatch(start + "[a-z]{3,}", word)
    )
    return [
        word
        for word in dict.fromkeys([*frequent_words, *whole_words])
        if not re.search(_ELONGATED_PATTERN, word)
    ]


def compute_skeletons(words: tf.Tensor) -> tf.Tensor:
    """Replace each homoglyph in `words` with the letter that it resembles."""
    # Before lower-casing, because a capital can resemble another letter than its small form does.
    words = rewrite_where(
        contains_pattern(words, "[^[:ascii:]]"),
        words,
        lambda words: apply_rules(words, build_folding_rules(find_homoglyphs())),
    )
    return apply_rules(tf.strings.lower(words), build_folding_rules(SYMBOL_LETTERS))


def collapse_repeats(words: tf.Tensor) -> tf.Tensor:
    """Replace each run of one letter in `words` with a single letter."""
    for letter in string.ascii_lowercase:  # RE2 has no back-references.
        words = tf.strings.regex_replace(words, f"{letter}{{2,}}", letter)
    return words


class Deobfuscator(tf.Module):
    """Replaces obfuscated spellings of `words`, which are ordered by descending frequency."""

    def __init__(self, words: Sequence[str]) -> None:
        super().__init__()
        spellings, replacements = zip(
            *zip(words, words, strict=True), *_list_masked_variants(words), strict=True
        )
        skeletons = compute_skeletons(tf.constant(spellings))
        self.skeleton_table = _build_table(skeletons, replacements)
        self.collapsed_table = _build_table(collapse_repeats(skeletons), replacements)
        self.separated_table = build_string_table(dict(_generate_separated_variants(words)))
        # Reversed, so that the most frequent word takes a shared variant.
        self.transposed_table = build_string_table(
            dict(reversed(list(_generate_transposed_variants(words))))
        )

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        texts = rewrite_matches(texts, SEPARATED_PATTERN, self._join_letters)
        pieces = split_at_matches(texts, WORD_PATTERN)
        # Case-sensitive: an unknown word with a capital is more likely a name than a misspelling.
        tokens = fill_empty(self.transposed_table.lookup(pieces.values), pieces.values)

        is_ascii = tf.strings.regex_full_match(tokens, "[[:ascii:]]*")
        is_latin = contains_pattern(tokens, LATIN_PATTERN)
        is_other_script = ~is_latin & contains_pattern(tokens, r"\pL")
        latin_majority = tf.math.unsorted_segment_sum(
            tf.cast(is_latin, tf.int32) - tf.cast(is_other_script, tf.int32),
            pieces.value_rowids(),
            pieces.nrows(),
        )
        # In a text in another script, the stray letter of a mixed word is the Latin one.
        is_candidate = (
            is_latin
            & (is_ascii | tf.gather(latin_majority > 0, pieces.value_rowids()))
            & contains_pattern(tokens, OBFUSCATED_PATTERN)
            & ~tf.strings.regex_full_match(tokens, NUMBER_PATTERN)
        )
        tokens = rewrite_where(is_candidate, tokens, self._look_up_words)
        return join_pieces(pieces.with_values(tokens))

    def _join_letters(self, runs: tf.Tensor) -> tf.Tensor:
        keys = tf.strings.regex_replace(tf.strings.lower(runs), "[^a-z]", " ")
        return fill_empty(self.separated_table.lookup(keys), runs)

    def _look_up_words(self, words: tf.Tensor) -> tf.Tensor:
        unmarked = tf.strings.regex_replace(words, "[*_]", "")
        is_emphasized = tf.strings.regex_full_match(words, EMPHASIS_PATTERN) & (
            tf.strings.length(unmarked) >= MIN_EMPHASIZED_LENGTH
        )
        skeletons = compute_skeletons(tf.where(is_emphasized, unmarked, words))
        replacements = tf.where(
            contains_pattern(words, f"(?i){_ELONGATED_PATTERN}"),
            self.collapsed_table.lookup(collapse_repeats(skeletons)),
            self.skeleton_table.lookup(skeletons),
        )
        return fill_empty(replacements, words)


def _list_masked_variants(words: Sequence[str]) -> list[tuple[str, str]]:
    """Return variants with their words. Stop words are last: `wh*re` doesn't censor `where`."""
    # Imported here, because scikit-learn is slow to import and scoring builds no tables.
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return [
        (f"{word[: vowel.start()]}*{word[vowel.end() :]}", word)
        for word in sorted(words[:MAX_VARIANT_WORDS], key=ENGLISH_STOP_WORDS.__contains__)
        for vowel in re.finditer("(?<=.)[aeiou](?=.)", word)
    ]


def _generate_separated_variants(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield variants with their words. A one-letter word can precede the variant: `I h a t e`."""
    for prefix in ("", "i ", "a "):
        yield from ((prefix + " ".join(word), prefix + word) for word in words[:MAX_VARIANT_WORDS])


def _generate_transposed_variants(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield variants with their words. Keeping the outer letters avoids most real words."""
    known = set(words)
    for rank, word in enumerate(words[:MAX_VARIANT_WORDS]):
        if len(word) <= SHORT_WORD_LENGTH and rank >= MAX_SHORT_TRANSPOSED_WORDS:
            continue
        for index in range(1, len(word) - 2):
            transposed = word[:index] + word[index + 1] + word[index] + word[index + 2 :]
            if transposed not in known:
                yield transposed, word


def _build_table(keys: tf.Tensor, words: Sequence[str]) -> tf.lookup.StaticHashTable:
    """Map `keys` to `words`. For a duplicate key, the first word is used."""
    return build_string_table(dict(zip(keys.numpy()[::-1], words[::-1], strict=True)))
