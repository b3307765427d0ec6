"""Label normalization: matching a task's labels, and inferring a custom data set's classes."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from evenhand.utils.errors import InputError

log = logging.getLogger(__name__)

MAX_CLASSES = 50
BOOLEAN_LABEL_ALIASES = {
    **dict.fromkeys(("0", "false", "f", "no", "n"), "0"),
    **dict.fromkeys(("1", "true", "t", "yes", "y"), "1"),
}
# As R, pandas, SQL and spreadsheets write them. "none" is a common class name, so it isn't here.
MISSING_LABELS = {
    *("", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "(null)", "<null>", "\\n"),
    *("#n/a", "#na", "#n/a n/a", "#null!", "#value!", "#ref!", "#div/0!", "#name?", "#num!"),
    *("inf", "-inf", "infinity", "-infinity"),
    *("undefined", "(blank)", "?", ".", "-", "--", "\u2013", "\u2014"),
}
_QUOTED_ITEM_PATTERN = re.compile(r"""'([^']*)'|"([^"]*)\"""")
# Not 1.10, which may be a numbered category other than 1.1.
_DECIMAL_PATTERN = re.compile(r"-?\d{1,9}[.,]0+|0[.,]\d+|-?\d([.,]\d+)?e[+-]\d\d")


def match_label(
    cell: str, labels: Sequence[str], path: Path, line_number: int, field_name: str = "label"
) -> str:
    """Return the element of `labels` that equals `cell`, ignoring case and outer whitespace.

    Args:
        cell: The value in the file.
        labels: The allowed values.
        path: The file, for the error message.
        line_number: The cell's line, for the error message.
        field_name: What the cell holds, for the error message.

    Raises:
        InputError: If no label matches.
    """
    for label in labels:
        if label.casefold() == cell.strip().casefold():
            return label
    raise InputError(
        f"{path}, line {line_number}: the {field_name} {cell[:60]!r} isn't one of "
        f"{', '.join(labels)}; correct it or remove the row."
    )


def normalize_label(cell: str) -> str:
    """Normalize a label's case, spacing and number format, and the order of a list's items."""
    label = " ".join(unicodedata.normalize("NFKC", cell).split()).casefold()
    if _DECIMAL_PATTERN.fullmatch(label):
        return f"{float(label.replace(',', '.')):.12g}"
    if label.startswith(("[", "(", "{")) and (matches := _QUOTED_ITEM_PATTERN.findall(label)):
        items = {"".join(match).strip() for match in matches}
        is_list = not _QUOTED_ITEM_PATTERN.sub("", label).strip("[](){}, ")
    else:
        items = {item.strip() for item in re.split("[,;|]", label)}
        is_list = len(items) > 1
    # Order matters among numbers, as in a one-hot vector.
    is_set = is_list and (len(items) == 1 or all(re.search(r"[^\W\d]", item) for item in items))
    return ", ".join(sorted(items)) if is_set else label


def is_missing_label(cell: str, benign: str | None) -> bool:
    """Return whether `cell` is empty, or a missing-value marker other than the `benign` label."""
    key = normalize_label(cell)
    return not key or (key in MISSING_LABELS and key != normalize_label(benign or ""))


class LabelEncoder:
    """The classes of a user's label column, with the benign class first.

    Args:
        cells: Every value of the column.
        benign: The value of `--benign`.
        path: The file, for error messages.

    Raises:
        InputError: If a label is missing, `benign` isn't a class, or there are too many classes.
    """

    def __init__(self, cells: Iterable[str], benign: str | None, path: Path) -> None:
        counts = Counter(cell.strip() for cell in cells)
        if missing := [cell for cell in counts if is_missing_label(cell, benign)]:
            raise InputError(
                f"Some rows of {path} have the missing-value label {missing[0]!r}; label them, "
                "remove them, or pass --benign if it marks harmless texts."
            )
        keys = set(map(normalize_label, counts))
        self.aliases: dict[str, str] = {}
        if _are_booleans(keys):
            self.aliases = BOOLEAN_LABEL_ALIASES
        elif _are_fractions(keys):
            self.aliases = {key: str(int(float(key) >= 0.5)) for key in keys | {"0", "1"}}
            log.info(
                "  The labels are fractions from 0 to 1; 0.5 and above becomes 1, and the rest 0"
            )
        self.labels_by_key: dict[str, str] = {}
        for cell, _ in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
            key = self._compute_key(cell)
            self.labels_by_key.setdefault(key, key if _DECIMAL_PATTERN.fullmatch(cell) else cell)
        label_list = str(sorted(label[:40] for label in self.labels_by_key.values())[:MAX_CLASSES])
        if len(self.labels_by_key) > MAX_CLASSES:
            raise InputError(
                f"The label column of {path} has {len(self.labels_by_key):,} different values, "
                f"and the limit is {MAX_CLASSES}; check --label-column, or merge some classes."
            )
        if benign is None or self._compute_key(benign) not in self.labels_by_key:
            problem = "no --benign was given" if benign is None else f"none is {benign!r}"
            raise InputError(
                f"The labels in {path} are {label_list}, and {problem}; "
                "name the one for harmless texts with --benign."
            )
        self.benign = self.get_label(benign)
        sorted_labels = (self.labels_by_key[key] for key in sorted(self.labels_by_key))
        self.labels = tuple(dict.fromkeys([self.benign, *sorted_labels]))

    def get_label(self, cell: str) -> str:
        """Return the class name of `cell`, in its most frequent spelling."""
        return self.labels_by_key[self._compute_key(cell)]

    def _compute_key(self, cell: str) -> str:
        return self.aliases.get(normalize_label(cell), normalize_label(cell))


def _are_booleans(keys: set[str]) -> bool:
    """Return whether 1, Y and T mean true, as opposed to being codes among others like them."""
    if keys in ({"n", "f"}, {"y", "t"}):
        return False
    other_keys = keys - BOOLEAN_LABEL_ALIASES.keys()
    return other_keys != keys and all(re.search(r"[^\W\d]{2}", key) for key in other_keys)


def _are_fractions(keys: set[str]) -> bool:
    """Return whether the labels are fractions, such as of raters who marked a text harmful."""
    return all(re.fullmatch(r"0(\.\d+)?|1", key) for key in keys) and len(keys) > 2
