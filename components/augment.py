"""Add training data, leaving the validation and test splits unchanged. TFX: Transform."""

import json
import logging
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

from evenhand.components.artifacts import AugmentedData, Dataset, DatasetStatistics
from evenhand.components.base import CachePolicy, StepManifest, component
from evenhand.data.behavioural_cases import load_synthetic_examples
from evenhand.data.datasets.discovery import DatasetFiles, find_dataset_files
from evenhand.data.datasets.registry import TASKS
from evenhand.data.datasets.related import (
    balance_examples,
    find_related_files,
    read_related_examples,
)
from evenhand.data.datasets.spec import LabelTeacher
from evenhand.data.teacher_targets import relabel_examples
from evenhand.models.config import AugmentationMethod
from evenhand.models.pretrained.checkpoint import list_checkpoint_files
from evenhand.models.pretrained.hub import resolve_checkpoint
from evenhand.serving.distillation import predict_soft_labels
from evenhand.serving.metadata import find_saved_model
from evenhand.serving.teacher_scores import compute_teacher_scores
from evenhand.utils.errors import InputError
from evenhand.utils.run_files import RUN_RECORD_FILE

log = logging.getLogger(__name__)

MAX_DISTILLED_COPIES = 8000


@dataclass(frozen=True)
class AugmentConfig:
    """Which training data to add. `sample_augmentation` applies to the bundled sample."""

    task: str
    data: Path | None
    seed: int
    augmentation: AugmentationMethod
    sample_augmentation: AugmentationMethod
    use_synthetic_examples: bool
    use_related_data: bool
    related_data: Path | None
    teacher: Path | None


def _find_related_data(config: AugmentConfig) -> tuple[str, DatasetFiles] | None:
    """Return the related task's name and files, or None if the run uses no related data."""
    if not config.use_related_data or not (related_task := TASKS[config.task].related_task):
        return None
    # A run on the sample must need no other file.
    if not config.related_data and find_dataset_files(config.task, config.data).sample:
        return None
    return related_task, find_related_files(related_task, config.related_data, config.data)


def _get_label_teacher(config: AugmentConfig) -> LabelTeacher | None:
    return TASKS[config.task].label_teacher if config.task in TASKS else None


def _find_sources(config: AugmentConfig) -> list[Path]:
    related_data = _find_related_data(config)
    paths = list(related_data[1].files.values()) if related_data else []
    if label_teacher := _get_label_teacher(config):
        paths += list_checkpoint_files(resolve_checkpoint(label_teacher.checkpoint))
    return [*paths, find_saved_model(config.teacher)[0]] if config.teacher else paths


@component(
    cache_policy=CachePolicy.PROTECT_CONFIG,
    find_sources=_find_sources,
    location_fields=("data", "related_data", "teacher"),
)
def augment_dataset(
    config: AugmentConfig, dataset: Dataset, statistics: DatasetStatistics, output: AugmentedData
) -> None:
    """Write EDA copies, synthetic and related examples, and teachers' targets.

    `statistics` is an input only so that validation runs first.
    """
    examples = dataset.train.read()
    if label_teacher := _get_label_teacher(config):
        score_texts = partial(compute_teacher_scores, label_teacher)
        examples = relabel_examples(
            examples, dataset.info.read().labels, label_teacher, score_texts
        )
        output.relabelled_train.write(examples)
    copies: list[list[str]] = [[] for _ in examples]
    method = config.sample_augmentation if dataset.info.read().sample else config.augmentation
    if method == "eda":
        from evenhand.data.augmentation import augment_texts

        copies = augment_texts([example.text for example in examples], config.seed)
        log.info(f"  {sum(map(len, copies)):,} EDA copies")
    synthetic_labels = TASKS[config.task].synthetic_labels if config.use_synthetic_examples else {}
    extra, related = load_synthetic_examples(synthetic_labels), []
    if extra:
        log.info(f"  {len(extra):,} model-written examples")
    related_benign = None
    if related_data := _find_related_data(config):
        related_task, related_files = related_data
        related_benign = TASKS[related_task].benign
        excluded = chain(*dataset.read_splits().values())
        related = read_related_examples(related_task, related_files, excluded)

    if config.teacher:
        _check_teacher_splits(config.teacher, dataset)
        # Ordered by copy index, so that the limit takes as many copies of each example.
        copied = [
            replace(example, text=text)
            for texts in zip(*copies, strict=True)
            for example, text in zip(examples, texts, strict=True)
        ]
        extra += copied[:MAX_DISTILLED_COPIES] + related
        copies, related = [[] for _ in examples], []
        texts = [example.text for example in examples + extra]
        output.teacher_probabilities.write(predict_soft_labels(config.teacher, texts))
    output.copies.write(copies)
    output.extra_examples.write(extra)
    output.related_examples.write(balance_examples(related, related_benign, config.seed))
    if not (copies[0] or extra or related or label_teacher):
        log.info("  None")


def _check_teacher_splits(run_directory: Path, dataset: Dataset) -> None:
    """A teacher with other splits may have been trained on this run's validation or test rows."""
    try:
        manifest = json.loads((run_directory / RUN_RECORD_FILE).read_text())["steps"]["ingest"]
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"--teacher {run_directory} isn't a finished run directory.") from error

    def identify_splits(manifest: StepManifest) -> list[object]:
        settings = manifest["config"] or {}
        # Published splits follow from the files; custom ones also depend on options and release.
        custom_splits = settings.get("custom_dataset") and manifest["output"]
        return [sorted(manifest["sources"]), settings["task"], custom_splits]

    if identify_splits(manifest) != identify_splits(dataset.manifest.read()):
        raise InputError(
            f"--teacher {run_directory} was trained on another task, data or split than this."
        )
