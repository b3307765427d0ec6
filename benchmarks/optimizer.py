"""Time Keras's Adam and `Model.fit` against `FusedAdam` and `TrainStep` on the `small` preset.

All three train the same layers on the same batches, with gradient clipping. Logit pairing is off,
because `fit` has no equivalent, and Keras's Adam uses one learning rate. Each variant first runs an
untimed epoch, which traces its graph and compiles the kernels for every batch shape.

    python benchmarks/optimizer.py
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from evenhand.data.behavioural_cases import load_behavioural_cases
from evenhand.data.schema import DatasetInfo
from evenhand.models.backend import get_training_precision, keras, tf, use_dtype_policy
from evenhand.models.batching import Indices
from evenhand.models.preprocessing.preprocessor import TextPreprocessor
from evenhand.models.presets import MODELS
from evenhand.models.pretrained.hub import resolve_checkpoint
from evenhand.models.training.dataset import TrainingDataset
from evenhand.models.training.freezing import limit_frozen_layers
from evenhand.models.training.initialization import initialize_from_checkpoint
from evenhand.models.training.optimizer import MAX_GRADIENT_NORM
from evenhand.models.training.targets import encode_one_hot
from evenhand.models.training.train_step import BATCH_SIGNATURE, TrainStep

PRESET = MODELS["small"]
DATASET_INFO = DatasetInfo("benchmark", tuple("abcdef"), "a", "", sample=False)
SENTENCES_PER_TEXT = 3  # About the length of a tweet.

RunEpoch = Callable[[], object]


def build_keras_adam(train_step: TrainStep) -> keras.optimizers.Adam:
    """Return Keras's Adam with the learning rate and the clipping of `train_step`."""
    learning_rate = train_step.training.learning_rate
    return keras.optimizers.Adam(learning_rate, global_clipnorm=MAX_GRADIENT_NORM)


class KerasAdamAdapter:
    """Keras's Adam for the variables of `train_step`, with the interface of `FusedAdam`."""

    def __init__(self, train_step: TrainStep) -> None:
        variables = {id(each.value): each for each in train_step.classifier.trainable_weights}
        self.variables = [variables[id(weight)] for weight in train_step.weights]
        self.optimizer = build_keras_adam(train_step)
        self.optimizer.build(self.variables)

    def apply(self, gradients: Sequence[tf.Tensor], learning_rate_factor: tf.Tensor) -> None:
        """Apply `gradients`. The benchmark's `learning_rate_factor` is always 1."""
        self.optimizer.apply(gradients, self.variables)


def prepare_train_step(
    train_step: TrainStep, dataset: TrainingDataset, batches: list[Indices]
) -> RunEpoch:
    """Return a function that runs `train_step` on `batches`."""
    return lambda: [train_step(dataset, rows, [0], 1.0) for rows in batches]


def prepare_keras_adam(
    train_step: TrainStep, dataset: TrainingDataset, batches: list[Indices]
) -> RunEpoch:
    """Return a function that runs `train_step` on `batches` with Keras's Adam."""
    train_step.optimizer = KerasAdamAdapter(train_step)
    return prepare_train_step(train_step, dataset, batches)


def prepare_keras_fit(
    train_step: TrainStep, dataset: TrainingDataset, batches: list[Indices]
) -> RunEpoch:
    """Return a function that runs `Model.fit` on `batches` with `train_step`'s classifier."""

    def generate_batches() -> Iterator[tuple[np.ndarray, ...]]:
        for rows in batches:
            batch = dataset.make_batch(rows, [0])
            yield batch.ids, batch.targets, batch.weights

    ids_spec, _, weights_spec, *_ = BATCH_SIGNATURE
    signature = (ids_spec, tf.TensorSpec([None, len(DATASET_INFO.labels)]), weights_spec)
    inputs = tf.data.Dataset.from_generator(generate_batches, output_signature=signature)
    inputs = inputs.apply(tf.data.experimental.assert_cardinality(len(batches)))
    loss = keras.losses.CategoricalCrossentropy(from_logits=True)
    # XLA would compile the step again for each batch shape.
    train_step.classifier.compile(build_keras_adam(train_step), loss, jit_compile=False)
    return partial(train_step.classifier.fit, inputs, shuffle=False, verbose=0)


VARIANTS = {
    "FusedAdam in TrainStep": prepare_train_step,
    "Keras Adam in TrainStep": prepare_keras_adam,
    "Keras Adam in Model.fit": prepare_keras_fit,
}


def run_benchmark(checkpoint: str, step_count: int) -> None:
    """Print each variant's time per step, over `step_count` batches."""
    directory, precision = resolve_checkpoint(checkpoint), get_training_precision()
    training_config = replace(PRESET.training, logit_pairing_weight=0)
    training_config = limit_frozen_layers(training_config, PRESET.architecture, directory, None)
    rng, text_count = np.random.default_rng(0), step_count * training_config.batch_size
    sentences = [text for _, text in load_behavioural_cases("training")]
    variants = [[" ".join(rng.choice(sentences, SENTENCES_PER_TEXT))] for _ in range(text_count)]
    class_count = len(DATASET_INFO.labels)
    targets = encode_one_hot(rng.integers(class_count, size=text_count), class_count)
    tf.config.experimental.enable_op_determinism()

    print(f"{checkpoint}, {precision}\n\n| Variant | ms per step | Relative |\n|---|--:|--:|")
    durations = []
    for name, prepare_epoch in VARIANTS.items():
        keras.utils.set_random_seed(0)
        with use_dtype_policy(precision):
            classifier = initialize_from_checkpoint(PRESET.architecture, DATASET_INFO, directory)
        preprocessor = TextPreprocessor(classifier.model_config)
        dataset = TrainingDataset(preprocessor, variants, targets, training_config)
        batches = dataset.plan_epoch(0, 0)
        run_epoch = prepare_epoch(TrainStep(classifier, training_config), dataset, batches)
        run_epoch()
        start_time = time.perf_counter()
        run_epoch()
        durations.append((time.perf_counter() - start_time) / len(batches))
        print(f"| {name} | {durations[-1] * 1000:.0f} | {durations[-1] / durations[0]:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--checkpoint", default=PRESET.checkpoint)
    parser.add_argument("--steps", type=int, default=20, help="batches in an epoch")
    arguments = parser.parse_args()
    run_benchmark(arguments.checkpoint, arguments.steps)
