"""Splitting token sequences into windows, and aggregating the windows' probabilities."""

from dataclasses import dataclass

from evenhand.models.backend import tf
from evenhand.models.config import MAX_SEQUENCE_LENGTH

PADDING_ID = -1
MAX_CONTENT_TOKENS = MAX_SEQUENCE_LENGTH - 2  # Without the start and end tokens.


@dataclass(frozen=True)
class WindowConfig:
    """A text longer than `max_unsplit_length` tokens is covered by windows at each scale."""

    max_unsplit_length: int
    scales: tuple[tuple[int, int], ...]  # Each a window's size and its stride.


# Two scales: a long window dilutes a short insult with the surrounding words, and a short window
# misses abuse that spans several sentences.
SCORING_WINDOWS = WindowConfig(max_unsplit_length=96, scales=((44, 22), (14, 7)))
# In training, each window gets the example's label, so windows are as long as possible.
TRAINING_WINDOWS = WindowConfig(
    MAX_CONTENT_TOKENS, scales=((MAX_CONTENT_TOKENS, MAX_CONTENT_TOKENS),)
)
# The maximum score of many windows is biased upwards, so the benign odds are multiplied by this.
MULTI_WINDOW_ODDS_FACTOR = 1.65


def split_into_windows(
    tokens: tf.RaggedTensor, window_config: WindowConfig
) -> tuple[tf.RaggedTensor, tf.Tensor]:
    """Return the windows of `tokens`, and each one's text index. An empty text has one window."""
    lengths = tokens.row_lengths()
    is_long = tf.cast(lengths > window_config.max_unsplit_length, lengths.dtype)
    unsplit_starts = tf.ragged.range(1 - is_long)
    starts, ends = (
        [unsplit_starts],
        [unsplit_starts.with_values(tf.gather(lengths, unsplit_starts.value_rowids()))],
    )
    for size, stride in window_config.scales:
        offsets = tf.ragged.range(0, (lengths - size + stride) * is_long, stride)
        # The last window is shifted to end at the text's end, so that it has the full size.
        clamped_offsets = tf.minimum(
            offsets.values, tf.gather(lengths - size, offsets.value_rowids())
        )
        starts.append(offsets.with_values(clamped_offsets))
        ends.append(offsets.with_values(clamped_offsets + size))
    start, end = tf.concat(starts, 1), tf.concat(ends, 1)
    segment_ids = start.value_rowids()
    text_starts = tf.gather(tokens.row_starts(), segment_ids)
    positions = tf.ragged.range(text_starts + start.values, text_starts + end.values)
    return positions.with_values(tf.gather(tokens.values, positions.values)), segment_ids


def add_special_tokens(windows: tf.RaggedTensor, start_id: int, end_id: int) -> tf.RaggedTensor:
    """Return `windows` with `start_id` prepended and `end_id` appended to each."""
    column_shape = [windows.nrows(), 1]
    return tf.concat([tf.fill(column_shape, start_id), windows, tf.fill(column_shape, end_id)], 1)


def aggregate_windows(
    probabilities: tf.Tensor, segment_ids: tf.Tensor, benign_index: int | None
) -> tf.Tensor:
    """Reduce the windows' probabilities to one row per text.

    Args:
        probabilities: The classifier's output, [windows, classes].
        segment_ids: Each window's text index, in ascending order.
        benign_index: The benign class, or None if the task has none.

    Returns:
        The probabilities of each text's least benign window or, without a benign class, the mean.
    """
    if benign_index is None:
        return tf.math.segment_mean(probabilities, segment_ids)
    benign_probabilities = probabilities[:, benign_index]
    is_lowest = benign_probabilities <= tf.gather(
        tf.math.segment_min(benign_probabilities, segment_ids), segment_ids
    )
    rows = tf.range(tf.size(benign_probabilities))
    least_benign = tf.gather(
        probabilities, tf.math.segment_max(tf.where(is_lowest, rows, 0), segment_ids)
    )
    classes = range(probabilities.shape[1])
    adjusted = least_benign * [
        MULTI_WINDOW_ODDS_FACTOR if index == benign_index else 1.0 for index in classes
    ]
    is_multi_window = tf.math.segment_max(rows, segment_ids) > tf.math.segment_min(
        rows, segment_ids
    )
    return tf.where(
        is_multi_window[:, None], adjusted / tf.reduce_sum(adjusted, 1, keepdims=True), least_benign
    )
