"""The state from which an interrupted training resumes."""

import json
import shutil
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from evenhand.models.backend import tf
from evenhand.models.training.distribution import average_across_workers
from evenhand.models.training.summary import EpochMetrics
from evenhand.models.training.train_step import TrainStep
from evenhand.utils.errors import EvenhandError

SAVE_INTERVAL_SECONDS = 300


@dataclass
class EpochProgress:
    """The totals over the finished steps of the current epoch."""

    step_count: int = 0
    loss: float = 0.0
    weight: float = 0.0
    seconds: float = 0.0


class TrainingCheckpoint:
    """The state after the last saved step, and the weights of the best epoch."""

    def __init__(self, directory: Path, train_step: TrainStep) -> None:
        self.directory, self.strategy = directory, train_step.strategy
        self.history, self.progress = tf.Variable("[]"), tf.Variable("{}")
        self.weights = tf.train.Checkpoint(weights=list(train_step.weights))
        full_state = tf.train.Checkpoint(
            state=train_step.state, history=self.history, progress=self.progress
        )
        self.manager = tf.train.CheckpointManager(full_state, str(directory), max_to_keep=1)
        self.last_save_time = time.monotonic()

    def save_epoch(self, history: list[EpochMetrics], is_best: bool) -> None:
        """Store the state after the last epoch of `history`, and its weights if `is_best`."""
        # The earlier best is needed until the state that names the new one is safely written.
        name = f"best-{len(history)}"
        if is_best:
            self.weights.write(str(self.directory / name))
        self.history.assign(json.dumps(history))
        self._save_state(EpochProgress())
        for path in self.directory.glob("best-*.*"):
            if is_best and path.stem != name:
                path.unlink()

    def save_step_if_due(self, progress: EpochProgress) -> None:
        """Store the state if any worker's last save is `SAVE_INTERVAL_SECONDS` old.

        This is a collective operation, so every worker must call it after every step.
        """
        is_due = time.monotonic() - self.last_save_time >= SAVE_INTERVAL_SECONDS
        if average_across_workers(self.strategy, float(is_due)):
            self._save_state(progress)

    def restore(self) -> tuple[list[EpochMetrics], EpochProgress]:
        """Restore the stored state, if there is one.

        Returns:
            The metrics of the finished epochs, and the progress of the next.

        Raises:
            EvenhandError: If the state is damaged, or differs between workers.
        """
        self._read_or_discard(self.manager.restore_or_initialize)
        history: list[EpochMetrics] = json.loads(self.history.numpy())
        progress = EpochProgress(**json.loads(self.progress.numpy()))
        for count in (len(history), progress.step_count):
            differs = round(average_across_workers(self.strategy, float(count))) != count
            if average_across_workers(self.strategy, float(differs)):
                raise EvenhandError(
                    "The workers stopped at different steps; "
                    "remove their run directories and repeat."
                )
        return history, progress

    def restore_weights(self, epoch: int) -> None:
        """Restore the weights that were stored as the best after `epoch`."""
        self._read_or_discard(
            lambda: self.weights.read(str(self.directory / f"best-{epoch}")).assert_consumed()
        )

    def _save_state(self, progress: EpochProgress) -> None:
        self.progress.assign(json.dumps(asdict(progress)))
        self.manager.save()
        self.last_save_time = time.monotonic()

    def _read_or_discard(self, read: Callable[[], object]) -> None:
        try:
            read()
        except (tf.errors.OpError, IndexError, RuntimeError) as error:
            shutil.rmtree(self.directory)
            raise EvenhandError(
                f"The training state in {self.directory} was damaged and has been removed; "
                "run the same command to train from the start."
            ) from error
