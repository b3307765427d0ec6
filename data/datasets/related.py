"""Additional training examples from the training split of a task's `related_task`."""

import logging
import random
from collections.abc import Iterable
from pathlib import Path

from evenhand.data.datasets.discovery import DatasetFiles, find_dataset_files
from evenhand.data.datasets.registry import DATASETS, TASKS, read_dataset
from evenhand.data.duplicates import compute_duplicate_key
from evenhand.data.schema import Example

log = logging.getLogger(__name__)


def find_related_files(
    related_task: str, path: Path | None, data_path: Path | None
) -> DatasetFiles:
    """Locate the related task's files, downloading them if necessary.

    Args:
        related_task: A key of `TASKS`.
        path: The value of `--related-data`, which takes precedence.
        data_path: The value of `--data`. Its sibling directory precedes the default search.

    Raises:
        InputError: If a file is missing and can't be downloaded.
    """
    if path is None and data_path is not None:
        sibling = data_path.absolute().parent / TASKS[related_task].dataset_name
        path = sibling if sibling.is_dir() else None
    return find_dataset_files(related_task, path)


def read_related_examples(
    related_task: str, files: DatasetFiles, excluded: Iterable[Example]
) -> list[Example]:
    """Return the training split of `related_task` in `files`, without duplicates of `excluded`."""
    excluded_keys = {compute_duplicate_key(example.text) for example in excluded}
    examples = read_dataset(related_task, files)[1]["train"]
    retained = [each for each in examples if compute_duplicate_key(each.text) not in excluded_keys]
    log.info(
        f"  {len(retained):,} examples of {DATASETS[TASKS[related_task].dataset_name].title}, "
        f"leaving out {len(examples) - len(retained):,} that overlap"
    )
    return retained


def balance_examples(examples: list[Example], benign: str | None, seed: int) -> list[Example]:
    """Return every harmful example, and as many with the label `benign`, sampled with `seed`."""
    harmful = [example for example in examples if example.label != benign]
    harmless = [example for example in examples if example.label == benign]
    return harmful + random.Random(seed).sample(harmless, min(len(harmful), len(harmless)))
