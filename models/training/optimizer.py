"""Adam on TensorFlow's fused kernel, which updates a weight and its moments in one op.

Keras's Adam composes the update from elementwise ops; `benchmarks/optimizer.py` times both.
Unlike Keras 3.16's optimizers and `Model.fit`, this class and `train_model` provide:

- A learning rate per variable together with clipping by the norm of all gradients. A Keras
  optimizer has one rate, and `MultiOptimizer` clips each group of variables separately.
- Bit-identical resumption, including the dropout seeds, the best weights and the early stopping
  history. `BackupAndRestore` stores only the weights file and the epoch and batch numbers.
"""

from collections.abc import Sequence

from evenhand.models.backend import tf

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7
MAX_GRADIENT_NORM = 1.0


class FusedAdam:
    """AdamW with a learning rate for each variable.

    Args:
        weights: The variables to update.
        learning_rates: Each variable's peak learning rate.
        weight_decay: The decoupled weight decay of matrices.
        clip_gradients: Whether to clip the global gradient norm to `MAX_GRADIENT_NORM`.
    """

    def __init__(
        self,
        weights: Sequence[tf.Variable],
        learning_rates: Sequence[float],
        weight_decay: float,
        clip_gradients: bool,
    ) -> None:
        self.weights, self.learning_rates, self.weight_decay, self.clip_gradients = (
            weights,
            learning_rates,
            weight_decay,
            clip_gradients,
        )
        self.step_count = tf.Variable(0.0)
        self.first_moments = [tf.Variable(tf.zeros_like(weight)) for weight in weights]
        self.second_moments = [tf.Variable(tf.zeros_like(weight)) for weight in weights]

    @property
    def state(self) -> list[tf.Variable]:
        """The optimizer's variables."""
        return [self.step_count, *self.first_moments, *self.second_moments]

    def apply(self, gradients: Sequence[tf.Tensor], learning_rate_factor: tf.Tensor) -> None:
        """Apply `gradients`, with every learning rate multiplied by `learning_rate_factor`."""
        step = self.step_count.assign_add(1.0)
        if self.clip_gradients:
            gradients, _ = tf.clip_by_global_norm(gradients, MAX_GRADIENT_NORM)
        beta_1_power, beta_2_power = BETA_1**step, BETA_2**step
        for weight, first_moment, second_moment, learning_rate, gradient in zip(
            self.weights,
            self.first_moments,
            self.second_moments,
            self.learning_rates,
            gradients,
            strict=True,
        ):
            if (
                self.weight_decay and weight.shape.rank > 1
            ):  # As in AdamW; biases and norms are exempt.
                weight.assign(
                    weight * (1 - self.weight_decay * learning_rate * learning_rate_factor)
                )
            tf.raw_ops.ResourceApplyAdam(
                var=weight.handle,
                m=first_moment.handle,
                v=second_moment.handle,
                beta1_power=beta_1_power,
                beta2_power=beta_2_power,
                lr=learning_rate * learning_rate_factor,
                beta1=BETA_1,
                beta2=BETA_2,
                epsilon=EPSILON,
                grad=gradient,
            )
