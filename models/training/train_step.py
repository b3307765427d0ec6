"""One training step, traced once for all batch shapes."""

from collections.abc import Sequence
from dataclasses import replace

from evenhand.models.backend import tf
from evenhand.models.batching import Indices
from evenhand.models.classifier import TextClassifier
from evenhand.models.config import TrainingConfig
from evenhand.models.inference_graph import TOKEN_IDS_SPEC
from evenhand.models.training.counterfactuals import compute_pairing_losses
from evenhand.models.training.dataset import TrainingDataset
from evenhand.models.training.multi_label import MultiLabelLosses
from evenhand.models.training.optimizer import FusedAdam

BATCH_SIGNATURE = [
    TOKEN_IDS_SPEC,
    tf.TensorSpec([None, None]),
    tf.TensorSpec([None]),
    tf.TensorSpec([None, 2], tf.int64),
    tf.TensorSpec([None]),
]


class SingleLabelLosses:
    """The losses of a softmax over mutually exclusive classes."""

    compute_task_losses = staticmethod(tf.nn.softmax_cross_entropy_with_logits)
    compute_pairing_losses = staticmethod(compute_pairing_losses)


class TrainStep:
    """Freezes the configured layers of `classifier`, and updates the others on each call."""

    def __init__(
        self,
        classifier: TextClassifier,
        training_config: TrainingConfig,
        strategy: tf.distribute.Strategy | None = None,
    ) -> None:
        self.classifier, self.training = classifier, training_config
        self.strategy = strategy or tf.distribute.get_strategy()
        model_config = classifier.model_config
        self.losses = (
            MultiLabelLosses(model_config) if model_config.is_multi_label else SingleLabelLosses()
        )
        _freeze_layers(classifier, training_config)
        self.weights, learning_rates = zip(
            *_list_learning_rates(classifier, training_config), strict=True
        )
        self.optimizer = FusedAdam(
            self.weights,
            learning_rates,
            training_config.weight_decay,
            training_config.clip_gradients,
        )
        replica_ids = self.strategy.experimental_distribute_values_from_function(_get_replica_id)
        self.local_replica_ids = list(
            map(int, self.strategy.experimental_local_results(replica_ids))
        )
        signature = [[BATCH_SIGNATURE] * len(self.local_replica_ids), tf.TensorSpec([], tf.float32)]
        self._traced_step = tf.function(self._run_step, signature, autograph=False)

    @property
    def state(self) -> list[tf.Variable]:
        """Every variable that a step changes, the dropout layers' seeds included."""
        seeds = [each.value for each in self.classifier.variables if each.dtype != "float32"]
        return [*self.weights, *self.optimizer.state, *seeds]

    def __call__(
        self,
        dataset: TrainingDataset,
        rows: Indices,
        seed: Sequence[int],
        learning_rate_factor: float,
    ) -> float:
        """Train on one batch.

        Args:
            dataset: The training sequences.
            rows: The batch's indices in `dataset`.
            seed: Determines the counterfactuals.
            learning_rate_factor: The schedule's multiplier for this step.

        Returns:
            The sum of the weighted cross-entropy losses.
        """
        batches = []
        for replica in self.local_replica_ids:
            shard = rows[replica :: self.strategy.num_replicas_in_sync]
            batch = dataset.make_batch(shard if len(shard) else rows, seed)
            if not len(shard):  # A replica with no rows must still take part.
                batch = replace(
                    batch, weights=batch.weights * 0, pair_weights=batch.pair_weights * 0
                )
            batches.append(list(vars(batch).values()))
        return float(self._traced_step(batches, learning_rate_factor))

    def _run_step(
        self, batches: list[list[tf.Tensor]], learning_rate_factor: tf.Tensor
    ) -> tf.Tensor:
        batch = self.strategy.experimental_distribute_values_from_function(
            lambda replica: batches[self.local_replica_ids.index(_get_replica_id(replica))]
        )
        summed = self.strategy.run(self._compute_gradients, batch)
        loss, *gradients = (self.strategy.experimental_local_results(each)[0] for each in summed)
        self.optimizer.apply(gradients, learning_rate_factor)
        return loss

    @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
    def _compute_gradients(
        self,
        ids: tf.Tensor,
        targets: tf.Tensor,
        weights: tf.Tensor,
        pair_indices: tf.Tensor,
        pair_weights: tf.Tensor,
    ) -> list[tf.Tensor]:
        example_count = tf.size(weights)
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(self.weights)
            logits = self.classifier(ids, training=True)
            losses = self.losses.compute_task_losses(targets, logits[:example_count])
            objective = loss = tf.reduce_sum(losses * weights)
            if self.training.logit_pairing_weight:
                pair_logits = tf.unstack(tf.gather(logits, pair_indices), axis=1)
                distances = self.losses.compute_pairing_losses(*pair_logits)
                pairing_loss = tf.reduce_sum(distances * pair_weights)
                objective += self.training.logit_pairing_weight * pairing_loss
            # Not the mean: an example has the same weight in a batch that the token limit shrank.
            objective /= self.training.batch_size
        gradients = map(tf.convert_to_tensor, tape.gradient(objective, self.weights))
        return list(tf.distribute.get_replica_context().all_reduce("SUM", [loss, *gradients]))


def _get_replica_id(replica: tf.distribute.experimental.ValueContext) -> int:
    return int(replica.replica_id_in_sync_group)


def _freeze_layers(classifier: TextClassifier, training_config: TrainingConfig) -> None:
    for depth, stage in enumerate(classifier.encoder.list_stages()):
        for layer in stage:
            layer.trainable = (
                depth > training_config.freeze_layers or not training_config.freeze_layers
            )
    if training_config.freeze_words:
        classifier.encoder.word_embeddings.trainable = False


def _list_learning_rates(
    classifier: TextClassifier, training_config: TrainingConfig
) -> list[tuple[tf.Variable, float]]:
    """Return the trainable variables, each with its peak learning rate."""
    stages = classifier.encoder.list_stages()
    max_depth = len(stages) - 1
    layers = [
        (layer, training_config.learning_rate * training_config.layer_decay ** (max_depth - depth))
        for depth, stage in enumerate(stages)
        for layer in stage
    ]
    head = (classifier.pooling, classifier.hidden, classifier.logits)
    layers += [
        (layer, training_config.head_learning_rate or training_config.learning_rate)
        for layer in head
    ]
    return [
        (weight.value, learning_rate)
        for layer, learning_rate in layers
        for weight in layer.trainable_weights
    ]
