"""Reading a user's independent labels, from one column for each or from a column of lists."""

import ast
import json
import math
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from evenhand.data.labels import (
    BOOLEAN_LABEL_ALIASES,
    MAX_CLASSES,
    is_missing_label,
    normalize_label,
)
from evenhand.data.schema import LABEL_SEPARATOR, NO_LABELS
from evenhand.utils.errors import InputError

MAX_LIST_CHARACTERS = 10_000  # A longer cell isn't parsed.


def check_label_names(names: Sequence[str], source: str) -> None:
    """Check that a model's `label` output can represent every subset of `names`.

    Raises:
        InputError: If a name is repeated or reserved, or there are too many. It names `source`.
    """
    if len(names) > MAX_CLASSES:
        raise InputError(
            f"{source} names {len(names):,} labels, and the limit is {MAX_CLASSES}; "
            "merge or remove some."
        )
    counts = Counter(name.strip().casefold() for name in names)
    for name in names:
        if counts[key := name.strip().casefold()] > 1:
            raise InputError(f"{source} names the label {name!r} twice; remove one.")
        if key in ("", NO_LABELS) or LABEL_SEPARATOR in name:
            raise InputError(
                f"{source} names the label {name[:60]!r}, but predictions are labels joined by "
                f"{LABEL_SEPARATOR!r}, or {NO_LABELS!r}; rename it."
            )


def parse_target(cell: str) -> float | None:
    """Return the probability in a cell of one label's column, or None if it is unknown.

    Raises:
        ValueError: If `cell` is neither a boolean, a number from 0 to 1, nor missing.
    """
    key = normalize_label(cell)
    if key == "none" or is_missing_label(cell, None):  # Python writes a missing value as None.
        return None
    target = float(BOOLEAN_LABEL_ALIASES.get(key, key))
    if math.isnan(target) or not 0 <= target <= 1:
        raise ValueError(f"{target} isn't from 0 to 1")
    return target


def is_list_column(cells: Collection[str], benign: str | None) -> bool:
    """Return whether the distinct `cells` of a column are lists of labels, and not classes.

    Lists of exactly one item are classes. With `benign`, so is every column except one of nothing
    but lists, some of several names.
    """
    lists = {cell: items for cell in cells if (items := _parse_list(cell)) is not None}
    if benign is None:
        has_joined_names = any(LABEL_SEPARATOR in cell for cell in cells)
        return has_joined_names or any(len(items) != 1 for items in lists.values())
    other_keys = {normalize_label(cell) for cell in cells if cell not in lists}
    return other_keys <= {NO_LABELS, normalize_label(benign)} and any(
        len(items) > 1 and isinstance(items[0], str) for items in lists.values()
    )


class LabelListEncoder:
    """The labels of a column of lists, in alphabetical order. A label not in a list is false.

    Args:
        cells: Every value of the column: a JSON or Python list, or names joined by `|`.
        benign: The value of `--benign`. Like `none`, it stands for the empty list.
        path: The file, for error messages.

    Raises:
        InputError: If the lists are one-hot vectors, or have no labels or unusable ones.
    """

    def __init__(self, cells: Sequence[str], benign: str | None, path: Path) -> None:
        cell_counts = Counter(cells)
        items_by_cell = {cell: _split_cell(cell, path) for cell in cell_counts}
        if all(len(each) > 1 and set(each) <= {"0", "1"} for each in items_by_cell.values()):
            raise InputError(
                f"The label column of {path} holds vectors, such as {cells[0][:60]}; list the "
                "labels' names instead, or give each label its own column and --label-column."
            )
        ignored_keys = {NO_LABELS, normalize_label(benign or "")}
        spelling_counts: Counter[str] = Counter()
        for cell, items in items_by_cell.items():
            spelling_counts.update(dict.fromkeys(items, cell_counts[cell]))
        labels_by_key: dict[str, str] = {}
        for item, _ in sorted(spelling_counts.items(), key=lambda each: (-each[1], each[0])):
            if normalize_label(item) not in ignored_keys and not is_missing_label(item, None):
                labels_by_key.setdefault(normalize_label(item), item)
        self.labels = tuple(labels_by_key[key] for key in sorted(labels_by_key))
        if not self.labels:
            raise InputError(f"Every list of labels in {path} is empty; check --label-column.")
        check_label_names(self.labels, f"The label column of {path}")
        self._targets_by_cell: dict[str, dict[str, float]] = {}
        for cell, items in items_by_cell.items():
            present = {labels_by_key.get(normalize_label(item)) for item in items}
            self._targets_by_cell[cell] = {label: float(label in present) for label in self.labels}

    def get_targets(self, cell: str) -> dict[str, float]:
        """Return 1 or 0 for each label, for one of the column's cells."""
        return self._targets_by_cell[cell]


def _split_cell(cell: str, path: Path) -> list[str]:
    items = _parse_list(cell)
    if items is None and cell.lstrip().startswith("["):
        raise InputError(
            f"The label {cell[:60]!r} in {path} isn't a valid list of names; "
            'write it as JSON, as in ["insult", "threat"].'
        )
    names = cell.split(LABEL_SEPARATOR) if items is None else items
    return [str(name).strip() for name in names if name is not None]


def _parse_list(cell: str) -> list[object] | None:
    """Parse a flat list as JSON writes it or, as pandas does in CSV, as Python does."""
    cell = cell.strip()
    if not cell.startswith("[") or len(cell) > MAX_LIST_CHARACTERS:
        return None
    # NumPy separates items with spaces, which Python would read as one concatenated string.
    python_literal = " ".join(cell.split()).replace("' '", "', '")
    for parse, text in ((json.loads, cell), (ast.literal_eval, python_literal)):
        with (
            suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
            warnings.catch_warnings(action="ignore", category=SyntaxWarning),
        ):
            items = parse(text)
            if isinstance(items, list) and all(
                isinstance(item, str | int | float | None) for item in items
            ):
                return items
    return None
