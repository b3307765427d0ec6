"""Building blocks for rewriting a batch of strings in the graph.

Patterns are RE2's, where `\\w`, `\\s` and `\\b` know only ASCII and nothing backtracks.
"""

from collections.abc import Callable, Mapping, Sequence

from evenhand.models.backend import gen_regex_split_ops, tf

Rules = Sequence[tuple[str, str]]
Rewrite = Callable[[tf.Tensor], tf.Tensor]


def apply_rules(texts: tf.Tensor, rules: Rules) -> tf.Tensor:
    """Apply each pattern and replacement of `rules` to `texts`, in order."""
    for pattern, replacement in rules:
        texts = tf.strings.regex_replace(texts, pattern, replacement)
    return texts


def contains_pattern(texts: tf.Tensor, pattern: str) -> tf.Tensor:
    """Return whether each of `texts` has a match of `pattern`."""
    return tf.strings.regex_full_match(texts, f"(?s:.*)(?:{pattern})(?s:.*)")


def rewrite_where(mask: tf.Tensor, texts: tf.Tensor, rewrite: Rewrite) -> tf.Tensor:
    """Apply `rewrite` to the `texts` where `mask` is true. The others cost no time."""
    indices = tf.where(mask)
    return tf.tensor_scatter_nd_update(
        texts, indices, rewrite(tf.gather(texts, tf.squeeze(indices, 1)))
    )


def split_at_matches(texts: tf.Tensor, pattern: str) -> tf.RaggedTensor:
    """Split each of `texts` into the matches of `pattern` and the pieces between them."""
    # `tf_text.regex_split` adds assertions to this op that take most of the tracing time.
    pieces, _, _, row_splits = gen_regex_split_ops.regex_split_with_offsets(
        texts, f"({pattern})", "(?s).+"
    )
    return tf.RaggedTensor.from_row_splits(
        tf.reshape(pieces, [-1]), tf.reshape(row_splits, [-1]), validate=False
    )


def join_pieces(pieces: tf.RaggedTensor) -> tf.Tensor:
    """Concatenate each row of `pieces`."""
    return tf.strings.unsorted_segment_join(pieces.values, pieces.value_rowids(), pieces.nrows())


def rewrite_matches(texts: tf.Tensor, pattern: str, rewrite: Rewrite) -> tf.Tensor:
    """Replace the matches of `pattern` in `texts` by applying `rewrite` to them as one vector."""

    def rewrite_texts(matching_texts: tf.Tensor) -> tf.Tensor:
        pieces = split_at_matches(matching_texts, pattern)
        is_match = tf.strings.regex_full_match(pieces.values, pattern)
        return join_pieces(pieces.with_values(rewrite_where(is_match, pieces.values, rewrite)))

    return rewrite_where(contains_pattern(texts, pattern), texts, rewrite_texts)


def shift_right(strings: tf.Tensor, distance: int) -> tf.Tensor:
    """Shift the vector `strings` right by `distance`, filling with empty strings."""
    return tf.concat([[""] * distance, strings], 0)[:-distance]


def shift_left(strings: tf.Tensor, distance: int) -> tf.Tensor:
    """Shift the vector `strings` left by `distance`, filling with empty strings."""
    return tf.concat([strings, [""] * distance], 0)[distance:]


def build_string_table(entries: Mapping[str, str]) -> tf.lookup.StaticHashTable:
    """Return a table of `entries` whose default value is the empty string."""
    keys, values = ["", *entries], ["", *entries.values()]  # A table can't be empty.
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), "")


def fill_empty(strings: tf.Tensor, defaults: tf.Tensor) -> tf.Tensor:
    """Replace each empty element of `strings` with that of `defaults`."""
    return tf.where(tf.equal(strings, ""), defaults, strings)
