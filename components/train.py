"""Train the classifier, and keep the weights with the best validation score. TFX: Trainer."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from evenhand.components.artifacts import AugmentedData, Dataset, TrainedModel
from evenhand.components.base import CachePolicy, component
from evenhand.data.glove import find_glove
from evenhand.models.config import Architecture, BaselineName, StrategyName, TrainingConfig
from evenhand.models.pretrained.checkpoint import list_checkpoint_files
from evenhand.models.pretrained.hub import resolve_checkpoint
from evenhand.models.training.freezing import limit_frozen_layers


@dataclass(frozen=True)
class TrainConfig:
    """The settings of the train step."""

    model: str
    architecture: Architecture
    training: TrainingConfig | BaselineName
    seed: int
    checkpoint: str | None  # A directory, or a hub name with an optional `@revision`.
    freeze_layers: int | None
    glove_release: str | None
    glove: Path | None
    strategy: StrategyName


def _find_glove_file(config: TrainConfig) -> Path | None:
    return find_glove(config.glove_release, config.glove) if config.glove_release else None


def _find_checkpoint_directory(config: TrainConfig) -> Path | None:
    return resolve_checkpoint(config.checkpoint) if config.checkpoint else None


def _resolve_training_config(config: TrainConfig) -> TrainingConfig | BaselineName:
    training, directory = config.training, _find_checkpoint_directory(config)
    if directory and isinstance(training, TrainingConfig):
        return limit_frozen_layers(training, config.architecture, directory, config.freeze_layers)
    return training


def _find_sources(config: TrainConfig) -> list[Path]:
    _resolve_training_config(config)  # Rejects an unusable checkpoint before any step runs.
    directory = _find_checkpoint_directory(config)
    files = list_checkpoint_files(directory) if directory else []
    return [*files, *filter(None, [_find_glove_file(config)])]


@component(
    cache_policy=CachePolicy.PROTECT_AND_RESUME,
    workload="training",
    find_sources=_find_sources,
    location_fields=("checkpoint", "glove"),
)
def train_classifier(
    config: TrainConfig, dataset: Dataset, augmented: AugmentedData, output: TrainedModel
) -> None:
    """Train, resuming from the last saved step that `output` holds."""
    from evenhand.evaluation.scoring import summarize_predictions
    from evenhand.models.training.procedure import TrainingData, TrainingJob, run_training
    from evenhand.models.training.trainer import PROGRESS_DIRECTORY

    job = TrainingJob(
        model_name=config.model,
        architecture=config.architecture,
        training=_resolve_training_config(config),
        seed=config.seed,
        checkpoint_name=config.checkpoint and _strip_directories(config.checkpoint),
        checkpoint_directory=_find_checkpoint_directory(config),
        glove_path=_find_glove_file(config),
        strategy_name=config.strategy,
    )
    teacher_file = augmented.teacher_probabilities
    data = TrainingData(
        info=dataset.info.read(),
        train=augmented.read_train_examples(dataset),
        validation=dataset.validation.read(),
        copies=augmented.copies.read(),
        extra=augmented.extra_examples.read(),
        related=augmented.related_examples.read(),
        teacher_probabilities=teacher_file.read() if teacher_file.path.exists() else None,
    )
    result = run_training(job, data, summarize_predictions, output.path)

    output.validation_probabilities.write(result.validation_probabilities)
    output.model_config.write(result.classifier.model_config)
    result.classifier.save_weights(output.weights.path)
    output.summary.write(result.summary)
    shutil.rmtree(output.path / PROGRESS_DIRECTORY)


def _strip_directories(checkpoint: str) -> str:
    return Path(checkpoint).name if Path(checkpoint).is_dir() else checkpoint
