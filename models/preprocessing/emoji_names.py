"""Replacement of emoji with their names, because BERT's vocabulary maps all of them to [UNK]."""

import emoji

from evenhand.models.backend import tf
from evenhand.models.preprocessing.string_ops import (
    Rules,
    build_string_table,
    contains_pattern,
    fill_empty,
    join_pieces,
    rewrite_where,
    shift_left,
    shift_right,
    split_at_matches,
)

# Emoji that differ only in gender read alike. The first rule needs the zero-width joiner.
GENDERED_EMOJI_RULES: Rules = (
    (r"\x{200D}[\x{2640}\x{2642}]", ""),
    (r"[\x{2640}\x{2642}]", " gender sign "),
    (r"[\x{1F468}\x{1F469}]", "\N{ADULT}"),
    (r"[\x{1F466}\x{1F467}]", "\N{CHILD}"),
    (r"[\x{1F474}\x{1F475}]", "\N{OLDER ADULT}"),
    (r"[\x{1F478}\x{1F934}]", "\N{PERSON WITH CROWN}"),
    (r"[\x{1F930}\x{1FAC3}]", "\N{PREGNANT PERSON}"),
    (r"[\x{1F385}\x{1F936}]", "\N{ADULT}\N{CHRISTMAS TREE}"),
    (r"[\x{1F483}\x{1F57A}]", " person dancing "),
    (r"[\x{1F46B}-\x{1F46D}]", " people holding hands "),
    (r"[\x{1F6B9}\x{1F6BA}]", "\N{RESTROOM}"),
)

EMOJI_NAMES = {
    symbol: f" {entry['en'].strip(':').replace('_', ' ')} "
    for symbol, entry in emoji.EMOJI_DATA.items()
    if len(symbol) == 1
}
EMOJI_PATTERN = f"[{''.join(EMOJI_NAMES)}]"
SINGLE_WORD_PATTERN = r" *\S*[\pL\d]\S* *"


class EmojiReplacer(tf.Module):
    """Names each emoji. A run of one emoji is named once, and so is one that separates words."""

    def __init__(self) -> None:
        super().__init__()
        self.table = build_string_table(EMOJI_NAMES)

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        return rewrite_where(contains_pattern(texts, EMOJI_PATTERN), texts, self._replace_emoji)

    def _replace_emoji(self, texts: tf.Tensor) -> tf.Tensor:
        # The spaces keep an emoji's neighbours within its own text.
        pieces = split_at_matches(" " + texts + " ", EMOJI_PATTERN)
        names = self.table.lookup(pieces.values)
        is_kept = tf.equal(names, "") | ~tf.equal(names, shift_right(names, 1))
        values, names, text_indices = (
            tf.boolean_mask(vector, is_kept)
            for vector in (pieces.values, names, pieces.value_rowids())
        )

        # In `a X b X c`, X is a separator. It is named after the text that follows the last one.
        is_word = tf.strings.regex_full_match(values, SINGLE_WORD_PATTERN)
        next_names = shift_left(names, 1)
        separators = tf.where(is_word & tf.equal(shift_right(names, 1), next_names), next_names, "")
        is_before_word = ~tf.equal(shift_left(separators, 1), "")
        is_after_word = ~tf.equal(shift_right(separators, 1), "")
        is_before_text = tf.equal(next_names, "")
        is_separator = is_before_word | (is_after_word & is_before_text)
        moved_names = shift_right(tf.where(is_separator & ~is_before_word, names, ""), 1)
        values = tf.where(is_separator, " ", fill_empty(names, values)) + moved_names
        return join_pieces(
            tf.RaggedTensor.from_value_rowids(values, text_indices, pieces.nrows(), validate=False)
        )
