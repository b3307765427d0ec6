"""Context-free word encoders. Id 0 is the unknown word, whose vector is zero."""

from typing import Any

from evenhand.models.backend import keras, tf
from evenhand.models.pooling import zero_padding


class WordVectors(keras.layers.Layer):
    """Maps ids [batch, length] to embeddings [batch, length, embedding_size]."""

    def __init__(
        self, vocabulary_size: int, embedding_size: int, dropout: float, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.word_embeddings = keras.layers.Embedding(
            vocabulary_size, embedding_size, name="word_embeddings"
        )
        self.word_embeddings.build()
        self.drop_embeddings = keras.layers.Dropout(dropout, name="drop_embeddings")
        self.output_size = embedding_size
        self.built = True

    def call(self, ids: tf.Tensor, padding_mask: tf.Tensor, training: bool = False) -> tf.Tensor:
        vectors = zero_padding(self.word_embeddings(ids), ids > 0)
        return self.drop_embeddings(vectors, training=training)

    def list_stages(self) -> list[list[keras.layers.Layer]]:
        """Return the layers by depth."""
        return [[self.word_embeddings]]


class TfIdf(keras.layers.Layer):
    """Maps ids to a unit-length TF-IDF vector, with the shape [batch, 1, vocabulary_size]."""

    def __init__(self, vocabulary_size: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.idf = self.add_weight((vocabulary_size,), "zeros", trainable=False, name="idf")
        self.output_size = vocabulary_size
        self.built = True

    def call(self, ids: tf.Tensor, padding_mask: tf.Tensor, training: bool = False) -> tf.Tensor:
        batch_size = tf.shape(ids)[0]
        flat_indices = tf.reshape(ids + self.output_size * tf.range(batch_size)[:, None], [-1])
        ones = tf.reshape(tf.cast(padding_mask, self.compute_dtype), [-1])
        counts = tf.math.unsorted_segment_sum(ones, flat_indices, batch_size * self.output_size)
        return tf.math.l2_normalize(tf.reshape(counts, [-1, 1, self.output_size]) * self.idf, -1)
