"""Conversions between a batch of sequences and one matrix with a row per token."""

from evenhand.models.backend import tf

# oneDNN compiles and caches kernels for each shape, so packed sizes are rounded up.
PACKING_MULTIPLE = 16


class PaddedLayout:
    """Every position of `padding_mask` [batch, length] is a row of the matrix."""

    def __init__(self, padding_mask: tf.Tensor) -> None:
        self.length = tf.shape(padding_mask)[1]

    def to_matrix(self, rows: tf.Tensor, hidden_size: int) -> tf.Tensor:
        """Flatten `rows` to [tokens, hidden_size]."""
        return tf.reshape(rows, [-1, hidden_size])

    def to_rows(self, matrix: tf.Tensor, *token_shape: int) -> tf.Tensor:
        """Reshape `matrix` to [batch, length, *token_shape]."""
        return tf.reshape(matrix, [-1, self.length, *token_shape])


class PackedLayout(PaddedLayout):
    """Padding is omitted from the matrix, and restored as zeros."""

    def __init__(self, padding_mask: tf.Tensor) -> None:
        super().__init__(padding_mask)
        is_token = tf.cast(tf.reshape(padding_mask, [-1]), tf.int32)
        row_count = (
            (tf.reduce_sum(is_token) + PACKING_MULTIPLE - 1) // PACKING_MULTIPLE * PACKING_MULTIPLE
        )
        self.token_indices = tf.argsort(-is_token, stable=True)[:row_count, None]
        self.size = tf.size(padding_mask)

    def to_matrix(self, rows: tf.Tensor, hidden_size: int) -> tf.Tensor:
        return tf.gather_nd(super().to_matrix(rows, hidden_size), self.token_indices)

    def to_rows(self, matrix: tf.Tensor, *token_shape: int) -> tf.Tensor:
        padded = tf.scatter_nd(self.token_indices, matrix, [self.size, matrix.shape[1]])
        return super().to_rows(padded, *token_shape)
