"""A plain list of texts, one on each line, with no header and no quoting."""

from evenhand.data.tables.source import Rows
from evenhand.data.tables.text import TextFile


class PlainTextSource:
    """A `RowSource` with the single column `column`."""

    def __init__(self, file: TextFile, column: str) -> None:
        self.file, self.columns = file, [column]

    def iterate_rows(self) -> Rows:
        """Yield the number and text of each non-blank line."""
        for line_number, line in enumerate(self.file.read_lines(), 1):
            if line.strip():
                yield line_number, [line.rstrip("\r\n")]
