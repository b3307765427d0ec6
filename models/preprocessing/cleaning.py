"""Text cleaning as TensorFlow ops, so that training and the exported model share one copy."""

from collections.abc import Sequence

from evenhand.models.backend import tf, tf_text
from evenhand.models.config import CleaningStyle
from evenhand.models.preprocessing.alphabets import fold_styled_letters
from evenhand.models.preprocessing.emoji_names import GENDERED_EMOJI_RULES, EmojiReplacer
from evenhand.models.preprocessing.letter_case import CaseNormalizer
from evenhand.models.preprocessing.markup import MarkupStripper
from evenhand.models.preprocessing.string_ops import (
    Rules,
    apply_rules,
    contains_pattern,
    rewrite_matches,
    rewrite_where,
)

# No word boundary before the scheme: a link is often appended to the previous word.
URL_PATTERN = r"(?i)(https?://|\bwww\.)[!-~]+"
WHITESPACE_PATTERN = r"[\s\p{Z}]+"
LINE_RULES: Rules = ((r"[\t\f\r\p{Z}]+", " "), (r" ?\n[\n ]*", "\n"))

# Section III of Kalra and Zubiaga (2021). Links and handles are matched before punctuation.
EXIST_PAPER_RULES: Rules = (
    (URL_PATTERN, " "),
    (r"@\w+", " username "),
    (r"[-#\x{2010}\x{2011}]", " "),
    (r"\x{2019}", "'"),
    (r"[^\P{P}']|[$+<=>^`|~]", ""),
)

# Unicode normalization takes quadratic time in the length of a run of combining marks.
LONG_MARK_RUN_RULE = (r"(\pM{4})\pM+", r"\1")
NON_ASCII_RULES: Rules = (
    *GENDERED_EMOJI_RULES,
    # Invisible marks, skin tones, and the strokes and accents that form no composed letter.
    (r"[\p{Cf}\p{Me}\x{300}-\x{36F}\x{FE00}-\x{FE0F}\x{1F3FB}-\x{1F3FF}]", ""),
    (r"[\x{115F}\x{1160}\x{2800}]", " "),  # Blank, but not classed as spaces.
    (r"[\x{201C}\x{201D}]", '"'),
    (r"[\x{2018}\x{2019}]", "'"),
)
SOCIAL_RULES: Rules = (
    (r"(\B@\w+\s*|\[USER\]\s*)+", " user "),
    (r"\.{2,}", "\u2026"),
    (r"!{2,}", "!!"),
    (r"\?{2,}", "??"),
    (r"[A-Za-z]{90}", r"\0 "),  # WordPiece reads a word of over 100 bytes as [UNK].
)
SPACED_LETTERS_PATTERN = r"\b(?:[A-Za-z] +){7,}[A-Za-z]\b"


class TextCleaner(tf.Module):
    """Applies a cleaning style to raw strings, which may be invalid UTF-8.

    Args:
        style: The cleaning style.
        known_words: Lower-case words that the `social` style never splits as camel case.
    """

    def __init__(self, style: CleaningStyle, known_words: Sequence[str] = ()) -> None:
        super().__init__()
        self.style = style
        if style == "social":
            self.markup_stripper = MarkupStripper()
            self.emoji_replacer = EmojiReplacer()
            self.case_normalizer = CaseNormalizer(known_words)

    def __call__(self, texts: tf.Tensor, keep_line_breaks: bool = False) -> tf.Tensor:
        """Clean `texts`. A run of whitespace becomes one space or, if kept, one line break."""
        texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8", errors="ignore")
        # tensorflow-text's splitter stops at a NUL, which would hide the rest of the text.
        texts = tf.strings.regex_replace(texts, r"\x00", "")
        if self.style == "exist-paper":
            texts = tf.strings.lower(apply_rules(texts, EXIST_PAPER_RULES), encoding="utf-8")
        elif self.style == "social":
            texts = self._clean_social(texts)
        rules = LINE_RULES if keep_line_breaks else [(WHITESPACE_PATTERN, " ")]
        return tf.strings.strip(apply_rules(texts, rules))

    def _clean_social(self, texts: tf.Tensor) -> tf.Tensor:
        # Before normalization, which would turn displayed full-width brackets into markup.
        texts = self.markup_stripper(texts)
        texts = rewrite_where(contains_pattern(texts, "[^[:ascii:]]"), texts, _normalize_unicode)
        texts = rewrite_matches(texts, SPACED_LETTERS_PATTERN, _join_spaced_letters)
        return self.emoji_replacer(self.case_normalizer(apply_rules(texts, SOCIAL_RULES)))


def _normalize_unicode(texts: tf.Tensor) -> tf.Tensor:
    texts = fold_styled_letters(tf.strings.regex_replace(texts, *LONG_MARK_RUN_RULE))
    return apply_rules(tf_text.normalize_utf8(texts, "NFKC"), NON_ASCII_RULES)


def _join_spaced_letters(runs: tf.Tensor) -> tf.Tensor:
    """Join the letters of `runs` in which wider gaps mark the words: `y o u  t w o`."""
    joined = tf.strings.regex_replace(runs, r"(\S) ", r"\1")
    return tf.where(contains_pattern(runs, "  "), joined, runs)
