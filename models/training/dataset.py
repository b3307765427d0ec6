"""Tokenized training examples, and the batches of each epoch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from evenhand.models import batching
from evenhand.models.backend import keras, tf
from evenhand.models.config import TrainingConfig
from evenhand.models.preprocessing import windows
from evenhand.models.preprocessing.preprocessor import TextPreprocessor
from evenhand.models.training.counterfactuals import CounterfactualGenerator
from evenhand.models.training.epoch_composer import MAX_HARMLESS_TARGET, EpochComposer
from evenhand.models.training.targets import Targets, encode_one_hot

DOMINANT_CLASS_FRACTION = 0.6
# An epoch has about this many author pairs, within these bounds on the fraction of examples.
AUTHOR_PAIRS_PER_EPOCH, MIN_PAIR_RATE, MAX_PAIR_RATE = 900, 1 / 16, 3 / 4
# Above this rate a pair weighs less, so that the pairing loss doesn't outweigh the task's.
FULL_WEIGHT_PAIR_RATE = 1 / 3
MENTION_PAIRS_PER_AUTHOR_PAIR = 3 / 8
MENTION_LABEL_WEIGHT, MENTION_PAIR_WEIGHT = 0.5, 1 / 8
# A mention's harmful probability. Above 0, so that training doesn't saturate on their style.
MENTION_SMOOTHING = 0.05


@dataclass(frozen=True)
class Batch:
    """Sequences, of which the first have a target and a weight, and the pairs among them."""

    ids: NDArray[np.int32]
    targets: Targets
    weights: NDArray[np.float32]
    pair_indices: NDArray[np.int64]  # [pairs, 2]
    pair_weights: NDArray[np.float32]


class TrainingDataset:
    """The training sequences, with their targets and weights.

    Args:
        preprocessor: Tokenizes the texts.
        variants: Each example's text and then its augmented copies, equally many for each.
        targets: Each example's target distribution.
        training_config: The hyperparameters. `training` holds them with the effective batch size.
        benign_output: The benign class's output. Without one, no harmless mention is added.
        real_example_count: How many of the first examples set the class weights. By default all.
        is_harmless: Which examples can be a long input's context. By default the benign ones.
    """

    def __init__(
        self,
        preprocessor: TextPreprocessor,
        variants: Sequence[Sequence[str]],
        targets: Targets,
        training_config: TrainingConfig,
        benign_output: int | None = None,
        real_example_count: int | None = None,
        is_harmless: NDArray[np.bool_] | None = None,
    ) -> None:
        is_large = 0 < training_config.large_dataset_size <= len(variants)
        self.training = replace(
            training_config, batch_size=training_config.batch_size * (1 + is_large)
        )
        self.is_undersampled = _mask_dominant_class(targets) & is_large
        self.counterfactuals = (
            CounterfactualGenerator(preprocessor) if training_config.logit_pairing_weight else None
        )
        self.pair_rate = min(
            max(AUTHOR_PAIRS_PER_EPOCH / len(variants), MIN_PAIR_RATE), MAX_PAIR_RATE
        )
        self.benign_output = benign_output
        self.variants_per_example = len(variants[0])
        self.sequences: list[NDArray[np.int32]] = []
        window_counts = []
        all_texts = [text for texts in variants for text in texts]
        for chunk in batching.iterate_chunks(all_texts):
            ids, segment_ids = preprocessor(tf.constant(chunk), windows.TRAINING_WINDOWS)
            self.sequences += np.split(ids.values.numpy(), ids.row_splits.numpy()[1:-1])
            window_counts += np.bincount(segment_ids.numpy()).tolist()
        text_indices = np.repeat(np.arange(len(window_counts)), window_counts)
        self.example_indices, self.variant_indices = np.divmod(
            text_indices, self.variants_per_example
        )
        self.lengths = np.array([len(sequence) for sequence in self.sequences])
        self.targets = targets[self.example_indices]
        # A long example's weight is divided among its windows.
        is_counted = self._mask_epoch_examples(0)[:real_example_count]
        weights = self.targets @ compute_class_weights(
            targets[:real_example_count][is_counted], training_config.class_weight_power
        )
        self.weights = (weights / np.array(window_counts)[text_indices]).astype(np.float32)
        if is_harmless is None:
            is_benign_output = np.arange(targets.shape[1]) == benign_output
            is_harmless = targets @ is_benign_output >= 1 - MAX_HARMLESS_TARGET
        self.composer = EpochComposer(
            preprocessor,
            training_config,
            self.sequences,
            self.weights,
            [all_texts[index] if window_counts[index] == 1 else None for index in text_indices],
            is_harmless[self.example_indices],
        )

    def plan_epoch(self, epoch: int, seed: int) -> list[batching.Indices]:
        """Set the epoch's sequences and return each batch's indices, from `epoch` and `seed`."""
        # The rotation's offset varies by example, so that every epoch mixes originals and copies.
        is_selected = (
            self.variant_indices == (self.example_indices + epoch) % self.variants_per_example
        )
        rows = np.flatnonzero(
            (is_selected | self.training.use_all_copies)
            & self._mask_epoch_examples(epoch)[self.example_indices]
        )
        rows, self.sequences, self.weights = self.composer.compose_epoch(rows, epoch, seed)
        self.lengths = np.array([len(sequence) for sequence in self.sequences])
        rng = np.random.default_rng([seed, epoch])
        batches = batching.make_shuffled_batches(self.lengths[rows], self.training.batch_size, rng)
        return [rows[batch] for batch in batches]

    def make_batch(self, rows: batching.Indices, seed: Sequence[int]) -> Batch:
        """Pad the sequences at `rows`, and add counterfactuals drawn from `seed` and each row."""
        mentions: list[NDArray[np.int32]] = []
        authors: list[NDArray[np.int32]] = []
        mention_rate = (
            MENTION_PAIRS_PER_AUTHOR_PAIR * self.pair_rate * (self.benign_output is not None)
        )
        if self.counterfactuals:
            for row in rows:
                rng = np.random.default_rng([*seed, row])
                if rng.random() < mention_rate:
                    mentions += self.counterfactuals.make_mention_pair(self.sequences[row], rng)
                if rng.random() < self.pair_rate:
                    authors += self.counterfactuals.make_author_pair(self.sequences[row], rng)
        sequences = [*(self.sequences[row] for row in rows), *mentions, *authors]
        output_count = self.targets.shape[1]
        mention_targets = np.where(
            encode_one_hot([self.benign_output or 0] * len(mentions), output_count),
            np.float32(1 - MENTION_SMOOTHING),
            np.float32(MENTION_SMOOTHING / (output_count - 1)),
        )
        pair_weights = [MENTION_PAIR_WEIGHT, min(1, FULL_WEIGHT_PAIR_RATE / self.pair_rate)]
        return Batch(
            keras.utils.pad_sequences(sequences, padding="post", value=windows.PADDING_ID),
            np.concatenate([self.targets[rows], mention_targets]),
            np.append(self.weights[rows], np.full(len(mentions), MENTION_LABEL_WEIGHT, np.float32)),
            np.arange(len(rows), len(sequences)).reshape(-1, 2),
            np.repeat(pair_weights, [len(mentions) // 2, len(authors) // 2]).astype(np.float32),
        )

    def _mask_epoch_examples(self, epoch: int) -> NDArray[np.bool_]:
        """Return which examples `epoch` uses. An undersampled class's two halves alternate."""
        return np.asarray(
            ~self.is_undersampled | ((self.is_undersampled.cumsum() + epoch) % 2 == 0)
        )


def _mask_dominant_class(targets: Targets) -> NDArray[np.bool_]:
    classes = targets.argmax(1)
    return np.asarray(np.bincount(classes)[classes] > DOMINANT_CLASS_FRACTION * len(classes))


def compute_class_weights(targets: Targets, power: float) -> NDArray[np.float64]:
    """Return class weights proportional to frequency ** -`power`, averaging 1 over `targets`."""
    counts = targets.sum(0, dtype=float)
    weights: NDArray[np.float64] = np.maximum(counts, 1) ** -float(power)
    return weights / float(np.average(weights, weights=counts))
