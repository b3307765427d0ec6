import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from evenhand.models import batching


@given(st.lists(st.integers(1, 256), max_size=200), st.integers(1, 32))
def test_training_batches_contain_every_row_once_within_the_limits(lengths, batch_size):
    lengths = np.array(lengths, int)
    batches = batching.make_shuffled_batches(lengths, batch_size, np.random.default_rng(0))
    assert sorted(row for batch in batches for row in batch) == list(range(len(lengths)))
    for batch in batches:
        assert len(batch) <= batch_size
        assert len(batch) * lengths[batch].max() <= batching.MAX_TRAINING_BATCH_TOKENS


def test_chunks_are_bounded_in_rows_and_in_characters():
    assert [len(chunk) for chunk in batching.iterate_chunks(["a"] * 3000)] == [2048, 952]
    assert [len(chunk) for chunk in batching.iterate_chunks(["a" * 200_000] * 4)] == [3, 1]
