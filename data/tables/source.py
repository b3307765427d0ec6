"""The interface and limits that every format's reader has in common."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from evenhand.utils.errors import InputError

MAX_CELL_CHARACTERS = 200_000
MAX_LINE_CHARACTERS = 4_000_000
MAX_COLUMNS = 2_000

Rows = Iterator[tuple[int, list[Any]]]  # Each row's line number and its values.


@dataclass(frozen=True)
class ReadOptions:
    """The values of `--encoding` and `--sheet`. None selects detection."""

    encoding: str | None = None
    sheet: str | None = None


class RowSource(Protocol):
    """The reader of one file format."""

    columns: list[str]  # From the best header candidate, even if it lacks a required column.

    def iterate_rows(self) -> Rows:
        """Yield each row's line number and values."""
        ...


def normalize_column_name(name: str) -> str:
    """Return the key under which `name` matches other spellings of a column name."""
    return name.strip().casefold()


def build_length_error(path: Path, line_number: int, subject: str, limit: int) -> InputError:
    """Return the error for a `subject`, such as a cell, that has over `limit` characters."""
    return InputError(
        f"{path}, line {line_number}: {subject} is over the limit of {limit:,} characters; "
        "shorten it."
    )
