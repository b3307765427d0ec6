"""Training on several devices or machines through a `tf.distribute` strategy.

Each replica processes a shard of every batch, and the summed gradients are applied to each worker's
copy of the weights, so the model is the one that a single device would have trained.
"""

import json
import os

from evenhand.models.backend import tf
from evenhand.models.config import StrategyName
from evenhand.utils.errors import InputError


def open_strategy(name: StrategyName) -> tf.distribute.Strategy:
    """Create the strategy `name`. Call it before any other TensorFlow op, which a cluster requires.

    Raises:
        InputError: If `name` is `multi-worker` and `TF_CONFIG` defines no cluster.
    """
    if name == "mirrored":
        return tf.distribute.MirroredStrategy()
    if name == "multi-worker":
        try:
            json.loads(os.environ["TF_CONFIG"])["cluster"]
        except (KeyError, ValueError, TypeError) as error:
            raise InputError(
                "--strategy multi-worker needs TF_CONFIG to name the cluster and this worker."
            ) from error
        return tf.distribute.MultiWorkerMirroredStrategy()
    return tf.distribute.get_strategy()


def average_across_workers(strategy: tf.distribute.Strategy, value: float) -> float:
    """Return the mean of every worker's `value`, so that all workers take the same decision."""
    if strategy.num_replicas_in_sync == 1:
        return value
    values = strategy.experimental_distribute_values_from_function(
        lambda _: tf.constant(value, tf.float64)
    )
    return float(strategy.reduce("MEAN", values, axis=None))
