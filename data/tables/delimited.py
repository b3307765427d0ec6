"""The reader of CSV and TSV files."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from evenhand.data.tables.formula_escaping import unescape_formula
from evenhand.data.tables.header import SAMPLE_ROW_COUNT, can_be_header, has_width, select_header
from evenhand.data.tables.source import MAX_CELL_CHARACTERS, Rows, normalize_column_name
from evenhand.data.tables.text import TextFile
from evenhand.utils.errors import InputError

SEPARATORS = "\t,;|"
NO_SEPARATOR = "\x1f"
PREDICTION_COLUMNS = {"prediction", "harmful"}  # A file with these has escaped formulas.
SAMPLE_LINE_COUNT = 200


@dataclass(frozen=True)
class _Record:
    first_line: int
    last_line: int
    cells: list[str]


class DelimitedSource:
    """A `RowSource` whose header and separator are selected to match `required_columns`."""

    def __init__(self, file: TextFile, required_columns: Sequence[str]) -> None:
        self.file, self.required_columns = file, required_columns
        csv.field_size_limit(MAX_CELL_CHARACTERS + 1)  # One more, for a formula's escape.
        lines = [
            line[:MAX_CELL_CHARACTERS] for line in islice(file.read_lines(), SAMPLE_LINE_COUNT)
        ]
        samples = {separator: _parse_sample(lines, separator) for separator in SEPARATORS}
        candidates = _find_header_candidates(samples) or [(_Record(0, 0, []), ",")]
        best_index = select_header((record.cells for record, _ in candidates), required_columns)
        header, separator = candidates[best_index]
        self.header_line_number, self.columns = header.last_line, header.cells
        self.sample_rows = [
            record.cells
            for record in samples[separator]
            if record.first_line > header.last_line and any(record.cells)
        ]
        self.has_title = any(line.strip() for line in lines[: header.first_line - 1])
        header_text = "".join(lines[header.first_line - 1 : header.last_line])
        self.has_space_after_separator = f"{separator} " in header_text
        is_multiline = header.last_line > header.first_line
        self.has_unclosed_quote = is_multiline and header_text.count('"') % 2 == 1
        # Spreadsheets don't quote a lone column's commas or semicolons reliably.
        self.separator = separator if len(self.columns) > 1 else NO_SEPARATOR
        self.has_escaped_formulas = set(self.columns) >= PREDICTION_COLUMNS
        if self.has_escaped_formulas:
            self.columns = list(map(unescape_formula, self.columns))

    def is_table(self) -> bool:
        """Return whether the file has a header, as opposed to being a plain list of texts."""
        required_keys = set(map(normalize_column_name, self.required_columns))
        has_required = required_keys <= set(map(normalize_column_name, self.columns))
        width = len(self.columns)
        if width < 2:
            return has_required and not self.has_title
        if has_required and self.separator == "\t":
            return True
        is_rectangular = {len(row) for row in self.sample_rows} == {width}
        columns = zip(*self.sample_rows, strict=True) if is_rectangular else ()
        if any(all(map(str.isdecimal, column)) for column in columns):
            return True
        if self.has_space_after_separator:  # Prose has commas and semicolons too.
            return False
        # A table that lacks the required column is an error, and not a list.
        return has_width(self.sample_rows, width) if has_required else is_rectangular

    def iterate_rows(self) -> Rows:
        """Yield each row's line number and values.

        Raises:
            InputError: If a row is malformed or a cell is too long.
        """
        if self.has_unclosed_quote:
            raise InputError(f"{self.file.path} has an unclosed quote in its header; close it.")
        width = len(self.columns)
        for line_number, cells in self._parse_records():
            if "".join(cells[width:]).strip():
                raise self._build_row_error(
                    line_number, f"{len(cells)} cells under {width} column names"
                )
            # With one column, a quoted empty cell is a row whose text is empty.
            if "".join(cells).strip() or len(cells) == width == 1:
                cells = cells[:width] + [""] * (width - len(cells))
                if self.has_escaped_formulas:
                    cells = list(map(unescape_formula, cells))
                yield line_number, cells

    def _parse_records(self) -> Iterator[tuple[int, list[str]]]:
        last_line = ""
        lines = (last_line := each for each in self._read_body_lines())
        quote = None if self._has_literal_quotes() else '"'
        reader = csv.reader(lines, delimiter=self.separator, quotechar=quote, strict=True)
        while True:
            previous_line_count = reader.line_num
            line_number = self.header_line_number + previous_line_count + 1
            try:
                yield line_number, next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                # An unquoted text that only begins with a quotation, as in: "Hi" she said,0
                cells = last_line.rstrip("\r\n").split(self.separator)
                is_single_line = reader.line_num == previous_line_count + 1
                is_complete_row = is_single_line and len(cells) == len(self.columns)
                if not (is_complete_row and "expected after" in str(error)):
                    raise self._build_row_error(line_number, str(error)) from error
                yield line_number, cells

    def _build_row_error(self, line_number: int, cause: str) -> InputError:
        return InputError(f"{self.file.path}, line {line_number}: {_describe_parse_error(cause)}")

    def _read_body_lines(self) -> Iterator[str]:
        return islice(self.file.read_lines(), self.header_line_number, None)

    def _has_literal_quotes(self) -> bool:
        """Return whether each line is a complete row and some are invalid CSV, as in many TSVs."""
        if self.separator in (",", NO_SEPARATOR):
            return False
        has_invalid_quoting = False
        for line in self._read_body_lines():
            if line.strip() and line.count(self.separator) != len(self.columns) - 1:
                return False
            if '"' in line and not has_invalid_quoting:
                try:
                    next(csv.reader([line], delimiter=self.separator, strict=True))
                except csv.Error:
                    has_invalid_quoting = True
        return has_invalid_quoting


def _parse_sample(lines: list[str], separator: str) -> list[_Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    records: list[_Record] = []
    first_line = 1
    with suppress(csv.Error):  # Reading the rows reports it, with its line.
        for cells in islice(reader, SAMPLE_ROW_COUNT):
            records.append(_Record(first_line, reader.line_num, [cell.strip() for cell in cells]))
            first_line = reader.line_num + 1
    return records


def _find_header_candidates(samples: dict[str, list[_Record]]) -> list[tuple[_Record, str]]:
    """Return each record that can be the header, with its separator, in file order."""
    candidates = []
    for separator, records in samples.items():
        rows = [record.cells for record in records]
        others = [sample for other, sample in samples.items() if other != separator]
        candidates += [
            (record, separator)
            for index, record in enumerate(records)
            if can_be_header(rows, index)
            and not any(_is_data_line(sample, record.first_line) for sample in others)
        ]
    return sorted(candidates, key=lambda candidate: candidate[0].first_line)


def _is_data_line(records: list[_Record], line_number: int) -> bool:
    """Return whether the line continues a quoted cell, or a table, of `records`."""
    previous_width = 0
    for record in records:
        if record.last_line >= line_number:
            return record.first_line < line_number or len(record.cells) == previous_width > 1
        previous_width = len(record.cells) or previous_width
    return False


def _describe_parse_error(cause: str) -> str:
    if "field limit" in cause:
        return (
            f"a cell is over the limit of {MAX_CELL_CHARACTERS:,} characters, or a quote is never "
            "closed; shorten the text or close the quote."
        )
    return (
        f"the row is malformed ({cause!r}); a text with a separator, a line break or a quote "
        "must be in double quotes, with inner quotes doubled."
    )
