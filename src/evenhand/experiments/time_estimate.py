"""Estimates a run's duration from its floating-point flops and the measured throughput."""

import timeit
from functools import cache

import numpy as np

from evenhand.config.options import RunOptions
from evenhand.config.pipeline_config import build_training_config
from evenhand.data.augmentation import EDA_COPY_COUNT
from evenhand.data.schema import Splits
from evenhand.models.config import TrainingConfig
from evenhand.models.presets import BERT

CHARACTERS_PER_TOKEN = 4.3
FLOPS_PER_TOKEN_PER_LAYER = 24 * 768**2  # Forward pass; training a layer costs 3 times this.
PEAK_UTILIZATION = 0.8
WORD_MODEL_SECONDS_PER_STEP = 0.01
OVERHEAD_SECONDS = 20


@cache
def _measure_flops_per_second() -> float:
    matrix = np.ones((1024, 1024), np.float32)
    return 2 * 1024**3 / min(timeit.repeat(lambda: matrix @ matrix, number=1, repeat=10))


def estimate_seconds(options: RunOptions, splits: Splits) -> float:
    """Return the duration of a run with `options` on `splits`, assuming no early stopping."""
    training, spec = build_training_config(options), options.model_spec
    if not isinstance(training, TrainingConfig):
        return OVERHEAD_SECONDS
    pass_count = training.epochs * (
        1 + EDA_COPY_COUNT * (training.use_all_copies and spec.augment == "eda")
    )
    if spec.checkpoint is None:
        step_count = pass_count * len(splits["train"]) / training.batch_size
        return OVERHEAD_SECONDS + step_count * WORD_MODEL_SECONDS_PER_STEP
    token_counts = {
        name: sum(len(example.text) for example in examples) / CHARACTERS_PER_TOKEN
        for name, examples in splits.items()
    }
    layer_count = 12 if spec.checkpoint == BERT else 6
    training_cost = (
        pass_count * token_counts["train"] * (3 * layer_count - 2 * training.freeze_layers)
    )
    scoring_cost = layer_count * (
        (training.epochs + 2) * token_counts["validation"] + token_counts["test"]
    )
    flops = (training_cost + scoring_cost) * FLOPS_PER_TOKEN_PER_LAYER
    return OVERHEAD_SECONDS + flops / (PEAK_UTILIZATION * _measure_flops_per_second())
