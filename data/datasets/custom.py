"""The custom task's data set: a labelled table that the user supplies."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from evenhand.data.label_sets import (
    LabelListEncoder,
    check_label_names,
    is_list_column,
    parse_target,
)
from evenhand.data.labels import (
    BOOLEAN_LABEL_ALIASES,
    LabelEncoder,
    is_missing_label,
    match_label,
    normalize_label,
)
from evenhand.data.multi_label import format_label
from evenhand.data.schema import NO_LABELS, SPLIT_NAMES, Example, Splits
from evenhand.data.splitting import HASH_RANGES, split_examples
from evenhand.data.tables.reader import Table
from evenhand.data.tables.source import ReadOptions, normalize_column_name
from evenhand.utils.errors import InputError

log = logging.getLogger(__name__)

MAX_ROWS, MAX_CHARACTERS = 1_000_000, 200_000_000
SPLIT_ALIASES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "development"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
ERROR_HINT = (
    "name the correct columns with --text-column, --label-column, --split-column or --group-column"
)


@dataclass(frozen=True)
class CustomDatasetConfig:
    """How to read and split the file."""

    text_column: str
    label_column: str | tuple[str, ...]  # A tuple has one column for each independent label.
    benign: str | None
    split_column: str | None
    group_column: str | None
    split_seed: int
    read_options: ReadOptions

    @property
    def label_columns(self) -> tuple[str, ...]:
        return (self.label_column,) if isinstance(self.label_column, str) else self.label_column


@dataclass(frozen=True, slots=True)
class _Record:
    id: str
    text: str
    label: str | dict[str, float]  # One column's cell, or several columns' known targets.
    split_name: str
    group: str


@dataclass(frozen=True)
class CustomDataset:
    """The splits and classes of a custom data set."""

    splits: Splits
    labels: tuple[str, ...]
    benign: str
    is_multi_label: bool
    skipped_lines: dict[str, list[int]]  # For each file, the lines with no text or label.


def read_custom_dataset(
    config: CustomDatasetConfig, path: Path, test_path: Path | None
) -> CustomDataset:
    """Read a labelled table, and assign splits where it specifies none.

    Args:
        config: The columns, the benign label and the split seed.
        path: The table.
        test_path: A second table that holds the test split, or None.

    Returns:
        The splits, the labels and the skipped line numbers.

    Raises:
        InputError: If a table is unreadable, over a size limit, or has unusable labels.
    """
    _check_columns(config)
    skipped_lines: dict[str, list[int]] = {"data": [], "test_data": []}
    records = list(_read_records(config, path, None, skipped_lines["data"]))
    if test_path:
        records += _read_records(config, test_path, "test", skipped_lines["test_data"])
    labels, benign, examples = _encode_records(config, records, path)

    splits: Splits = {name: [] for name in SPLIT_NAMES}
    for record, example in zip(records, examples, strict=True):
        splits[record.split_name].append(example)
    empty_splits = [name for name in HASH_RANGES if not splits[name]]
    if empty_splits:
        group_keys = [record.group for record in records if record.split_name == "train"]
        splits |= split_examples(splits["train"], group_keys, empty_splits, config.split_seed)
    return CustomDataset(splits, labels, benign, examples[0].targets is not None, skipped_lines)


def _check_columns(config: CustomDatasetConfig) -> None:
    columns = config.label_columns
    if normalize_column_name(config.text_column) in map(normalize_column_name, columns):
        raise InputError("--text-column and --label-column name the same column; change one.")
    if len(columns) == 1:
        return
    check_label_names(columns, "--label-column")
    benign_key = normalize_label(config.benign or NO_LABELS)
    if BOOLEAN_LABEL_ALIASES.get(benign_key, benign_key) not in ("0", NO_LABELS):
        raise InputError(
            f"--benign {config.benign!r} has no effect with several label columns, where a text "
            "is harmless if every label is false; leave it out."
        )


def _encode_records(
    config: CustomDatasetConfig, records: list[_Record], path: Path
) -> tuple[tuple[str, ...], str, list[Example]]:
    """Return the labels, the benign label, and an example for each record."""
    cells = [record.label for record in records if isinstance(record.label, str)]
    if not cells:
        labels = config.label_columns
        targets = [record.label for record in records if isinstance(record.label, dict)]
    elif is_list_column(set(cells), config.benign):
        lists = LabelListEncoder(cells, config.benign, path)
        labels, targets = lists.labels, list(map(lists.get_targets, cells))
    else:
        classes = LabelEncoder(cells, config.benign, path)
        examples = [
            Example(record.id, record.text, classes.get_label(cell))
            for record, cell in zip(records, cells, strict=True)
        ]
        return classes.labels, classes.benign, examples
    examples = [
        Example(record.id, record.text, format_label(known, known), targets=known)
        for record, known in zip(records, targets, strict=True)
    ]
    return labels, NO_LABELS, examples


def _read_label(
    config: CustomDatasetConfig, cells: list[str], path: Path, line_number: int
) -> str | dict[str, float]:
    """Return a row's `_Record.label` from its label `cells`. It is empty if none is known."""
    if len(cells) == 1:
        return "" if is_missing_label(cells[0], config.benign) else cells[0]
    targets = {}
    for column, cell in zip(config.label_columns, cells, strict=True):
        try:
            target = parse_target(cell)
        except ValueError as error:
            raise InputError(
                f"{path}, line {line_number}: {column!r} is {cell[:60]!r}, but with several label "
                "columns each must be true, false, a number from 0 to 1, or empty if unknown."
            ) from error
        if target is not None:
            targets[column] = target
    return targets


