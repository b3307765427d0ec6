"""A table of texts without labels, for the audit's author cues."""

import heapq
from pathlib import Path

from evenhand.data.tables.reader import Table
from evenhand.data.tables.source import ReadOptions
from evenhand.utils.errors import InputError
from evenhand.utils.hashing import hash_value

MAX_SAMPLED_TEXTS = 10_000


def sample_unlabelled_texts(path: Path, text_column: str, read_options: ReadOptions) -> list[str]:
    """Read a sample of a file's texts, in memory that doesn't grow with the file.

    Args:
        path: The table.
        text_column: Its column of texts.
        read_options: Its encoding and sheet.

    Returns:
        Up to `MAX_SAMPLED_TEXTS` texts, chosen by their hashes.

    Raises:
        InputError: If the table is unreadable or has no text.
    """
    table = Table(path, [text_column], f"--unlabelled needs a column {text_column!r}", read_options)
    texts = (row.cells[0] for row in table.iterate_rows(text_column) if row.cells[0].strip())
    if sample := heapq.nsmallest(MAX_SAMPLED_TEXTS, texts, key=hash_value):
        return sample
    raise InputError(f"--unlabelled {path} has no texts; check the file.")
