"""Evenhand's side of speed.py."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from clock import print_timestamp

from evenhand.dataset_info.schema import DatasetInfo
from evenhand.models.backend import get_training_precision, tf, use_dtype_policy
from evenhand.models.preprocessing.preprocessor import TextPreprocessor
from evenhand.models.presets import MODELS
from evenhand.models.pretrained.hub import resolve_checkpoint
from evenhand.models.training.dataset import TrainingDataset
from evenhand.models.training.initialization import initialize_from_checkpoint
from evenhand.models.training.targets import encode_one_hot
from evenhand.models.training.train_step import TrainStep
from evenhand.serving.predictor import Predictor


def time_training(texts: list[str], model: str) -> None:
    """Time one epoch on `texts` with the preset `model`, with no layer frozen."""
    spec = MODELS[model]
    training_config = replace(spec.training, freeze_layers=0)
    dataset_info = DatasetInfo("speed", tuple("abcdef"), "a", "", sample=False)
    tf.config.experimental.enable_op_determinism()
    with use_dtype_policy(get_training_precision()):
        classifier = initialize_from_checkpoint(
            spec.architecture, dataset_info, resolve_checkpoint(spec.checkpoint)
        )
    classes = [row % len(dataset_info.labels) for row in range(len(texts))]
    dataset = TrainingDataset(
        TextPreprocessor(classifier.model_config),
        [[text] for text in texts],
        encode_one_hot(classes, 6),
        training_config,
    )
    train_step, batches = TrainStep(classifier, training_config), dataset.plan_epoch(0, 0)
    train_step(dataset, batches[0][:2], [0], 1.0)
    print_timestamp()
    for rows in batches:
        train_step(dataset, rows, [0], 1.0)
    print_timestamp()


def time_scoring(texts: list[str], run_directory: str, runtime: str) -> None:
    """Time predictions for `texts` with a run's model, on the `fast` or the reference runtime."""
    predictor = Predictor(Path(run_directory))
    predict = predictor.predict if runtime == "fast" else predictor.predict_reference
    predict(texts[:8])
    if runtime == "fast":  # Compiling the float32 network for close calls is loading too.
        predictor._scorer(np.ones((1, 8), np.int32), exact=True)
    print_timestamp()
    predict(texts)
    print_timestamp()


if __name__ == "__main__":
    job, texts_path, *arguments = sys.argv[1:]
    {"train": time_training, "score": time_scoring}[job](
        json.loads(Path(texts_path).read_text()), *arguments
    )
