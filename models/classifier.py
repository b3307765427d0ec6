"""The Keras model that every preset uses: an encoder, pooling and dense layers."""

from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter

from evenhand.models.backend import keras, tf
from evenhand.models.encoders.transformer import Transformer
from evenhand.models.encoders.word import TfIdf, WordVectors
from evenhand.models.model_config import ModelConfig
from evenhand.models.pooling import POOLINGS


class TextClassifier(keras.Model):
    """Maps ids [batch, length], padded on the right with -1, to logits [batch, outputs].

    Args:
        model_config: The architecture and the labels.
        encoder: An existing encoder to share, instead of a new one.
    """

    def __init__(
        self, model_config: ModelConfig, encoder: keras.layers.Layer | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        architecture = model_config.architecture
        self.encoder = encoder or _build_encoder(model_config)
        self.pooling = POOLINGS[architecture.pooling](name="pooling")
        if architecture.hidden_units == 0:
            self.hidden = keras.layers.Identity(name="hidden")
        else:
            units = architecture.hidden_units or self.encoder.output_size
            self.hidden = keras.layers.Dense(units, architecture.hidden_activation, name="hidden")
        self.drop_features = keras.layers.Dropout(architecture.head_dropout, name="drop_features")
        self.logits = keras.layers.Dense(
            model_config.logit_count,
            kernel_initializer=(
                keras.initializers.TruncatedNormal(stddev=architecture.initializer_stddev)
                if architecture.encoder == "transformer"
                else "glorot_uniform"
            ),
            dtype="float32",
            name="logits",
        )
        self.model_config = model_config
        one_token = tf.zeros((1, 1, self.encoder.output_size)), tf.ones((1, 1), tf.bool)
        self.logits(self.hidden(self.pooling(*one_token)))
        self.built = True

    def call(self, ids: tf.Tensor, training: bool = False) -> tf.Tensor:
        padding_mask = ids >= 0
        architecture = self.model_config.architecture
        pools_first_token = (
            architecture.encoder == "transformer" and architecture.pooling == "first"
        )
        encoder_options = {"first_only": True} if pools_first_token and not training else {}
        vectors = self.encoder(
            tf.maximum(ids, 0), padding_mask, training=training, **encoder_options
        )
        features = self.hidden(self.pooling(vectors, padding_mask))
        logits = self.logits(self.drop_features(features, training=training))
        if self.logits.units == 1 and not self.model_config.is_multi_label:
            # Softmax over [0, z] is the sigmoid of z, and its cross-entropy the binary one.
            return tf.concat([tf.zeros_like(logits), logits], -1)
        return logits

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "model_config": asdict(self.model_config)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> TextClassifier:
        model_config = TypeAdapter(ModelConfig).validate_python(config["model_config"])
        return cls(model_config, name=config["name"])


def _build_encoder(model_config: ModelConfig) -> keras.layers.Layer:
    vocabulary_size, dropout = (
        len(model_config.vocabulary),
        model_config.architecture.encoder_dropout,
    )
    if model_config.architecture.encoder == "transformer":
        assert model_config.transformer_config is not None
        return Transformer(model_config.transformer_config, dropout, name="encoder")
    if model_config.architecture.encoder == "words":
        return WordVectors(vocabulary_size, model_config.embedding_size, dropout, name="encoder")
    return TfIdf(vocabulary_size, name="encoder")
