"""Escaping of CSV and TSV cells that a spreadsheet would evaluate as formulas."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

# Leading apostrophes match too, so that `unescape_formula` is an exact inverse.
_FORMULA_PATTERN = re.compile(r"'*[=+\-@\t\r]")
_NUMBER_PATTERN = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?")


def escape_formula(cell: str) -> str:
    """Return `cell`, prefixed with an apostrophe if a spreadsheet would evaluate it."""
    return (
        f"'{cell}" if _FORMULA_PATTERN.match(cell) and not _NUMBER_PATTERN.fullmatch(cell) else cell
    )


def unescape_formula(cell: str) -> str:
    """Return `cell` without the prefix that `escape_formula` added."""
    return cell[1:] if escape_formula(cell[1:]) == cell != cell[1:] else cell


@contextmanager
def open_row_writer(
    path: Path, separator: str = ","
) -> Iterator[Callable[[Iterable[str]], object]]:
    """Open `path`, and yield a function that writes one escaped row delimited by `separator`."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator)
        yield lambda cells: writer.writerow(map(escape_formula, cells))
