"""Batch writers for each output format."""

import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any

from evenhand.data.tables.formula_escaping import open_row_writer
from evenhand.data.tables.reader import format_cell, replace_non_finite
from evenhand.utils.errors import InputError

MAX_XLSX_ROWS, MAX_XLSX_CELL_CHARACTERS = 1_048_575, 32_767
XLSX_NUMBER_LIMIT = 10**15  # A spreadsheet keeps 15 digits.
DATE_COLUMN_WIDTH = 19  # A date in a narrower column is displayed as ####.

BatchWriter = Callable[[Sequence[list[Any]]], None]


@dataclass(frozen=True)
class Column:
    """An output column."""

    name: str
    arrow_type: Any = "string"  # An Arrow type or its name. Only Parquet needs it.


@contextmanager
def _open_delimited_writer(
    path: Path, columns: Sequence[Column], separator: str
) -> Iterator[BatchWriter]:
    with open_row_writer(path, separator) as write_row:
        write_row(column.name for column in columns)

        def write_batch(rows: Sequence[list[Any]]) -> None:
            for row in rows:
                write_row(map(format_cell, row))

        yield write_batch


@contextmanager
def _open_json_lines_writer(path: Path, columns: Sequence[Column]) -> Iterator[BatchWriter]:
    def format_line(row: list[Any]) -> str:
        record = {
            column.name: replace_non_finite(value)
            for column, value in zip(columns, row, strict=True)
        }
        return json.dumps(record, default=format_cell) + "\n"

    with path.open("w") as file:
        yield lambda rows: file.writelines(map(format_line, rows))


@contextmanager
def _open_parquet_writer(path: Path, columns: Sequence[Column]) -> Iterator[BatchWriter]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema([(column.name, column.arrow_type) for column in columns])

    def build_array(values: Sequence[Any], arrow_type: pa.DataType) -> pa.Array:
        if arrow_type == pa.string():
            values = [None if value is None else format_cell(value) for value in values]
        return pa.array(values, arrow_type)

    with pq.ParquetWriter(path, schema) as writer:
        yield lambda rows: writer.write_table(
            pa.table(
                list(map(build_array, zip(*rows, strict=True), schema.types, strict=True)),
                schema=schema,
            )
        )


@contextmanager
def _open_xlsx_writer(path: Path, columns: Sequence[Column]) -> Iterator[BatchWriter]:
    import xlsxwriter

    # XlsxWriter buffers rows in a temporary file, which it removes only on success.
    with (
        tempfile.TemporaryDirectory(prefix="evenhand-") as directory,
        xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": directory}) as workbook,
    ):
        sheet, row_indices = workbook.add_worksheet(), iter(range(MAX_XLSX_ROWS + 1))
        get_cell_format = cache(lambda pattern: workbook.add_format({"num_format": pattern}))

        def write_batch(rows: Sequence[list[Any]]) -> None:
            for row, row_index in zip(rows, row_indices, strict=False):
                for column_index, value in enumerate(row):
                    if isinstance(value, bool):
                        sheet.write_boolean(row_index, column_index, value)
                    elif isinstance(value, int | float) and abs(value) < XLSX_NUMBER_LIMIT:
                        sheet.write_number(row_index, column_index, value)
                    elif pattern := _get_date_pattern(value):
                        sheet.write_datetime(
                            row_index, column_index, value, get_cell_format(pattern)
                        )
                        sheet.set_column(column_index, column_index, DATE_COLUMN_WIDTH)
                    elif text := format_cell(value):
                        _write_text(sheet, row_index, column_index, text)

        write_batch([[column.name for column in columns]])
        yield write_batch


def _get_date_pattern(value: Any) -> str | None:
    """Return the xlsx number format for a date, time or duration that xlsx can represent."""
    if getattr(value, "tzinfo", None) or (isinstance(value, date) and value.year < 1900):
        return None
    if isinstance(value, datetime) and value.time() != time():
        return "yyyy-mm-dd hh:mm:ss"
    if isinstance(value, date):
        return "yyyy-mm-dd"
    if isinstance(value, time):
        return "hh:mm:ss"
    return "[h]:mm:ss" if isinstance(value, timedelta) and value >= timedelta() else None


def _write_text(sheet: Any, row_index: int, column_index: int, text: str) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for markup.
        sheet.write_rich_string(row_index, column_index, text[0], text[1], text[2:])
    else:
        sheet.write_string(row_index, column_index, text)


WRITERS: dict[str, Callable[[Path, Sequence[Column]], AbstractContextManager[BatchWriter]]] = {
    "csv": partial(_open_delimited_writer, separator=","),
    "tsv": partial(_open_delimited_writer, separator="\t"),
    "jsonl": _open_json_lines_writer,
    "parquet": _open_parquet_writer,
    "xlsx": _open_xlsx_writer,
}


def infer_format(path: Path) -> str:
    """Return the key of `WRITERS` that the suffix of `path` names.

    Raises:
        InputError: If the suffix isn't a supported format.
    """
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in WRITERS:
        suffixes = ", ".join(f".{name}" for name in WRITERS)
        raise InputError(f"Can't infer the format of {path}; end --out in one of {suffixes}.")
    return suffix


def check_format_limits(table_format: str, row_count: int, max_cell_length: int) -> None:
    """Check that `table_format` can hold `row_count` rows and cells of `max_cell_length`.

    Raises:
        InputError: If it can't.
    """
    if table_format == "xlsx" and (
        row_count > MAX_XLSX_ROWS or max_cell_length > MAX_XLSX_CELL_CHARACTERS
    ):
        raise InputError(
            f"An xlsx file holds {MAX_XLSX_ROWS:,} rows and {MAX_XLSX_CELL_CHARACTERS:,} "
            "characters per cell, which is too few for this input; write another format."
        )
