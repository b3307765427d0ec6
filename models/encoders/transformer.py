"""The BERT encoder (Devlin et al. 2019), which DistilBERT, RoBERTa, MiniLM and e5 share.

It reads single sentences only, so the first segment's embedding is folded into the positions.
Between attention steps the batch is one matrix of tokens, which a CPU multiplies fastest.
"""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.models.backend import keras, tf
from evenhand.models.encoders.custom_gradients import LayerNorm, gelu
from evenhand.models.encoders.token_layout import PackedLayout, PaddedLayout
from evenhand.models.model_config import TransformerConfig

MASKED_ATTENTION_BIAS = -1e9


class TransformerBlock(keras.layers.Layer):
    """Self-attention and a feed-forward layer, each followed by layer normalization."""

    def __init__(self, config: TransformerConfig, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        hidden_size, intermediate_size = config.hidden_size, config.intermediate_size
        self.query = _build_dense(hidden_size, hidden_size, "query")
        self.key = _build_dense(hidden_size, hidden_size, "key")
        self.value = _build_dense(hidden_size, hidden_size, "value")
        self.attention_output = _build_dense(hidden_size, hidden_size, "attention_output")
        self.attention_norm = LayerNorm(hidden_size, config.epsilon, name="attention_norm")
        self.expand = _build_dense(hidden_size, intermediate_size, "expand")
        self.contract = _build_dense(intermediate_size, hidden_size, "contract")
        self.output_norm = LayerNorm(hidden_size, config.epsilon, name="output_norm")
        # A layer for each use: a shared one would have its seed advanced in no fixed order.
        self.drop_weights = keras.layers.Dropout(dropout, name="drop_weights")
        self.drop_attended = keras.layers.Dropout(dropout, name="drop_attended")
        self.drop_output = keras.layers.Dropout(dropout, name="drop_output")
        self.hidden_size, self.num_heads = hidden_size, config.num_heads
        self.built = True

    def call(
        self,
        tokens: tf.Tensor,
        key_bias: tf.Tensor,
        *,
        layout: PaddedLayout,
        first_only: bool = False,
        training: bool = False,
    ) -> tf.Tensor:
        """Transform `tokens`, the matrix of `layout`. `key_bias` is [batch, 1, 1, length]."""
        head_size = self.hidden_size // self.num_heads

        def split_heads(projected: tf.Tensor) -> tf.Tensor:
            split = layout.to_rows(projected, self.num_heads, head_size)
            return tf.transpose(split, [0, 2, 1, 3])  # [batch, heads, length, head_size]

        key, value = split_heads(self.key(tokens)), split_heads(self.value(tokens))
        if first_only:
            tokens = layout.to_rows(tokens, self.hidden_size)[:, 0]
            query = tf.reshape(self.query(tokens), [-1, self.num_heads, 1, head_size])
        else:
            query = split_heads(self.query(tokens))
        scores = tf.matmul(query * head_size**-0.5, key, transpose_b=True) + key_bias
        weights = self.drop_weights(tf.nn.softmax(scores), training=training)
        attended = tf.transpose(tf.matmul(weights, value), [0, 2, 1, 3])
        attended = self.attention_output(layout.to_matrix(attended, self.hidden_size))
        tokens = tokens + self.drop_attended(attended, training=training)
        tokens = self.attention_norm(tokens, training=training)
        output = self.contract(gelu(self.expand(tokens), training))
        tokens = tokens + self.drop_output(output, training=training)
        return self.output_norm(tokens, training=training)


class Transformer(keras.layers.Layer):
    """Maps ids and their mask, both [batch, length], to vectors [batch, length, hidden size]."""

    def __init__(self, config: TransformerConfig, dropout: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.word_embeddings = _build_embedding(
            config.vocabulary_size, config.hidden_size, "word_embeddings"
        )
        self.position_embeddings = _build_embedding(
            config.max_positions, config.hidden_size, "position_embeddings"
        )
        self.embedding_norm = LayerNorm(config.hidden_size, config.epsilon, name="embedding_norm")
        self.drop_embeddings = keras.layers.Dropout(dropout, name="drop_embeddings")
        self.blocks = [
            TransformerBlock(config, dropout, name=f"block_{index}")
            for index in range(config.num_layers)
        ]
        self.config, self.dropout, self.output_size = config, dropout, config.hidden_size
        self.built = True

    def call(
        self,
        ids: tf.Tensor,
        padding_mask: tf.Tensor,
        first_only: bool = False,
        training: bool = False,
    ) -> tf.Tensor:
        """Encode `ids`. For inference, `first_only` runs the last block on the first token only."""
        # Counterfactuals lengthen a training batch by a fifth. Scoring batches have little padding.
        layout = PackedLayout(padding_mask) if training else PaddedLayout(padding_mask)
        # A frozen layer can't adapt to dropout, so it runs in inference mode.
        length, trains_embeddings = tf.shape(ids)[1], training and self.embedding_norm.trainable
        tokens = self.word_embeddings(ids) + self.position_embeddings(tf.range(length))
        tokens = self.embedding_norm(layout.to_matrix(tokens, self.output_size), training=training)
        tokens = self.drop_embeddings(tokens, training=trains_embeddings)
        is_padding = 1 - tf.cast(padding_mask, tokens.dtype)
        key_bias = is_padding[:, None, None, :] * MASKED_ATTENTION_BIAS
        for block in self.blocks:
            is_first_only = first_only and block is self.blocks[-1]
            trains_block = training and block.trainable
            tokens = block(
                tokens, key_bias, layout=layout, first_only=is_first_only, training=trains_block
            )
        return tokens[:, None] if first_only else layout.to_rows(tokens, self.output_size)

    def list_stages(self) -> list[list[keras.layers.Layer]]:
        """Return the layers by depth: the embeddings, then each block."""
        embeddings = [self.word_embeddings, self.position_embeddings, self.embedding_norm]
        return [embeddings, *([block] for block in self.blocks)]

    def load_pretrained(self, weights: Mapping[str, NDArray[np.float32]]) -> None:
        """Assign the `weights` that `EncoderFamily.convert_weights` returned.

        Raises:
            KeyError: If a weight is missing.
            ValueError: If a weight has the wrong shape.
        """

        def load_layer(layer: keras.layers.Layer, name: str) -> None:
            # Checkpoints store a dense layer's matrix as [out, in].
            layer.set_weights([weights[f"{name}.weight"].T, weights[f"{name}.bias"]])

        segments = weights.get("token_type_embeddings.weight", np.zeros(1, np.float32))
        self.word_embeddings.set_weights([weights["word_embeddings.weight"]])
        self.position_embeddings.set_weights([weights["position_embeddings.weight"] + segments[0]])
        load_layer(self.embedding_norm, "embedding_norm")
        for block in self.blocks:
            for name in _BLOCK_LAYER_NAMES:
                load_layer(getattr(block, name), f"{block.name}.{name}")

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "config": asdict(self.config), "dropout": self.dropout}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Transformer:
        return cls(**{**config, "config": TransformerConfig(**config["config"])})


_BLOCK_LAYER_NAMES = (
    *("query", "key", "value", "attention_output", "attention_norm"),
    *("expand", "contract", "output_norm"),
)


# Weights start at zero, which is fast, because a checkpoint always replaces them.
def _build_dense(input_size: int, output_size: int, name: str) -> keras.layers.Dense:
    layer = keras.layers.Dense(output_size, kernel_initializer="zeros", name=name)
    layer.build((None, input_size))
    return layer


def _build_embedding(row_count: int, hidden_size: int, name: str) -> keras.layers.Embedding:
    layer = keras.layers.Embedding(
        row_count, hidden_size, embeddings_initializer="zeros", name=name
    )
    layer.build()
    return layer
