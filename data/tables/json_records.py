"""JSON Lines, JSON arrays and pandas' layouts. The columns are the keys of all the records."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from evenhand.data.tables.json_stream import JsonStream
from evenhand.data.tables.source import MAX_COLUMNS, Rows, normalize_column_name
from evenhand.data.tables.text import TextFile
from evenhand.utils.errors import InputError


class JsonSource:
    """A `RowSource` for JSON. A bare string is a value of the only required column."""

    def __init__(self, file: TextFile, required_columns: Sequence[str]) -> None:
        self.file, self.required_columns = file, required_columns
        names: dict[str, None] = {}
        # Keys that differ only in case are one column, unless one record has both.
        self.case_sensitive_keys: set[str] = set()
        for _, record in self._read_records():
            names |= dict.fromkeys(record)
            if len(set(map(normalize_column_name, record))) < len(record):
                counts = Counter(map(normalize_column_name, record))
                self.case_sensitive_keys |= {key for key, count in counts.items() if count > 1}
            if len(names) > MAX_COLUMNS:
                break
        self.columns = list(required_columns)  # An empty file has no rows, and lacks no column.
        if names:
            columns: dict[str, str] = {}
            for name in names:
                columns.setdefault(self._normalize_key(name), name)
            self.columns = list(names if len(names) > MAX_COLUMNS else columns.values())

    def iterate_rows(self) -> Rows:
        """Yield each row's line number and values."""
        keys = list(map(self._normalize_key, self.columns))
        for line_number, record in self._read_records():
            values = {self._normalize_key(name): value for name, value in record.items()}
            yield line_number, [values.get(key) for key in keys]

    def _normalize_key(self, name: str) -> str:
        key = normalize_column_name(name)
        return name if key in self.case_sensitive_keys else key

    def _read_records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        stream = iter(JsonStream(self.file))
        head = list(islice(stream, 2))
        if len(head) == 1 and isinstance(document := head[0][1], dict):
            head = [
                (head[0][0], record) for record in _unpack_document(document, self.required_columns)
            ]
        row_number = 0
        for line_number, record in chain(head, stream):
            # Records that share a line are numbered consecutively, since callers identify rows so.
            row_number = max(line_number, row_number + 1)
            if isinstance(record, str) and len(self.required_columns) == 1:
                record = {self.required_columns[0]: record}
            if not isinstance(record, dict):
                raise InputError(
                    f"{self.file.path}, line {row_number} isn't a JSON object; write one object "
                    'for each row (in pandas, orient="records" instead of "values").'
                )
            yield row_number, record


def _unpack_document(document: dict[str, Any], required_columns: Sequence[str]) -> list[Any]:
    """Return the records of a file's only object, which may be a whole table or one record."""
    values = list(document.values())
    match document:
        case {"columns": list(names), "data": list(rows)} if all(  # orient="split"
            isinstance(row, list) and len(row) == len(names) for row in rows
        ):
            return [dict(zip(map(str, names), row, strict=True)) for row in rows]
    if values and all(map(_is_indexed, values)):  # orient="columns"
        indices = dict.fromkeys(chain.from_iterable(values))
        return [{name: cells.get(index) for name, cells in document.items()} for index in indices]
    if _is_indexed(document):  # orient="index", or a Series
        return values
    is_columnar = len(values) > 1 and all(isinstance(value, list) for value in values)
    if is_columnar and len(set(map(len, values))) == 1:  # to_dict("list")
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if not set(map(normalize_column_name, required_columns)) & set(
        map(normalize_column_name, document)
    ):
        # orient="table", or an API response that wraps its records.
        arrays = [value for value in values if isinstance(value, list) and value]
        if len(arrays) == 1 and all(isinstance(item, dict) for item in arrays[0]):
            return arrays[0]
    return [document]


def _is_indexed(value: Any) -> bool:
    return isinstance(value, dict) and bool(value) and all(map(str.isdecimal, value))
