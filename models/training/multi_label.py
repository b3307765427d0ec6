"""The targets, batches and losses of multi-label training.

A batch's targets have the shape [sequences, 2 * outputs]: the loss weight of each output being
false, followed by that of each being true. An unknown label has zero for both.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evenhand.data.multi_label import MIN_POSITIVE_TARGET
from evenhand.data.schema import DatasetInfo
from evenhand.models import batching
from evenhand.models.backend import tf
from evenhand.models.config import TrainingConfig
from evenhand.models.model_config import ModelConfig
from evenhand.models.preprocessing.preprocessor import TextPreprocessor
from evenhand.models.training.counterfactuals import compute_pairing_losses
from evenhand.models.training.dataset import (
    MENTION_SMOOTHING,
    Batch,
    TrainingDataset,
    compute_class_weights,
)
from evenhand.models.training.epoch_composer import MAX_HARMLESS_TARGET
from evenhand.models.training.targets import Targets, encode_one_hot


class MultiLabelDataset(TrainingDataset):
    """A `TrainingDataset` whose outputs are independent binary tasks.

    Args:
        preprocessor: Tokenizes the texts.
        variants: Each example's text and then its augmented copies, equally many for each.
        targets: The probabilities [examples, outputs], with NaN for an unknown one.
        training_config: The hyperparameters. Class weights apply within each output.
        dataset_info: The labels, which are the first outputs, and the outputs' loss weights.
        auxiliary_labels: The names of the remaining outputs.
    """

    def __init__(
        self,
        preprocessor: TextPreprocessor,
        variants: Sequence[Sequence[str]],
        targets: Targets,
        training_config: TrainingConfig,
        dataset_info: DatasetInfo,
        auxiliary_labels: Sequence[str] = (),
    ) -> None:
        label_count = len(dataset_info.labels)
        # Undersampling distinguishes only the examples with some label from those with none.
        has_label = (targets[:, :label_count] >= MIN_POSITIVE_TARGET).any(1)
        super().__init__(
            preprocessor,
            variants,
            encode_one_hot(has_label.astype(int).tolist(), 2),
            replace(training_config, class_weight_power=0),
            benign_output=0,
            is_harmless=(targets[:, :label_count] <= MAX_HARMLESS_TARGET).all(1),
        )
        names = (*dataset_info.labels, *auxiliary_labels)
        output_weights = np.array([dataset_info.label_weights.get(name, 1.0) for name in names])
        pairs = np.nan_to_num(np.stack([1 - targets, targets], 1))  # [examples, 2, outputs]
        epoch_pairs = pairs[self._mask_epoch_examples(0)]
        for index in np.flatnonzero(epoch_pairs.any((0, 1))):
            pairs[:, :, index] *= compute_class_weights(
                epoch_pairs[:, :, index], training_config.class_weight_power
            )
        weighted = (pairs * output_weights).reshape(len(pairs), -1).astype(np.float32)
        self.targets = weighted[self.example_indices]
        label_weights = output_weights * (np.arange(len(names)) < label_count)
        self.harmless_target = np.kron([1 - MENTION_SMOOTHING, MENTION_SMOOTHING], label_weights)

    def make_batch(self, rows: batching.Indices, seed: Sequence[int]) -> Batch:
        """Return the batch, in which a harmless mention has no label."""
        batch = super().make_batch(rows, seed)
        batch.targets[len(rows) :] = self.harmless_target
        return batch


class MultiLabelLosses:
    """The losses of independent sigmoid outputs, each summed over the outputs."""

    def __init__(self, model_config: ModelConfig) -> None:
        self.label_count = len(model_config.labels)

    def compute_task_losses(self, targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        """Return each sequence's weighted binary cross-entropy."""
        return tf.reduce_sum(targets * tf.nn.softplus(tf.concat([logits, -logits], -1)), -1)

    def compute_pairing_losses(self, first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
        """Return each pair's distance, in which every label counts as a binary classifier does."""
        differences = (first - second)[:, : self.label_count]
        binary_logits = tf.stack([tf.zeros_like(differences), differences], -1)
        return tf.reduce_sum(compute_pairing_losses(binary_logits, tf.zeros(2)), -1)
