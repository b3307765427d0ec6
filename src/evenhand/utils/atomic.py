"""Atomic file writes and directory locks."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from evenhand.utils.errors import InputError


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block exits without an exception.

    Raises:
        InputError: If `path` is a directory or can't be written.
    """
    if path.is_dir():
        raise InputError(f"{path} is a directory; name a file to write.")
    temporary_path = path.with_name(f".partial-{os.getpid()}-{path.name}")
    with convert_write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary_path.touch()
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def convert_write_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError` from the first write to the user's `path` into an `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Can't write to {path} ({error.strerror}); choose another.") from error


@contextmanager
def lock_directory(directory: Path, job: str) -> Iterator[None]:
    """Create a directory, and hold an exclusive lock on it.

    Args:
        directory: The directory to lock.
        job: The kind of job, for the error message.

    Raises:
        InputError: If it is already locked or can't be written.
    """
    lock = FileLock(directory / ".lock", timeout=0)
    with convert_write_errors(directory):
        directory.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout as error:
            raise InputError(
                f"Another {job} is writing to {directory}; wait for it, or choose another --out."
            ) from error
    try:
        yield
    finally:
        lock.release()


def write_json(path: Path, content: object) -> None:
    """Write `content` to `path` atomically, as indented JSON."""
    with atomic_write(path) as temporary_path:
        temporary_path.write_text(json.dumps(content, indent=2, default=str) + "\n")
