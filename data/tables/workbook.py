"""The reader of xlsx files. It reads a formula's stored result, and never evaluates it."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from evenhand.data.tables.header import SAMPLE_ROW_COUNT, can_be_header, select_header
from evenhand.data.tables.source import ReadOptions, Rows, normalize_column_name
from evenhand.utils.errors import InputError

MAX_UNPACKED_BYTES = 500_000_000


class WorkbookSource:
    """A `RowSource` for the sheet in `read_options`, or the one with `required_columns`."""

    def __init__(
        self, path: Path, required_columns: Sequence[str], read_options: ReadOptions
    ) -> None:
        self.path = path
        with self._open_workbook() as workbook:
            headers = {
                sheet.title: _find_header(sheet, required_columns) for sheet in workbook.worksheets
            }
        required_keys = set(map(normalize_column_name, required_columns))
        matching_sheets = [
            title
            for title, (_, names) in headers.items()
            if required_keys <= set(map(normalize_column_name, names))
        ]
        if read_options.sheet is not None and read_options.sheet not in headers:
            raise InputError(f"{path} has no sheet {read_options.sheet!r}; it has {list(headers)}.")
        if read_options.sheet is None and len(matching_sheets) > 1:
            raise InputError(
                f"{path} has the columns in the sheets {matching_sheets}; pass --sheet NAME."
            )
        self.sheet_name = read_options.sheet or [*matching_sheets, *headers][0]
        self.header_line_number, self.columns = headers[self.sheet_name]

    def iterate_rows(self) -> Rows:
        """Yield each row's line number and values.

        Raises:
            InputError: If a cell is in a column with no name.
        """
        width = len(self.columns)
        with self._open_workbook() as workbook:
            rows = enumerate(_read_sheet_rows(workbook[self.sheet_name]), 1)
            for line_number, values in islice(rows, self.header_line_number, None):
                if len(values) > width:
                    raise InputError(
                        f"{self.path}, line {line_number}: a cell is in a column that has no name; "
                        "name the column or clear it."
                    )
                if values:
                    yield line_number, values + [None] * (width - len(values))

    @contextmanager
    def _open_workbook(self) -> Iterator[Any]:
        try:
            with self.path.open("rb") as file, warnings.catch_warnings():
                warnings.filterwarnings("ignore", module="openpyxl")  # About unsupported styles.
                members = zipfile.ZipFile(file).infolist()
                if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
                    raise InputError(
                        f"{self.path} unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB; "
                        "save it as CSV, which has no such limit."
                    )
                yield openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        except InputError:
            raise
        except Exception as error:  # The type depends on which part is corrupt.
            raise InputError(
                f"{self.path} isn't a readable xlsx file ({type(error).__name__}); "
                "save it again, without a password."
            ) from error


def _find_header(sheet: Any, required_columns: Sequence[str]) -> tuple[int, list[str]]:
    sample = list(islice(_read_sheet_rows(sheet), SAMPLE_ROW_COUNT))
    width = max(map(len, sample), default=0)
    rows = [["" if value is None else str(value).strip() for value in row] for row in sample]
    padded_rows = [row + [""] * (width - len(row)) for row in rows]
    indices = [index for index in range(len(rows)) if can_be_header(padded_rows, index)]
    if not indices:
        return 1, []
    index = indices[select_header((rows[index] for index in indices), required_columns)]
    return index + 1, rows[index]


def _read_sheet_rows(sheet: Any) -> Iterator[list[Any]]:
    """Yield each row's values without trailing empty cells."""
    sheet.reset_dimensions()  # Some writers state too few rows.
    for row in sheet.iter_rows():
        values = list(map(_read_cell, row))
        while values and (values[-1] is None or not str(values[-1]).strip()):
            values.pop()
        yield values


def _read_cell(cell: Any) -> Any:
    if isinstance(cell.value, str):
        return unescape(cell.value)
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))  # An id, shown with its zeros.
    return cell.value
