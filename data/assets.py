"""The reader of the tab-separated files that ship in the package. They use no quoting.

It is independent of `Table`, so that the readers of users' formats stay out of the cache key of a
step that only reads shipped files.
"""

import re
from itertools import dropwhile
from pathlib import Path

from evenhand.utils.resources import get_resource_path

SAMPLE_DIRECTORY = get_resource_path("data/sample")
SLOT_PATTERN = re.compile(r"\{(?!text\})(\w+)\}")  # A template's slot, other than `{text}`.


def read_asset_rows(path: Path) -> list[list[str]]:
    """Return the cells of each line of `path` that is neither empty nor a `#` comment."""
    lines = path.read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines if line and not line.startswith("#")]


def read_asset_pairs(path: Path, header: tuple[str, str]) -> list[tuple[str, str]]:
    """Return the first two cells of each row of `path` below the row that starts with `header`."""
    _, *rows = dropwhile(lambda row: tuple(row[:2]) != header, read_asset_rows(path))
    return [(row[0], row[1]) for row in rows]
