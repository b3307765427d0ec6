"""Descriptors that give a directory's files a name and a schema in one declaration."""

import copy
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from evenhand.utils.atomic import write_json


class _HasPath(Protocol):
    path: Path


class _Serializable(Protocol):
    def write(self, path: Path) -> None: ...

    @classmethod
    def read(cls, path: Path) -> Self: ...


class TypedPath:
    """A file or subdirectory. Accessed on an object with a `path`, it is located in that path.

    Args:
        name: The file name.
        is_published: Whether it is one of a run's results.
    """

    path: Path

    def __init__(self, name: str, *, is_published: bool = False) -> None:
        self.name, self.is_published = name, is_published

    def __get__(self, directory: _HasPath | None, owner: type) -> Self:
        if directory is None:
            return self
        located = copy.copy(self)
        located.path = directory.path / self.name
        return located


class _SchemaFile[T](TypedPath):
    def __init__(self, name: str, schema: type[T], *, is_published: bool = False) -> None:
        super().__init__(name, is_published=is_published)
        self.schema = schema


class JsonFile[T](_SchemaFile[T]):
    """One JSON value, validated against `schema` when it is read."""

    def read(self) -> T:
        # Unlike pydantic's parser, `json` accepts the lone surrogates that a user's text can hold.
        return TypeAdapter(self.schema).validate_python(json.loads(self.path.read_text()))

    def write(self, value: T) -> None:
        write_json(self.path, TypeAdapter(self.schema).dump_python(value, warnings=False))


class JsonLinesFile[T](_SchemaFile[T]):
    """One instance of the flat dataclass `schema` on each line."""

    def read(self) -> list[T]:
        with self.path.open() as file:
            return [self.schema(**json.loads(line)) for line in file]

    def write(self, records: Iterable[T]) -> None:
        with self.path.open("w") as file:
            file.writelines(json.dumps(vars(record)) + "\n" for record in records)


class ObjectFile[T: _Serializable](_SchemaFile[T]):
    """An instance of a class that defines its own `read` and `write`."""

    def read(self) -> T:
        return self.schema.read(self.path)

    def write(self, value: T) -> None:
        value.write(self.path)


class ArrayFile(TypedPath):
    """A float32 array in NumPy's format."""

    def read(self) -> NDArray[np.float32]:
        return np.asarray(np.load(self.path), np.float32)

    def write(self, array: NDArray[np.float32]) -> None:
        np.save(self.path, array)
