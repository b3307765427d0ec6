"""Check the data before training, without changing it. TFX: StatisticsGen and ExampleValidator."""

import logging
import textwrap
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

from tabulate import tabulate

from evenhand.components.artifacts import (
    Dataset,
    DatasetStatistics,
    DuplicateReport,
    ValidationReport,
)
from evenhand.components.base import component
from evenhand.data.duplicates import compute_duplicate_key
from evenhand.data.multi_label import MIN_POSITIVE_TARGET, encode_outcomes
from evenhand.data.schema import SPLIT_NAMES, Example, Splits
from evenhand.utils.errors import InputError

log = logging.getLogger(__name__)


@component()
def validate_dataset(dataset: Dataset, output: DatasetStatistics) -> None:
    """Report class counts and duplicates.

    Raises:
        InputError: If a split is empty, or the training split has one class.
    """
    info, splits = dataset.info.read(), dataset.read_splits()
    for name, examples in splits.items():
        if not examples:
            raise InputError(
                f"The {name} split has no rows; check that the data is complete, or add more."
            )
    if len({example.label for example in splits["train"]}) < 2:
        raise InputError(
            f"Every training row is labelled {splits['train'][0].label}; "
            "a classifier needs rows of two classes or more."
        )
    count_rows = _count_labels if info.is_multi_label else _count_classes
    report: ValidationReport = {
        "notice": info.notice,
        "class_counts": {name: count_rows(splits[name], info.labels) for name in SPLIT_NAMES},
        **_find_duplicates(splits),
    }
    output.report.write(report)
    log.info(textwrap.indent(_format_report(report), "  "))
    for label, count in report["class_counts"]["train"].items():
        if not count:
            log.warning(f"  No training row is labelled {label}, so the model can't learn it")


def _count_classes(examples: list[Example], labels: Sequence[str]) -> dict[str, int]:
    counts = Counter(example.label for example in examples)
    return {label: counts[label] for label in labels}


def _count_labels(examples: list[Example], labels: Sequence[str]) -> dict[str, int]:
    """Count the rows known to have each label, and those known not to."""
    is_known, is_positive = encode_outcomes(examples, labels)
    counts: dict[str, int] = {}
    for label, known, positive in zip(labels, is_known.T, is_positive.T, strict=True):
        counts |= {label: int(positive.sum()), f"not {label}": int((known & ~positive).sum())}
    return counts


def _have_conflicting_labels(examples: list[Example]) -> bool:
    if examples[0].targets is None:
        return len({example.label for example in examples}) > 1
    outcomes = {
        (label, target >= MIN_POSITIVE_TARGET)
        for example in examples
        for label, target in (example.targets or {}).items()
    }
    return len(outcomes) > len(dict(outcomes))


def _find_duplicates(splits: Splits) -> DuplicateReport:
    clusters_by_key: dict[str, Splits] = defaultdict(lambda: defaultdict(list))
    for name, examples in splits.items():
        for example in examples:
            clusters_by_key[compute_duplicate_key(example.text)][name].append(example)
    clusters = list(clusters_by_key.values())
    merged = ([each for examples in cluster.values() for each in examples] for cluster in clusters)
    return {
        "repeated_texts": {
            name: [_list_ids(each[name]) for each in clusters if len(each.get(name, [])) > 1]
            for name in splits
        },
        "conflicting_labels": [
            _list_ids(examples) for examples in merged if _have_conflicting_labels(examples)
        ],
        "leaks": {
            f"{first}/{second}": [
                _list_ids(cluster[first] + cluster[second])
                for cluster in clusters
                if first in cluster and second in cluster
            ]
            for first, second in combinations(splits, 2)
        },
    }


def _list_ids(examples: list[Example]) -> list[str]:
    return [example.id for example in examples]


def _format_report(report: ValidationReport) -> str:
    counts = report["class_counts"]
    rows = [[label, *(counts[name][label] for name in SPLIT_NAMES)] for label in counts["train"]]

    def format_counts(clusters: dict[str, list[list[str]]]) -> str:
        return ", ".join(f"{len(ids)} in {name}" for name, ids in clusters.items())

    return "\n".join(
        [
            tabulate(rows, ["class", *SPLIT_NAMES], "plain", intfmt=","),
            f"Repeated texts: {format_counts(report['repeated_texts'])}",
            f"Texts with conflicting labels: {len(report['conflicting_labels'])}",
            f"Texts leaked between splits: {format_counts(report['leaks'])}",
        ]
    )
