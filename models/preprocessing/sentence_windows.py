"""Packing whole sentences into windows, so that each token of a long text is read once."""

from evenhand.models.backend import tf
from evenhand.models.preprocessing.string_ops import split_at_matches

SENTENCE_END_RULE = (r"""([.!?\x{2026}\x{3002}]["')\]]*) """, "\\1\n")
# The pieces of a sentence that is longer than a window overlap by this fraction of a window.
OVERLAP_FRACTION = 1 / 6


def split_into_sentences(texts: tf.Tensor) -> tf.RaggedTensor:
    """Split cleaned `texts` at line breaks, and at spaces after sentence-final punctuation."""
    pieces = split_at_matches(tf.strings.regex_replace(texts, *SENTENCE_END_RULE), "[^\n]+\n?")
    return pieces.with_values(tf.strings.strip(pieces.values))


def pack_sentences(
    sentences: tf.RaggedTensor, text_splits: tf.Tensor, max_length: int
) -> tuple[tf.RaggedTensor, tf.Tensor]:
    """Fill each window with as many consecutive sentences of one text as fit.

    Args:
        sentences: The token ids of every text's sentences, [sentences, tokens].
        text_splits: The index of each text's first sentence, and then the sentence count.
        max_length: The maximum token count of a window.

    Returns:
        The windows, and each one's text index, in ascending order. An empty text has one window.
    """
    token_splits = tf.gather(sentences.row_splits, text_splits)
    text_ends = token_splits[1:]
    # For each token, and for the end of the last text, the index at which its sentence starts.
    sentence_starts = tf.concat(
        [tf.gather(sentences.row_splits, sentences.value_rowids()), token_splits[-1:]], 0
    )
    overlap = int(max_length * OVERLAP_FRACTION)

    def add_windows(
        text_indices: tf.Tensor, starts: tf.Tensor, spans: tf.TensorArray
    ) -> tuple[tf.Tensor, tf.Tensor, tf.TensorArray]:
        """Add one window to each unfinished text, in time independent of the texts' lengths."""
        last_ends = tf.gather(text_ends, text_indices)
        limits = tf.minimum(starts + max_length, last_ends)
        breaks = tf.gather(sentence_starts, limits)
        has_break = breaks > starts
        ends = tf.where(has_break, breaks, limits)
        unfinished = tf.where(ends < last_ends)[:, 0]
        return (
            tf.gather(text_indices, unfinished),
            tf.gather(tf.where(has_break, ends, ends - overlap), unfinished),
            spans.write(spans.size(), tf.stack([text_indices, starts, ends], 1)),
        )

    spans = tf.TensorArray(
        tf.int64, 0, dynamic_size=True, infer_shape=False, element_shape=[None, 3]
    )
    *_, spans = tf.while_loop(
        lambda text_indices, *_: tf.size(text_indices) > 0,
        add_windows,
        # One step precedes the loop, so that an empty batch has something to concatenate.
        add_windows(tf.range(tf.size(text_ends, out_type=tf.int64)), token_splits[:-1], spans),
        (tf.TensorShape([None]), tf.TensorShape([None]), tf.TensorShape(None)),
    )
    rows = spans.concat()
    rows = tf.gather(rows, tf.argsort(rows[:, 0], stable=True))
    positions = tf.ragged.range(rows[:, 1], rows[:, 2])
    return positions.with_values(tf.gather(sentences.values, positions.values)), rows[:, 0]
