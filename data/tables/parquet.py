"""Parquet: one file, or a directory of them as Spark writes it."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from evenhand.data.tables.source import Rows
from evenhand.utils.errors import InputError

BATCH_ROW_COUNT, BUFFER_BYTES = 256, 1 << 20
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
TRANSACTION_LOGS = ("_delta_log", ".hoodie")


class ParquetSource:
    """A `RowSource` for a Parquet file or directory. `types` holds the columns' Arrow types."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.files = _list_data_files(path) if path.is_dir() else [path]
        schemas = list(map(self._read_schema, self.files))
        try:
            self.schema = (
                pa.unify_schemas(schemas, promote_options="permissive")
                if len(schemas) > 1
                else schemas[0]
            )
        except pa.ArrowException as error:
            raise InputError(
                f"The files in {path} have incompatible schemas ({_summarize_error(error)}); "
                "give a directory that holds one table."
            ) from error
        self.columns: list[str] = self.schema.names
        self.types: list[pa.DataType] = self.schema.types

    def iterate_rows(self) -> Rows:
        """Return an iterator over each row's number and values."""
        return enumerate(chain.from_iterable(map(self._read_rows, self.files)), 1)

    def _read_schema(self, path: Path) -> pa.Schema:
        with _open_file(path) as file:
            schema = file.schema_arrow
        names = [name for name in self._parse_partition(path) if name not in schema.names]
        return pa.schema([*schema, *(pa.field(name, pa.string()) for name in names)])

    def _read_rows(self, path: Path) -> Iterator[list[Any]]:
        partition = self._parse_partition(path)
        with _open_file(path) as file:
            for batch in file.iter_batches(BATCH_ROW_COUNT, use_threads=False):
                columns = [column.to_pylist() for column in batch.columns]
                if batch.schema.names != self.columns:
                    by_name = dict(zip(batch.schema.names, columns, strict=True))
                    columns = [
                        by_name.get(name, [partition.get(name)] * len(batch))
                        for name in self.columns
                    ]
                yield from map(list, zip(*columns, strict=True))

    def _parse_partition(self, path: Path) -> dict[str, str | None]:
        """Return the values of Hive's `name=value` directories, as strings so that 007 is kept."""
        pairs = (part.partition("=") for part in path.relative_to(self.path).parts[:-1])
        return {
            unquote(name): None if value == NULL_PARTITION else unquote(value)
            for name, separator, value in pairs
            if separator
        }


def _list_data_files(directory: Path) -> list[Path]:
    if any((directory / name).exists() for name in TRANSACTION_LOGS):
        raise InputError(
            f"{directory} is a Delta or Hudi table, whose files include deleted rows; "
            "export it as plain Parquet."
        )

    def is_metadata(name: str) -> bool:
        return name.startswith(".") or (name.startswith("_") and "=" not in name)

    files = sorted(
        path
        for path in directory.rglob("*")
        if path.is_file() and not any(map(is_metadata, path.relative_to(directory).parts))
    )
    if not files:
        raise InputError(f"{directory} is a directory with no Parquet files; check the path.")
    return files


@contextmanager
def _open_file(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path, buffer_size=BUFFER_BYTES, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(
            f"{path} isn't a complete Parquet file ({_summarize_error(error)}); save it again. "
            "A directory is read only if all its data files are Parquet."
        ) from error


def _summarize_error(error: Exception) -> str:
    return " ".join(str(error).split())[:120]
