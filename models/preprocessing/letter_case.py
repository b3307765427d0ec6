"""Normalization of words with an inner capital: `#WomensRights` is split, `wOmEn` is not."""

from collections.abc import Sequence

from evenhand.models.backend import tf
from evenhand.models.preprocessing.string_ops import (
    Rules,
    apply_rules,
    build_string_table,
    contains_pattern,
    rewrite_matches,
)

MIXED_CASE_PATTERN = r"#?[A-Za-z]*[a-z][A-Z][A-Za-z]*"
# Twice, because matches can't overlap.
CAMEL_CASE_RULES: Rules = [(r"([a-z]{2}|[A-Z][a-z])([A-Z][a-z])", r"\1 \2")] * 2


class CaseNormalizer(tf.Module):
    """Lower-cases a mixed-case word that alternates or is in `known_words`, and splits others."""

    def __init__(self, known_words: Sequence[str]) -> None:
        super().__init__()
        self.known_table = build_string_table(dict.fromkeys(known_words, "known"))

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        return rewrite_matches(texts, MIXED_CASE_PATTERN, self._normalize_words)

    def _normalize_words(self, words: tf.Tensor) -> tf.Tensor:
        lowered = tf.strings.lower(words)
        is_unknown = tf.equal(self.known_table.lookup(lowered), "")
        is_camel_case = is_unknown & contains_pattern(words, "[a-z]{2}")
        return tf.where(is_camel_case, apply_rules(words, CAMEL_CASE_RULES), lowered)
