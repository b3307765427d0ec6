"""The supported encoder families. A new family is one more entry in `ENCODER_FAMILIES`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.models.model_config import TokenizerKind, TransformerConfig

Weights = dict[str, NDArray[np.float32]]
RenameRules = tuple[tuple[str, str], ...]  # Regular expressions and replacements, applied in order.

POSITION_EMBEDDINGS = "position_embeddings.weight"
COMMON_RENAME_RULES: RenameRules = (
    (r"embeddings\.LayerNorm", "embedding_norm"),
    (r"^embeddings\.", ""),
    (r"gamma$", "weight"),
    (r"beta$", "bias"),
)
BERT_RENAME_RULES: RenameRules = (
    (r"^encoder\.layer\.", "block_"),
    (r"attention\.self\.", ""),
    (r"attention\.output\.dense", "attention_output"),
    (r"attention\.output\.LayerNorm", "attention_norm"),
    (r"intermediate\.dense", "expand"),
    (r"output\.dense", "contract"),
    (r"output\.LayerNorm", "output_norm"),
)


@dataclass(frozen=True)
class EncoderFamily:
    """How the checkpoints of one Hugging Face `model_type` map to `Transformer`.

    Attributes:
        tokenizer_kind: The tokenizer algorithm that its checkpoints use.
        weight_prefix: What precedes the weight names in a checkpoint that has a task head.
        rename_rules: From its weight names to those that `Transformer.load_pretrained` reads.
        activation_key: The config attribute that names the activation function.
        intermediate_size_key: The config attribute that holds the feed-forward size.
        position_offset: The number of leading position embeddings that it never uses.
    """

    tokenizer_kind: TokenizerKind
    weight_prefix: str
    rename_rules: RenameRules
    activation_key: str = "hidden_act"
    intermediate_size_key: str = "intermediate_size"
    position_offset: int = 0

    def convert_config(self, config: Any) -> TransformerConfig:
        """Return the dimensions in `config`, a `transformers.PreTrainedConfig`."""
        return TransformerConfig(
            config.vocab_size,
            config.max_position_embeddings - self.position_offset,
            config.hidden_size,
            getattr(config, self.intermediate_size_key),
            config.num_attention_heads,
            config.num_hidden_layers,
            getattr(config, "layer_norm_eps", TransformerConfig.epsilon),
        )

    def convert_weights(self, stored: Mapping[str, NDArray[Any]]) -> Weights:
        """Return the `stored` weights in float32, under `Transformer`'s names."""
        weights = {
            self._rename_weight(name): np.asarray(value, np.float32)
            for name, value in stored.items()
        }
        if POSITION_EMBEDDINGS in weights:
            weights[POSITION_EMBEDDINGS] = weights[POSITION_EMBEDDINGS][self.position_offset :]
        return weights

    def _rename_weight(self, name: str) -> str:
        name = name.removeprefix(self.weight_prefix)
        for pattern, replacement in (*self.rename_rules, *COMMON_RENAME_RULES):
            name = re.sub(pattern, replacement, name)
        return name


ENCODER_FAMILIES = {
    "bert": EncoderFamily("WordPiece", "bert.", BERT_RENAME_RULES),
    "distilbert": EncoderFamily(
        "WordPiece",
        "distilbert.",
        (
            (r"^transformer\.layer\.", "block_"),
            (r"attention\.q_lin", "query"),
            (r"attention\.k_lin", "key"),
            (r"attention\.v_lin", "value"),
            (r"attention\.out_lin", "attention_output"),
            (r"sa_layer_norm", "attention_norm"),
            (r"ffn\.lin1", "expand"),
            (r"ffn\.lin2", "contract"),
            (r"output_layer_norm", "output_norm"),
        ),
        activation_key="activation",
        intermediate_size_key="hidden_dim",
    ),
    "roberta": EncoderFamily("BPE", "roberta.", BERT_RENAME_RULES, position_offset=2),
}
