"""GELU and layer normalization with hand-derived gradients.

Automatic differentiation reads the activations two to three times as often for these two,
and on a CPU that is most of the time that a training step spends outside matrix products.
Outside training they are the plain ops, which every runtime recognises and fuses.
"""

import math
from collections.abc import Callable
from typing import Any

from evenhand.models.backend import keras, tf


def gelu(x: tf.Tensor, training: bool) -> tf.Tensor:
    """Apply the exact GELU to `x`, with the custom gradient if `training` is true."""
    return tf.custom_gradient(_compute_gelu)(x) if training else tf.nn.gelu(x)


def _compute_gelu(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
    cdf = tf.math.erf(x * math.sqrt(0.5)) * 0.5 + 0.5

    def compute_gradient(upstream: tf.Tensor) -> tf.Tensor:
        density = tf.exp(tf.square(x) * -0.5 - 0.5 * math.log(2 * math.pi))
        return (density * x + cdf) * upstream

    return x * cdf, compute_gradient


def _standardize(
    x: tf.Tensor, epsilon: float
) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
    centred = x - tf.reduce_mean(x, -1, keepdims=True)
    scale = tf.math.rsqrt(tf.reduce_mean(tf.square(centred), -1, keepdims=True) + epsilon)
    standardized = centred * scale

    def compute_gradient(upstream: tf.Tensor) -> tf.Tensor:
        projection = tf.reduce_mean(upstream * standardized, -1, keepdims=True)
        return (
            upstream - standardized * projection - tf.reduce_mean(upstream, -1, keepdims=True)
        ) * scale

    return standardized, compute_gradient


class LayerNorm(keras.layers.Layer):
    """Layer normalization over the last axis, computed in float32."""

    def __init__(self, hidden_size: int, epsilon: float = 1e-12, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.gamma = self.add_weight((hidden_size,), "ones", name="gamma", autocast=False)
        self.beta = self.add_weight((hidden_size,), "zeros", name="beta", autocast=False)
        self.epsilon = epsilon
        self.built = True

    def call(self, x: tf.Tensor, training: bool = False) -> tf.Tensor:
        inputs = tf.cast(x, tf.float32)

        def standardize(x: tf.Tensor) -> tuple[tf.Tensor, Callable[[tf.Tensor], tf.Tensor]]:
            return _standardize(x, self.epsilon)

        standardized = (
            tf.custom_gradient(standardize)(inputs) if training else standardize(inputs)[0]
        )
        return tf.cast(standardized * self.gamma + self.beta, x.dtype)
