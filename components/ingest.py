"""Read a task's files into the splits that every later step uses. TFX: ExampleGen."""

import logging
from dataclasses import dataclass
from pathlib import Path

from evenhand.components.artifacts import Dataset
from evenhand.components.base import CachePolicy, component
from evenhand.data.datasets.custom import CustomDatasetConfig, read_custom_dataset
from evenhand.data.datasets.discovery import DatasetFiles, find_dataset_files
from evenhand.data.datasets.registry import read_dataset
from evenhand.data.schema import DatasetInfo
from evenhand.utils.errors import InputError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class IngestConfig:
    """The task and its files. `custom_dataset` is None for a published data set."""

    task: str
    data: Path | None
    test_data: Path | None
    custom_dataset: CustomDatasetConfig | None


def find_input_files(config: IngestConfig) -> DatasetFiles:
    """Locate the task's files, downloading them if necessary.

    Raises:
        InputError: If a file is missing.
    """
    if config.custom_dataset is None:
        return find_dataset_files(config.task, config.data)
    files = {"data": config.data, "test-data": config.test_data}
    for option, path in files.items():
        if path and not path.exists():
            raise InputError(f"--{option} {path} doesn't exist; give a table of labelled texts.")
    return DatasetFiles({option: path for option, path in files.items() if path})


@component(
    cache_policy=CachePolicy.PROTECT_CONFIG,
    find_sources=lambda config: list(find_input_files(config).files.values()),
    location_fields=("data", "test_data"),
)
def ingest_dataset(config: IngestConfig, output: Dataset) -> None:
    """Read and split the data."""
    input_files = find_input_files(config)
    if config.custom_dataset:
        custom = read_custom_dataset(
            config.custom_dataset, input_files.files["data"], input_files.files.get("test-data")
        )
        output.skipped_lines.write(custom.skipped_lines)
        splits = custom.splits
        info = DatasetInfo(
            config.task,
            custom.labels,
            custom.benign,
            "Your own data",
            sample=False,
            license="Your own.",
            is_multi_label=custom.is_multi_label,
        )
    else:
        info, splits = read_dataset(config.task, input_files)
    output.info.write(info)
    output.write_splits(splits)
    log.info("  " + ", ".join(f"{len(examples):,} {name}" for name, examples in splits.items()))
