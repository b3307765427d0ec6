"""Dotted paths, such as `data.text`, into JSON objects and Parquet structs."""

from collections.abc import Iterator, Sequence
from typing import Any

from evenhand.data.tables.source import Rows, RowSource, normalize_column_name

MAX_LISTED_DEPTH = 4
_ABSENT = object()


class NestedFieldSource:
    """`source`, with a column appended for each of `paths` that some row has."""

    def __init__(self, source: RowSource, paths: Sequence[str]) -> None:
        self.source = source
        self.paths = [path for path in paths if "." in path and self._has_field(path)]
        self.columns = [*source.columns, *self.paths]

    def iterate_rows(self) -> Rows:
        """Yield each row's line number and values."""
        for line_number, values in self.source.iterate_rows():
            fields = (self._get_field(values, path) for path in self.paths)
            yield line_number, values + [None if field is _ABSENT else field for field in fields]

    def list_paths(self) -> list[str]:
        """Return the first row's nested fields, for an error message."""
        for _, values in self.source.iterate_rows():
            record = dict(zip(self.source.columns, values, strict=True))
            return [path for path in _walk_paths(record, 0) if path not in record]
        return []

    def _has_field(self, path: str) -> bool:
        return any(
            self._get_field(values, path) is not _ABSENT for _, values in self.source.iterate_rows()
        )

    def _get_field(self, values: list[Any], path: str) -> Any:
        return _resolve_path(
            dict(zip(self.source.columns, values, strict=True)), normalize_column_name(path)
        )


def _resolve_path(value: Any, path: str) -> Any:
    if isinstance(value, dict):
        for name, child in value.items():
            key = normalize_column_name(name)
            if path == key:
                return child
            if path.startswith(f"{key}."):
                field = _resolve_path(child, path.removeprefix(f"{key}."))
                if field is not _ABSENT:
                    return field
    return _ABSENT


def _walk_paths(record: dict[str, Any], depth: int) -> Iterator[str]:
    for name, value in record.items():
        if isinstance(value, dict) and depth < MAX_LISTED_DEPTH:
            yield from (f"{name}.{path}" for path in _walk_paths(value, depth + 1))
        else:
            yield name
