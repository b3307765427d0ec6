"""Batching by length, which minimizes padding, and chunking, which bounds memory."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]

# Sorting within pools of this many batches leaves little padding and keeps batches random.
BATCHES_PER_POOL = 40
# Bounds the memory of a training step, whatever the texts' lengths.
MAX_TRAINING_BATCH_TOKENS = 1280
MAX_CHUNK_TEXTS, MAX_CHUNK_CHARACTERS = 2048, 500_000


def batch_by_length(
    lengths: Indices, max_tokens: int, max_rows: int | None = None, padding: float = 1.0
) -> Iterator[Indices]:
    """Group rows of similar length, longest first.

    Args:
        lengths: Each row's token count.
        max_tokens: The maximum size of a padded batch. A longer row is a batch by itself.
        max_rows: The maximum row count of a batch.
        padding: The maximum fraction of a row that may be padding.

    Yields:
        The row indices of each batch.
    """
    order = np.argsort(-lengths, kind="stable")
    start = 0
    while start < len(order):
        max_length = int(lengths[order[start]])
        rows = order[start : start + max(1, min(max_rows or len(order), max_tokens // max_length))]
        rows = rows[lengths[rows] >= max_length * (1 - padding)]
        yield rows
        start += len(rows)


def make_shuffled_batches(
    lengths: Indices, batch_size: int, rng: np.random.Generator
) -> list[Indices]:
    """Return batches of up to `batch_size` row indices with similar `lengths`, in random order."""
    order = rng.permutation(len(lengths))
    pool_size = BATCHES_PER_POOL * batch_size
    pools = (order[start : start + pool_size] for start in range(0, len(order), pool_size))
    batches = [
        pool[rows]
        for pool in pools
        for rows in batch_by_length(lengths[pool], MAX_TRAINING_BATCH_TOKENS, batch_size)
    ]
    return [batches[index] for index in rng.permutation(len(batches))]


def iterate_chunks[T](items: Iterable[T], size: Callable[[Any], int] = len) -> Iterator[list[T]]:
    """Yield `items` in order, in lists bounded by item count and by the sum of `size(item)`."""
    chunk: list[T] = []
    character_count = 0
    for item in items:
        chunk.append(item)
        character_count += size(item)
        if len(chunk) == MAX_CHUNK_TEXTS or character_count >= MAX_CHUNK_CHARACTERS:
            yield chunk
            chunk, character_count = [], 0
    if chunk:
        yield chunk
