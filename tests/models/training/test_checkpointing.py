import itertools
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from evenhand.data.schema import DatasetInfo
from evenhand.models.backend import keras, tf
from evenhand.models.config import Architecture, TrainingConfig
from evenhand.models.preprocessing.preprocessor import TextPreprocessor
from evenhand.models.training import checkpointing
from evenhand.models.training.dataset import TrainingDataset
from evenhand.models.training.distribution import open_strategy
from evenhand.models.training.initialization import initialize_from_checkpoint
from evenhand.models.training.targets import encode_one_hot
from evenhand.models.training.trainer import train_model

from helpers import CLASS_KEYWORDS, FILLER_WORDS, ROOT

STEPS_PER_EPOCH = 3


def train_toy_model(checkpoint, directory, max_steps=None, strategy=None):
    """Train for two epochs, and return the weights, the losses and the number of steps run."""
    keras.utils.set_random_seed(0)
    classifier = initialize_from_checkpoint(
        Architecture("transformer", "none", "mean", encoder_dropout=0.1, head_dropout=0.1),
        DatasetInfo("task", ("a", "b"), "a", "", sample=False),
        checkpoint,
    )
    dataset = TrainingDataset(
        TextPreprocessor(classifier.model_config),
        [[f"{CLASS_KEYWORDS[index % 2]} {FILLER_WORDS[index]}"] for index in range(12)],
        encode_one_hot([index % 2 for index in range(12)], 2),
        TrainingConfig(epochs=2, learning_rate=0.01, batch_size=4, monitor="last"),
    )
    make_batch, steps = dataset.make_batch, itertools.count()

    def make_batch_or_interrupt(*arguments):
        if next(steps) == max_steps:
            raise KeyboardInterrupt
        return make_batch(*arguments)

    dataset.make_batch = make_batch_or_interrupt
    history = train_model(classifier, dataset, lambda _: {}, 0, directory, strategy)
    weights = np.concatenate([weight.ravel() for weight in classifier.get_weights()])
    return weights.tobytes(), [epoch["loss"] for epoch in history], next(steps)


@pytest.fixture(scope="module")
def expected(checkpoint, tmp_path_factory):
    return train_toy_model(checkpoint, tmp_path_factory.mktemp("uninterrupted"))[:2]


def test_mid_epoch_resume_is_bit_identical(checkpoint, tmp_path, monkeypatch, expected):
    monkeypatch.setattr(checkpointing, "SAVE_INTERVAL_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        train_toy_model(checkpoint, tmp_path, max_steps=STEPS_PER_EPOCH + 1)
    assert train_toy_model(checkpoint, tmp_path) == (*expected, STEPS_PER_EPOCH - 1)


def test_state_without_step_progress_resumes_after_its_epoch(
    checkpoint, tmp_path, monkeypatch, expected
):
    checkpoint_class = tf.train.Checkpoint
    with monkeypatch.context() as patch:  # Release 0.4.1 stored no `progress`.
        patch.setattr(
            tf.train, "Checkpoint", lambda progress=None, **rest: checkpoint_class(**rest)
        )
        with pytest.raises(KeyboardInterrupt):
            train_toy_model(checkpoint, tmp_path, max_steps=STEPS_PER_EPOCH + 1)
    assert train_toy_model(checkpoint, tmp_path) == (*expected, STEPS_PER_EPOCH)


def run_worker(checkpoint, directory, save_interval):
    strategy = open_strategy("multi-worker")
    checkpointing.SAVE_INTERVAL_SECONDS = save_interval
    expected = train_toy_model(checkpoint, directory / "uninterrupted", strategy=strategy)[:2]
    with pytest.raises(KeyboardInterrupt):
        train_toy_model(checkpoint, directory / "resumed", 2, strategy)
    resumed = train_toy_model(checkpoint, directory / "resumed", strategy=strategy)
    assert resumed == (*expected, 2 * STEPS_PER_EPOCH - 2)


@pytest.mark.slow
def test_all_workers_save_when_one_is_due(checkpoint, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as first,
        socket.create_server(("127.0.0.1", 0)) as second,
    ):
        cluster = {"worker": [f"127.0.0.1:{each.getsockname()[1]}" for each in (first, second)]}
    workers = []
    for index, save_interval in enumerate(["0", "inf"]):
        environment = os.environ | {
            "TF_CONFIG": json.dumps(
                {"cluster": cluster, "task": {"type": "worker", "index": index}}
            ),
            "PYTHONPATH": os.pathsep.join([str(ROOT / "src"), str(ROOT / "tests")]),
        }
        command = [sys.executable, __file__, checkpoint, tmp_path / str(index), save_interval]
        workers.append(subprocess.Popen(command, env=environment))
    try:
        assert [worker.wait(180) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()


if __name__ == "__main__":
    run_worker(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
