"""The training loop: early stopping, best weights, and resuming from the last saved step."""

import logging
import math
import time
from collections.abc import Callable
from pathlib import Path

from evenhand.models.backend import tf
from evenhand.models.classifier import TextClassifier
from evenhand.models.config import TrainingConfig
from evenhand.models.training.checkpointing import EpochProgress, TrainingCheckpoint
from evenhand.models.training.dataset import TrainingDataset
from evenhand.models.training.distribution import average_across_workers
from evenhand.models.training.summary import EpochMetrics
from evenhand.models.training.train_step import TrainStep
from evenhand.utils.errors import DivergedError
from evenhand.utils.progress import open_progress_bar

log = logging.getLogger(__name__)

PROGRESS_DIRECTORY = "progress"
WARMUP_FRACTION = 0.1
MAX_EPOCHS_FOR_MIN_STEPS = 20
METRIC_TITLES = {"loss": "loss", "macro_f1": "validation macro-F1", "accuracy": "accuracy"}


def train_model(
    classifier: TextClassifier,
    dataset: TrainingDataset,
    validate_epoch: Callable[[int], EpochMetrics],
    seed: int,
    directory: Path,
    strategy: tf.distribute.Strategy | None = None,
) -> list[EpochMetrics]:
    """Train `classifier`, and leave it with the best epoch's weights.

    Args:
        classifier: The model.
        dataset: The training sequences and the hyperparameters.
        validate_epoch: Returns the validation metrics, given the epoch number from 1.
        seed: Determines the batch order and the counterfactuals.
        directory: Receives the logs and the resumable state.
        strategy: The distribution strategy.

    Returns:
        Each epoch's metrics.

    Raises:
        DivergedError: If the loss is not finite.
        EvenhandError: If the stored state is damaged, or differs between workers.
    """
    training_config = dataset.training
    train_step = TrainStep(classifier, training_config, strategy)
    checkpoint = TrainingCheckpoint(directory / PROGRESS_DIRECTORY, train_step)
    history, progress = checkpoint.restore()
    if progress.step_count:
        log.info("  Resuming after step %d of epoch %d", progress.step_count, len(history) + 1)
    elif history:
        log.info("  Resuming after epoch %d", len(history))

    steps_per_epoch = len(dataset.plan_epoch(0, seed))
    min_epochs = min(
        math.ceil(training_config.min_steps / steps_per_epoch), MAX_EPOCHS_FOR_MIN_STEPS
    )
    epochs = max(training_config.epochs, min_epochs)
    warmup_fraction = WARMUP_FRACTION
    if training_config.warmup_steps is not None:
        warmup_fraction = min(training_config.warmup_steps / (epochs * steps_per_epoch), 0.5)

    summary_writer = tf.summary.create_file_writer(str(directory / "logs"))
    initial = min(len(history) + progress.step_count / steps_per_epoch, epochs)
    with open_progress_bar("  Training", total=epochs, initial=initial, fractional=True) as bar:
        while len(history) < epochs and not _should_stop_early(history, training_config):
            start_time = time.monotonic() - progress.seconds
            batches = dataset.plan_epoch(len(history), seed)
            token_count = sum(dataset.lengths[rows].sum() for rows in batches)
            for step, rows in enumerate(batches[progress.step_count :], progress.step_count):
                fraction = (len(history) + (step + 0.5) / len(batches)) / epochs
                learning_rate_factor = (
                    min(fraction / warmup_fraction, (1 - fraction) / (1 - warmup_fraction))
                    if training_config.use_linear_schedule
                    else 1.0
                )
                progress.loss += train_step(
                    dataset, rows, [seed, len(history)], learning_rate_factor
                )
                progress.weight += float(dataset.weights[rows].sum())
                if not math.isfinite(progress.loss):
                    raise DivergedError(
                        f"The loss became NaN or infinite in epoch {len(history) + 1}; "
                        "try a lower --learning-rate."
                    )
                progress.step_count, progress.seconds = step + 1, time.monotonic() - start_time
                checkpoint.save_step_if_due(progress)
                bar.update(min(dataset.lengths[rows].sum() / token_count, epochs - bar.n))
            local_scores = validate_epoch(len(history) + 1)
            mean_scores = {
                name: average_across_workers(train_step.strategy, score)
                for name, score in local_scores.items()
            }
            scores = {"loss": progress.loss / progress.weight, **mean_scores}
            history.append({**scores, "seconds": time.monotonic() - start_time})
            checkpoint.save_epoch(
                history, is_best=find_best_epoch(history, training_config) == len(history)
            )
            _log_epoch(summary_writer, len(history), epochs, scores)
            progress = EpochProgress()
    summary_writer.close()
    checkpoint.restore_weights(find_best_epoch(history, training_config))
    return history


def find_best_epoch(history: list[EpochMetrics], training_config: TrainingConfig) -> int:
    """Return the number, from 1, of the best epoch in `history`. A tie goes to the later one."""
    if training_config.monitor == "last":
        return len(history)
    return max((scores[training_config.monitor], epoch) for epoch, scores in enumerate(history, 1))[
        1
    ]


def _should_stop_early(history: list[EpochMetrics], training_config: TrainingConfig) -> bool:
    if training_config.monitor == "last" or not history:
        return False
    scores = [epoch[training_config.monitor] for epoch in history]
    return len(scores) - 1 - scores.index(max(scores)) >= training_config.early_stopping_epochs


def _log_epoch(
    summary_writer: tf.summary.SummaryWriter, epoch: int, epochs: int, scores: EpochMetrics
) -> None:
    with summary_writer.as_default():
        for name, value in scores.items():
            tf.summary.scalar(f"{'train' if name == 'loss' else 'validation'}/{name}", value, epoch)
    summary_writer.flush()
    formatted_scores = (
        f"{METRIC_TITLES[name]} {scores[name]:.3f}" for name in METRIC_TITLES if name in scores
    )
    log.info(f"  Epoch {epoch}/{epochs}: {', '.join(formatted_scores)}")