def _read_records(
    config: CustomDatasetConfig, path: Path, forced_split: str | None, skipped_lines: list[int]
) -> Iterator[_Record]:
    """Yield the usable rows, and append the other rows' line numbers to `skipped_lines`."""
    columns_by_role = {"text": config.text_column}
    if forced_split is None:
        optional_columns = {"split": config.split_column, "group": config.group_column}
        columns_by_role |= {
            role: column for role, column in optional_columns.items() if column is not None
        }
    required_columns = [*columns_by_role.values(), *config.label_columns]
    table = Table(path, required_columns, ERROR_HINT, config.read_options)
    if [normalize_column_name(name) for name in table.columns].count("id") == 1:
        columns_by_role["id"] = "id"
    row_count = character_count = 0
    for row in table.iterate_rows(*columns_by_role.values(), *config.label_columns):
        cells = dict(zip(columns_by_role, row.cells, strict=False))
        label = cells["text"].strip() and _read_label(
            config, row.cells[len(cells) :], path, row.line_number
        )
        if not label:
            skipped_lines.append(row.line_number)
            continue
        row_count, character_count = row_count + 1, character_count + len(cells["text"])
        if row_count > MAX_ROWS or character_count > MAX_CHARACTERS:
            raise InputError(
                f"{path} is over the limit for training, {MAX_ROWS:,} rows or {MAX_CHARACTERS:,} "
                "characters of text; train on a sample of it."
            )
        split_alias = match_label(
            cells.get("split", "train"), [*SPLIT_ALIASES], path, row.line_number, "split"
        )
        yield _Record(
            cells.get("id") or f"line {row.line_number}",
            cells["text"],
            label,
            forced_split or SPLIT_ALIASES[split_alias],
            cells.get("group", "").strip().casefold(),
        )
    if not row_count:
        raise InputError(f"{path} has no row with both a text and a label; check the columns.")
    if skipped_lines:
        suffix = " and more" if len(skipped_lines) > 20 else ""
        line_list = ", ".join(map(str, skipped_lines[:20])) + suffix
        log.warning(
            f"  Left out {len(skipped_lines):,} rows of {path} with no text or label: "
            f"lines {line_list}"
        )
