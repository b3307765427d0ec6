"""The labels of the `moderation` task, and the types that declare one of its sources."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from evenhand.data.datasets.spec import FileLayout

OFFENSIVE, HATEFUL, SEXIST = "offensive", "hateful", "sexist"
LABELS = (OFFENSIVE, HATEFUL, SEXIST)


@dataclass(frozen=True)
class SourceRow:
    """A text as one source publishes it, without that source's markup.

    Attributes:
        id: Its identifier within the source.
        text: The text.
        targets: The probability of each label that the source determines.
        split_name: Its published split, or None to assign one by hash.
        group_text: If set, it is hashed instead of `text`, so that related rows share a split.
    """

    id: str
    text: str
    targets: dict[str, float]
    split_name: str | None = None
    group_text: str = ""


@dataclass(frozen=True)
class Source:
    """One published data set that the task includes.

    Attributes:
        layout: Its files and their download.
        read_rows: From its files by role to its rows.
        citation: The attribution for reports.
        license: The terms of use.
        max_rows: The row limit by split name. A held-out split without one stays as published.
        held_out_fraction: Of the rows without a published split, the fraction for validation, and
            again for test.
        uses_teacher: Whether the task's teacher scores its training rows.
        excluded_ids: Rows whose text is a case of HateCheck. No source may add it to training.
    """

    layout: FileLayout
    read_rows: Callable[[Mapping[str, Path]], Iterable[SourceRow]]
    citation: str
    license: str
    max_rows: Mapping[str, int]
    held_out_fraction: float = 0.0
    uses_teacher: bool = False
    excluded_ids: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """Its directory name, which is also the `source` of its examples."""
        return self.layout.directory_name
