"""The streaming reader of users' tables in every supported format."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evenhand.data.tables.delimited import DelimitedSource
from evenhand.data.tables.json_records import JsonSource
from evenhand.data.tables.nested import NestedFieldSource
from evenhand.data.tables.plain_text import PlainTextSource
from evenhand.data.tables.source import (
    MAX_CELL_CHARACTERS,
    MAX_COLUMNS,
    ReadOptions,
    RowSource,
    build_length_error,
    normalize_column_name,
)
from evenhand.data.tables.text import TextFile
from evenhand.utils.errors import InputError

DEFAULT_READ_OPTIONS = ReadOptions()
PARQUET_MAGIC = b"PAR1\x15"  # With the first byte of the page header.


@dataclass(frozen=True)
class Row:
    """A row's line number, and its cells as strings."""

    line_number: int
    cells: list[str]
    values: list[Any]  # The same cells with their types, in a format that has them.


class Table:
    """A table with the `required_columns` columns, in any letter case.

    Args:
        path: A file, or a directory of Parquet files.
        required_columns: Column names, or dotted paths to nested fields. None may hold an
            object, and the first, which is the text, may not hold a list either.
        error_hint: The end of the error message for a missing column.
        read_options: The encoding and sheet, if the user gave them.

    Raises:
        InputError: If the table is unreadable or lacks a column. Iterating raises it for a
            malformed row.
    """

    def __init__(
        self,
        path: Path,
        required_columns: Sequence[str],
        error_hint: str,
        read_options: ReadOptions = DEFAULT_READ_OPTIONS,
    ) -> None:
        self.path = path
        try:
            self.source = _open_source(path, required_columns, read_options)
        except OSError as error:
            raise InputError(f"Can't read {path} ({error.strerror}); check the path.") from error
        self.columns, self.required_columns = self.source.columns, required_columns
        if len(self.columns) > MAX_COLUMNS:
            raise InputError(f"{path} has over {MAX_COLUMNS:,} columns; remove some.")
        # Arrow types or their names. Only Parquet has any but "string".
        self.types: list[Any] = getattr(self.source, "types", ["string"] * len(self.columns))
        absent_names = [name for name in required_columns if not self.has_column(name)]
        if absent_names and not isinstance(self.source, DelimitedSource):
            self.source = NestedFieldSource(self.source, absent_names)
            self.columns = self.source.columns
            self.types = self.types + ["string"] * len(self.source.paths)
        missing = ", ".join(repr(name) for name in required_columns if not self.has_column(name))
        if missing:
            paths = self.source.list_paths() if isinstance(self.source, NestedFieldSource) else []
            contents = (
                f"it has {str(self.columns + paths)[:400]}" if self.columns else "it is empty"
            )
            raise InputError(f"{path} has no column {missing} ({contents}); {error_hint}.")

    def has_column(self, column: str) -> bool:
        """Return whether the table has `column`, ignoring case and outer whitespace."""
        return normalize_column_name(column) in map(normalize_column_name, self.columns)

    def get_column_index(self, column: str) -> int:
        """Return the index of `column`, preferring an exact match of its name.

        Raises:
            InputError: If several columns match.
        """
        key = normalize_column_name(column)
        indices = [index for index, name in enumerate(self.columns) if name == column] or [
            index for index, name in enumerate(self.columns) if normalize_column_name(name) == key
        ]
        if len(indices) > 1:
            raise InputError(
                f"{self.path} has {len(indices)} columns named {column!r}; rename one."
            )
        return indices[0]

    def iterate_rows(self, *columns: str) -> Iterator[Row]:
        """Yield each row with only the cells of `columns`, in that order."""
        indices = [self.get_column_index(column) for column in columns]
        for row in self:
            yield Row(
                row.line_number, [row.cells[i] for i in indices], [row.values[i] for i in indices]
            )

    def __iter__(self) -> Iterator[Row]:
        required_indices = list(map(self.get_column_index, self.required_columns))
        for line_number, values in self.source.iterate_rows():
            for index in required_indices:
                value = values[index]
                is_text = index == required_indices[0]
                if isinstance(value, dict) or (is_text and isinstance(value, list)):
                    raise self._build_type_error(line_number, self.columns[index], value)
            try:
                cells = list(map(format_cell, values))
            except RecursionError as error:
                raise InputError(
                    f"{self.path}, line {line_number}: a value is nested too deeply; flatten it."
                ) from error
            if max(map(len, cells)) > MAX_CELL_CHARACTERS:
                raise build_length_error(self.path, line_number, "a cell", MAX_CELL_CHARACTERS)
            yield Row(line_number, cells, values)

    def _build_type_error(self, line_number: int, column: str, value: object) -> InputError:
        if isinstance(value, dict):
            example = f"{column}.{next(iter(value), 'field')}"[:80]
            problem = f"an object; name one of its fields, such as {example!r}"
        else:
            problem = "a list; give one string for each row"
        return InputError(
            f"{self.path}, line {line_number}: {column!r} is {problem}. "
            'From pandas, write JSON with orient="records".'
        )


def format_cell(value: Any) -> str:
    """Return `value` as a string: empty if it is missing, and JSON if it is nested."""
    if isinstance(value, str):
        # JSON can hold half a surrogate pair, which nothing else can encode.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, list | dict):
        return format_cell(json.dumps(replace_non_finite(value), default=str, ensure_ascii=False))
    return str(value)


def replace_non_finite(value: Any) -> Any:
    """Return `value` with None for each NaN and infinity, which JSON can't represent."""
    if isinstance(value, dict):
        return {name: replace_non_finite(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(replace_non_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def get_format_suffix(path: Path) -> str:
    """Return the lower-case suffix of `path`, ignoring a final `.gz`."""
    return Path(path.name.lower().removesuffix(".gz").removesuffix(".gzip")).suffix


def _is_parquet(path: Path) -> bool:
    if path.is_dir():
        return True
    with path.open("rb") as file:
        has_magic = file.read(len(PARQUET_MAGIC)) == PARQUET_MAGIC
    return has_magic or get_format_suffix(path) in (".parquet", ".pq")


def _open_source(
    path: Path, required_columns: Sequence[str], read_options: ReadOptions
) -> RowSource:
    # The two binary formats' libraries are slow to import.
    if _is_parquet(path):
        from evenhand.data.tables.parquet import ParquetSource

        return ParquetSource(path)
    suffix = get_format_suffix(path)
    if suffix in (".xlsx", ".xlsm"):
        from evenhand.data.tables.workbook import WorkbookSource

        return WorkbookSource(path, required_columns, read_options)
    file = TextFile(path, read_options.encoding)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return JsonSource(file, required_columns)
    delimited = DelimitedSource(file, required_columns)
    if suffix == ".txt" and len(required_columns) == 1 and not delimited.is_table():
        return PlainTextSource(file, required_columns[0])
    return delimited
