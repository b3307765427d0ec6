"""A published `BertForSequenceClassification` checkpoint with its own head, for scoring."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evenhand.models.backend import tf
from evenhand.models.encoders.transformer import Transformer
from evenhand.models.pretrained.checkpoint import CONFIG_FILE, open_checkpoint
from evenhand.models.tokenizers.wordpiece import WordPieceTokenizer


class SequenceClassifier:
    """One sigmoid output of a checkpoint. `score` maps ids to probabilities [batch, 1].

    Args:
        directory: The checkpoint directory.
        output_name: A key of `label2id` in its config.

    Raises:
        InputError: If the checkpoint is damaged or unsupported.
    """

    def __init__(self, directory: Path, output_name: str) -> None:
        checkpoint = open_checkpoint(directory)
        self.max_length = checkpoint.transformer_config.max_positions
        self.tokenizer = WordPieceTokenizer(checkpoint.vocabulary, checkpoint.lowercase)
        weights = checkpoint.read_weights()
        self.encoder = Transformer(checkpoint.transformer_config, dropout=0.0)
        self.encoder.load_pretrained(weights)
        outputs = [json.loads((directory / CONFIG_FILE).read_text())["label2id"][output_name]]
        self.pooler = weights["pooler.dense.weight"].T, weights["pooler.dense.bias"]
        self.head = weights["classifier.weight"][outputs].T, weights["classifier.bias"][outputs]
        ids_spec = tf.TensorSpec([None, None], tf.int32, "ids")
        self.score = tf.function(self._score, autograph=False).get_concrete_function(ids_spec)

    def tokenize(self, texts: Sequence[str]) -> NDArray[np.int32]:
        """Return the ids of `texts`, truncated to the model's limit and padded with -1."""
        tokens = self.tokenizer(tf.constant(texts))[:, : self.max_length - 2]
        return np.asarray(self.tokenizer.add_special_tokens(tokens).to_tensor(-1))

    def _score(self, ids: tf.Tensor) -> tf.Tensor:
        first_vectors = self.encoder(tf.maximum(ids, 0), ids >= 0, first_only=True)[:, 0]
        pooled = tf.tanh(first_vectors @ self.pooler[0] + self.pooler[1])
        return tf.sigmoid(pooled @ self.head[0] + self.head[1])
