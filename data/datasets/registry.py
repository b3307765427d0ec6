"""The published data sets and their tasks. A new data set is one module, listed in `DATASETS`."""

import logging
from typing import TYPE_CHECKING

from evenhand.data.datasets import edos, exist, olid
from evenhand.data.datasets.moderation import dataset as moderation
from evenhand.data.schema import DatasetInfo, Splits

if TYPE_CHECKING:
    from evenhand.data.datasets.discovery import DatasetFiles

log = logging.getLogger(__name__)

DATASETS = {spec.name: spec for spec in (exist.SPEC, olid.SPEC, edos.SPEC, moderation.SPEC)}
TASKS = {name: task for spec in DATASETS.values() for name, task in spec.tasks.items()}
CUSTOM_TASK = "custom"  # The task whose data and labels the user supplies.

SAMPLE_CITATION = "Evenhand's sample, model-written and model-labelled"
SAMPLE_LICENSE = "Part of Evenhand."


def read_dataset(task_name: str, files: DatasetFiles) -> tuple[DatasetInfo, Splits]:
    """Read a published data set, skipping rows with no text.

    Args:
        task_name: A key of `TASKS`.
        files: The result of `find_dataset_files` for that task.

    Returns:
        The data set's description, and the examples of each split.

    Raises:
        InputError: If a file is malformed or has an unknown label.
    """
    task = TASKS[task_name]
    spec = DATASETS[task.dataset_name]
    splits = spec.read_splits(task, files.files)
    blank_ids = [each.id for split in splits.values() for each in split if not each.text.strip()]
    if blank_ids:
        log.warning(
            f"  Left out {len(blank_ids):,} rows with no text, from id {', '.join(blank_ids[:10])}"
        )
    info = DatasetInfo(
        task=task_name,
        labels=task.labels,
        benign=task.benign,
        citation=SAMPLE_CITATION if files.sample else spec.citation,
        sample=files.sample,
        license=SAMPLE_LICENSE if files.sample else spec.license,
        caveat=spec.caveat,
        is_multi_label=task.is_multi_label,
        label_weights=dict(task.label_weights),
        max_flag_rates=dict(task.max_flag_rates),
    )
    return info, {
        name: [each for each in examples if each.text.strip()] for name, examples in splits.items()
    }
