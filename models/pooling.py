"""Pooling layers, from token vectors [batch, length, hidden size] to one vector per text.

No layer reads a padded position, so a text's score doesn't depend on its batch.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from evenhand.models.backend import keras, tf
from evenhand.models.config import Pooling

CNN_FILTERS = 100
LSTM_FEATURES = 128


def zero_padding(vectors: tf.Tensor, padding_mask: tf.Tensor) -> tf.Tensor:
    """Return `vectors` with zeros at the positions where `padding_mask` is false."""
    return vectors * tf.cast(padding_mask, vectors.dtype)[:, :, None]


class MeanPooling(keras.layers.Layer):
    """The mean of the token vectors."""

    def call(self, vectors: tf.Tensor, padding_mask: tf.Tensor) -> tf.Tensor:
        total = tf.reduce_sum(zero_padding(vectors, padding_mask), 1)
        return total / tf.reduce_sum(tf.cast(padding_mask, total.dtype), 1, keepdims=True)


class FirstTokenPooling(keras.layers.Layer):
    """The first token's vector."""

    def call(self, vectors: tf.Tensor, padding_mask: tf.Tensor) -> tf.Tensor:
        return vectors[:, 0]


class ConvolutionalPooling(keras.layers.Layer):
    """N-gram filters of each size, max-pooled over the text (Kalra and Zubiaga's figure 1)."""

    def __init__(self, kernel_sizes: Sequence[int], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters = [
            keras.layers.Conv1D(
                CNN_FILTERS,
                kernel_size,
                padding="same",
                activation="relu",
                name=f"filter_{kernel_size}",
            )
            for kernel_size in kernel_sizes
        ]

    def call(self, vectors: tf.Tensor, padding_mask: tf.Tensor) -> tf.Tensor:
        vectors = zero_padding(vectors, padding_mask)
        # After ReLU nothing is negative, so a zeroed position can't exceed the maximum.
        maxima = [
            tf.reduce_max(zero_padding(convolution(vectors), padding_mask), 1)
            for convolution in self.filters
        ]
        return tf.concat(maxima, -1)


class RecurrentPooling(keras.layers.Layer):
    """An LSTM's state at the text's last token and, if bidirectional, another's at its first."""

    def __init__(self, direction_count: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.lstms = [
            keras.layers.LSTM(LSTM_FEATURES // direction_count, return_sequences=True, name=name)
            for name in ("forward", "backward")[:direction_count]
        ]

    def call(self, vectors: tf.Tensor, padding_mask: tf.Tensor) -> tf.Tensor:
        # With the padding last in both directions, the loop needs no mask and is faster.
        last_index = tf.reduce_sum(tf.cast(padding_mask, tf.int32), 1, keepdims=True) - 1
        is_last = tf.equal(tf.range(tf.shape(vectors)[1]), last_index)
        reversed_indices = tf.maximum(last_index - tf.range(tf.shape(vectors)[1]), 0)
        sequences = (vectors, tf.gather(vectors, reversed_indices, batch_dims=1))
        states = [lstm(sequence) for lstm, sequence in zip(self.lstms, sequences, strict=False)]
        return tf.reduce_sum(zero_padding(tf.concat(states, -1), is_last), 1)


POOLINGS: dict[Pooling, Callable[..., keras.layers.Layer]] = {
    "mean": MeanPooling,
    "first": FirstTokenPooling,
    "cnn": partial(ConvolutionalPooling, kernel_sizes=(6,)),
    "multicnn": partial(ConvolutionalPooling, kernel_sizes=(4, 6, 8)),
    "lstm": partial(RecurrentPooling, direction_count=1),
    "bilstm": partial(RecurrentPooling, direction_count=2),
}
