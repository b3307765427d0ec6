"""Combining the sources' rows into splits that have no text in common."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from evenhand.data.datasets.moderation.source import LABELS, Source, SourceRow
from evenhand.data.duplicates import compute_duplicate_key
from evenhand.data.multi_label import format_label
from evenhand.data.schema import SPLIT_NAMES, Example, Splits
from evenhand.utils.hashing import hash_value

EXCLUDED_SPLIT = "excluded"


@dataclass(frozen=True)
class _Candidate:
    source: Source
    row: SourceRow
    duplicate_key: str
    rank: float  # Uniform in [0, 1), and equal within a group. A row limit keeps the highest.


def merge_sources(source_rows: Iterable[tuple[Source, Iterable[SourceRow]]]) -> Splits:
    """Split, deduplicate and limit the rows of every source.

    Args:
        source_rows: Each source with its rows. A repeated text belongs to its first source.

    Returns:
        The examples of each split. No training text is in any source's validation or test split,
        even among the rows that a limit removed.
    """
    candidates: dict[str, list[_Candidate]] = defaultdict(list)
    for source, rows in source_rows:
        for row in rows:
            if key := compute_duplicate_key(row.text):
                group_key = compute_duplicate_key(row.group_text) if row.group_text else key
                rank = int(hash_value(group_key)[:12], 16) / 16**12
                split_name = row.split_name or _assign_split(rank, source.held_out_fraction)
                if row.id in source.excluded_ids:
                    split_name = EXCLUDED_SPLIT
                candidates[split_name].append(_Candidate(source, row, key, rank))

    published = {
        name: [each for each in candidates[name] if name not in each.source.max_rows]
        for name in ("validation", "test")
    }
    reserved = (*candidates[EXCLUDED_SPLIT], *published["validation"], *published["test"])
    used_keys = {each.duplicate_key for each in reserved}
    splits: Splits = {}
    for name in reversed(SPLIT_NAMES):
        unused = [each for each in candidates[name] if each.duplicate_key not in used_keys]
        selected = published.get(name, []) + _limit_rows(_merge_duplicates(unused), name)
        splits[name] = list(map(_build_example, selected))
        used_keys.update(each.duplicate_key for each in candidates[name])
    return {name: splits[name] for name in SPLIT_NAMES}


def _assign_split(rank: float, held_out_fraction: float) -> str:
    if rank < held_out_fraction:
        return "test"
    return "validation" if rank < 2 * held_out_fraction else "train"


def _merge_duplicates(candidates: Sequence[_Candidate]) -> list[_Candidate]:
    """Keep the first row of each text, with each label's mean over the rows that have it."""
    first_candidates: dict[str, _Candidate] = {}
    values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for candidate in candidates:
        first_candidates.setdefault(candidate.duplicate_key, candidate)
        for label, probability in candidate.row.targets.items():
            values[candidate.duplicate_key][label].append(probability)
    merged = []
    for key, first in first_candidates.items():
        targets = {label: fmean(probabilities) for label, probabilities in values[key].items()}
        merged.append(replace(first, row=replace(first.row, targets=targets)))
    return merged


def _limit_rows(candidates: Sequence[_Candidate], split_name: str) -> list[_Candidate]:
    by_source: dict[str, list[_Candidate]] = defaultdict(list)
    for candidate in candidates:
        by_source[candidate.source.name].append(candidate)
    selected = []
    for source_candidates in by_source.values():
        max_rows = source_candidates[0].source.max_rows.get(split_name)
        selected += sorted(source_candidates, key=lambda each: -each.rank)[:max_rows]
    return selected


def _build_example(candidate: _Candidate) -> Example:
    row, source_name = candidate.row, candidate.source.name
    label = format_label(row.targets, LABELS)
    return Example(f"{source_name}/{row.id}", row.text, label, source_name, targets=row.targets)
