"""Streaming the values of a JSON Lines file or of a top-level JSON array."""

import json
import re
from collections.abc import Iterator
from typing import Any

from evenhand.data.tables.source import MAX_LINE_CHARACTERS
from evenhand.data.tables.text import TextFile
from evenhand.utils.errors import InputError

_WHITESPACE_PATTERN = re.compile(r"[\s\ufeff]*")  # Concatenated files keep their byte order marks.
_DECODER = json.JSONDecoder(strict=False)


class JsonStream:
    """Iterates once over (line number, value), with a top-level array's items as the values."""

    def __init__(self, file: TextFile) -> None:
        self.path, self.chunks = file.path, file.read_chunks()
        self.buffer, self.offset, self.line_number = "", 0, 1
        self.is_exhausted = False

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        while self._peek_character():
            if not self._accept_character("["):
                yield self._decode_value()
                continue
            while not self._accept_character("]"):
                yield self._decode_value()
                if not self._accept_character(",") and self._peek_character() != "]":
                    raise self._build_syntax_error("Expecting ',' or ']'")

    def _decode_value(self) -> tuple[int, Any]:
        self._peek_character()
        try:
            value, end = _DECODER.raw_decode(self.buffer, self.offset)
        except json.JSONDecodeError as error:
            is_truncated = error.msg.startswith("Unterminated") or error.pos > len(self.buffer) - 10
            if self.is_exhausted or not is_truncated:
                raise self._build_syntax_error(error.msg) from error
            value, end = None, len(self.buffer)
        except (ValueError, RecursionError) as error:
            raise self._build_syntax_error("a number or the nesting is too large") from error
        if end - self.offset > MAX_LINE_CHARACTERS:
            raise InputError(
                f"{self.path}, line {self.line_number}: a JSON value is over the limit of "
                f"{MAX_LINE_CHARACTERS:,} characters; write one object for each row "
                '(in pandas, orient="records").'
            )
        line_number = self.line_number
        self._advance_to(end)
        return line_number, value

    def _accept_character(self, character: str) -> bool:
        is_next = self._peek_character() == character
        self.offset += is_next
        return is_next

    def _peek_character(self) -> str:
        """Skip whitespace, and buffer enough to hold any value that is within the limit."""
        while True:
            if whitespace := _WHITESPACE_PATTERN.match(self.buffer, self.offset):
                self._advance_to(whitespace.end())
            if self.is_exhausted or len(self.buffer) - self.offset > MAX_LINE_CHARACTERS:
                return self.buffer[self.offset : self.offset + 1]
            self._fill_buffer()

    def _fill_buffer(self) -> None:
        chunks, size = [self.buffer[self.offset :]], 0
        while size < MAX_LINE_CHARACTERS and not self.is_exhausted:
            chunks.append(next(self.chunks, ""))
            size += len(chunks[-1])
            self.is_exhausted = not chunks[-1]
        self.buffer, self.offset = "".join(chunks), 0

    def _advance_to(self, offset: int) -> None:
        self.line_number += self.buffer.count("\n", self.offset, offset)
        self.offset = offset

    def _build_syntax_error(self, cause: str) -> InputError:
        return InputError(
            f"{self.path}, line {self.line_number} isn't valid JSON ({cause}); "
            "give an array of objects, or one object on each line."
        )
