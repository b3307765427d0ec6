"""Header detection among title rows and data rows."""

import re
from collections.abc import Iterable, Sequence

from evenhand.data.tables.source import normalize_column_name

MAX_TITLE_ROWS = 19
SAMPLE_ROW_COUNT = 40  # The title rows, the header and some data rows.
_NUMBER_OR_DATE_PATTERN = re.compile(r"[+-]?\d[\d.,:/ -]*")

Cells = Sequence[str]


def can_be_header(rows: Sequence[Cells], index: int) -> bool:
    """Return whether `rows[index]` starts a table, so that only title rows are above it.

    Args:
        rows: The file's first rows, blank ones included, with their cells stripped.
        index: The candidate's index in `rows`.
    """
    candidate = rows[index]
    if index > MAX_TITLE_ROWS or not any(candidate):
        return False
    rows_above = [row for row in rows[:index] if any(row)]
    if not rows_above:
        return True
    width = _measure_width(candidate)
    rows_below = [row for row in rows[index + 1 :] if any(row)]
    # In a double-spaced file a blank row separates nothing.
    is_double_spaced = len(rows_above) > 1 and not any(map(any, rows[1 : index + 2 : 2]))
    is_separated = not any(rows[index - 1]) and not is_double_spaced
    if _count_values(candidate) == 1:
        return is_separated and all(_count_values(row) == 1 for row in rows_above)
    if not (is_separated or has_width(rows_below, width)):
        return False
    has_data_values = any(map(_NUMBER_OR_DATE_PATTERN.fullmatch, candidate))

    def is_title(row: Cells) -> bool:
        if _measure_width(row) == 1 or row[0].endswith(":") or row[0].startswith("# "):
            return True
        if has_data_values:
            return False
        if _count_values(row) == 1 or _measure_width(row) < width:
            return True
        if all(candidate[:width]) and row[0] and not all(row[:width]):
            return True  # Group names over merged cells, in a two-row header.
        is_key_value_pair = width == 2 and any(map(any, rows[index + 1 : index + 2]))
        return is_separated and (_measure_width(row) > width or is_key_value_pair)

    return all(map(is_title, rows_above))


def select_header(candidates: Iterable[Cells], required_columns: Sequence[str]) -> int:
    """Return the index of the first candidate with the most `required_columns` names.

    If none has them all, one with several cells is preferred to a title.
    """
    required_keys = set(map(normalize_column_name, required_columns))

    def score_candidate(names: Cells) -> tuple[int, bool]:
        match_count = len(required_keys & set(map(normalize_column_name, names)))
        return match_count, match_count == len(required_keys) or _count_values(names) > 1

    scores = list(map(score_candidate, candidates))
    return scores.index(max(scores))


def has_width(rows: Sequence[Cells], width: int) -> bool:
    """Return whether most of `rows` have at least `width` cells."""
    return 2 * sum(len(row) >= width for row in rows) > len(rows)


def _count_values(row: Cells) -> int:
    return sum(map(bool, row))


def _measure_width(row: Cells) -> int:
    return max(index for index, cell in enumerate(row, 1) if cell)
