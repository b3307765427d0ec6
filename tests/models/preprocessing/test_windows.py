import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from evenhand.models.backend import tf
from evenhand.models.preprocessing.windows import (
    WindowConfig,
    aggregate_windows,
    split_into_windows,
)


@given(st.lists(st.integers(0, 60), min_size=1, max_size=5))
def test_windows_overlap_and_cover_every_token(lengths):
    tokens = tf.ragged.range(lengths)
    windows, segment_ids = split_into_windows(
        tokens, WindowConfig(max_unsplit_length=12, scales=((8, 4), (2, 1)))
    )
    for text_index, length in enumerate(lengths):
        text_windows = [
            w
            for w, segment_id in zip(windows.to_list(), segment_ids.numpy(), strict=True)
            if segment_id == text_index
        ]
        if length <= 12:
            assert text_windows == [list(range(length))]
        else:
            assert {len(window) for window in text_windows} == {8, 2}
            assert sum(len(window) == 2 for window in text_windows) == length - 1
            # Any phrase as long as the overlap is contained in some window.
            assert all(any({i, i + 3} <= set(w) for w in text_windows) for i in range(length - 3))


def test_long_text_uses_max_window_score():
    probabilities = tf.constant([[0.9, 0.1], [0.2, 0.8], [0.6, 0.4], [0.7, 0.3]])
    segment_ids = tf.constant([0, 0, 0, 1], tf.int64)
    expected = [[0.33 / 1.13, 0.8 / 1.13], [0.7, 0.3]]
    np.testing.assert_allclose(aggregate_windows(probabilities, segment_ids, 0), expected, 1e-6)
    np.testing.assert_allclose(
        aggregate_windows(probabilities, segment_ids, None)[:, 1], [1.3 / 3, 0.3], 1e-6
    )
