"""Decompressing and decoding a text file in constant memory."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from evenhand.data.tables.source import MAX_LINE_CHARACTERS, build_length_error
from evenhand.utils.errors import InputError

GZIP_MAGIC = b"\x1f\x8b"
MAX_LINE_BYTES = 4 * MAX_LINE_CHARACTERS
MAX_SAMPLE_BYTES = 16 << 20
HEAD_LINE_COUNT = 20

# A decoder reads ahead, so its exception can't give the line. No valid text has a lone surrogate.
INVALID_BYTE_MARKER, ERROR_HANDLER = "\udcff", "evenhand.mark"
codecs.register_error(
    ERROR_HANDLER, lambda error: (INVALID_BYTE_MARKER, cast(UnicodeDecodeError, error).end)
)


class TextFile:
    """A text file, gzipped or not, in `encoding` or else the detected one."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path, self.encoding = path, encoding or _detect_encoding(path)

    def read_lines(self) -> Iterator[str]:
        """Yield each line with its terminator.

        Raises:
            InputError: If a line is too long or can't be decoded.
        """
        for line_number, chunk in enumerate(self.read_chunks(), 1):
            if len(chunk) > MAX_LINE_CHARACTERS:
                raise build_length_error(self.path, line_number, "the line", MAX_LINE_CHARACTERS)
            yield chunk

    def read_chunks(self) -> Iterator[str]:
        """Yield each line, in several chunks if it is over `MAX_LINE_CHARACTERS`.

        Raises:
            InputError: If a line can't be decoded.
        """
        line_number = 1
        with (
            _open_binary(self.path) as binary,
            io.TextIOWrapper(binary, self.encoding, ERROR_HANDLER, newline="") as file,
        ):
            try:
                while chunk := file.readline(MAX_LINE_CHARACTERS + 1):
                    if INVALID_BYTE_MARKER in chunk:
                        raise self._build_decode_error(line_number)
                    yield chunk.removeprefix("\ufeff") if line_number == 1 else chunk
                    line_number += chunk.endswith(("\n", "\r"))
            except UnicodeError as error:  # A missing byte order mark bypasses the handler.
                raise self._build_decode_error(line_number) from error

    def _build_decode_error(self, line_number: int) -> InputError:
        return InputError(
            f"{self.path}, line {line_number} isn't valid {self.encoding} text; "
            "name the file's encoding with --encoding, or save all of it as UTF-8."
        )


@contextmanager
def _open_binary(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as file:
            is_gzip = file.peek().startswith(GZIP_MAGIC)
            yield io.BufferedReader(gzip.GzipFile(fileobj=file)) if is_gzip else file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} isn't a complete gzip file ({error}); copy it again.") from error


def _detect_encoding(path: Path) -> str:
    """Return UTF-16, UTF-32 or Windows-1252 if chardet finds it, and otherwise UTF-8.

    chardet confuses the other code pages on short texts, so they need --encoding.
    """
    import chardet  # Slow to import, and the task registry imports this module.

    sample = _sample_non_ascii_lines(path)
    result = chardet.detect(
        sample, encoding_era=chardet.EncodingEra.MODERN_WEB, max_bytes=MAX_SAMPLE_BYTES
    )
    encoding = (result["encoding"] or "utf-8").lower()
    if encoding.startswith(("utf-16", "utf-32")):
        return encoding
    # chardet rules out UTF-8 at the first invalid byte, whatever else the file contains.
    has_utf8 = sample.isascii() or not sample.decode(errors="ignore").isascii()
    # On short texts it may name another code page that decodes them identically.
    is_cp1252 = sample.decode(encoding, "replace") == sample.decode("cp1252", "replace")
    return "cp1252" if is_cp1252 and not has_utf8 else "utf-8"


def _sample_non_ascii_lines(path: Path) -> bytearray:
    """Return the first lines and, from the whole file, those that depend on the encoding."""
    sample = bytearray()
    with _open_binary(path) as file:
        for index, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b"")):
            if len(line) == MAX_LINE_BYTES or len(sample) > MAX_SAMPLE_BYTES:
                break
            if index < HEAD_LINE_COUNT or not line.isascii():
                sample += line
    return sample
