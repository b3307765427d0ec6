"""Standard input and output as files, spooled to disk so that memory stays bounded."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from evenhand.data.tables.reader import get_format_suffix
from evenhand.utils.atomic import atomic_write

STANDARD_STREAM = Path("-")


@contextmanager
def open_seekable_source(source: Path, table_format: str | None) -> Iterator[Path]:
    """Yield `source` or, for a pipe, a temporary copy with the suffix of `table_format`."""
    if source != STANDARD_STREAM and not source.is_fifo():
        yield source
        return
    with tempfile.TemporaryDirectory(prefix="evenhand-") as directory:
        spool_path = Path(directory) / "standard-input"
        pipe = sys.stdin.buffer if source == STANDARD_STREAM else source.open("rb")
        with pipe, spool_path.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        suffix = f".{table_format}" if table_format else get_format_suffix(source) or ".csv"
        yield spool_path.rename(spool_path.with_suffix(suffix))


@contextmanager
def open_destination(output_path: Path) -> Iterator[Path]:
    """Yield a temporary path whose content is moved to `output_path` on success."""
    if output_path != STANDARD_STREAM:
        with atomic_write(output_path) as temporary_path:
            yield temporary_path
        return
    with tempfile.TemporaryDirectory(prefix="evenhand-") as directory:
        temporary_path = Path(directory) / "standard-output"
        with redirect_stdout(sys.stderr):
            yield temporary_path
        with temporary_path.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.buffer.flush()
