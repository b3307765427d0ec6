"""The schema of `model.json`: everything needed to rebuild a trained model except its weights."""

from dataclasses import dataclass, field
from typing import Literal

from evenhand.models.config import Architecture

# The names of the algorithms in Hugging Face's `tokenizers`.
TokenizerKind = Literal["WordPiece", "BPE", "WordLevel"]


@dataclass(frozen=True)
class TransformerConfig:
    """The dimensions of a transformer encoder."""

    vocabulary_size: int
    max_positions: int  # The maximum sequence length.
    hidden_size: int  # The hidden size.
    intermediate_size: int  # The feed-forward layer's intermediate size.
    num_heads: int
    num_layers: int
    epsilon: float = 1e-12  # Of layer normalization.


@dataclass(frozen=True)
class ModelConfig:
    """A classifier's architecture, labels and tokenizer."""

    architecture: Architecture
    labels: tuple[str, ...]
    benign: str | None
    vocabulary: list[str]
    tokenizer_kind: TokenizerKind
    encoder_family: str | None = None  # For a transformer, its key in `ENCODER_FAMILIES`.
    transformer_config: TransformerConfig | None = None  # For a transformer.
    lowercase: bool = True
    embedding_size: int = 100  # A word model's embedding size.
    known_words: list[str] = field(default_factory=list)  # The deobfuscator's dictionary.
    merges: list[str] = field(default_factory=list)  # For a BPE tokenizer.
    # Each output's label index, if there are more outputs than labels.
    output_labels: list[int] = field(default_factory=list)
    is_multi_label: bool = False  # If so, each label has an independent sigmoid output.
    auxiliary_labels: tuple[str, ...] = ()  # Further sigmoid outputs, which only training uses.

    @property
    def logit_count(self) -> int:
        """The width of the output layer. Two exclusive classes need one logit."""
        if self.is_multi_label:
            return len(self.labels) + len(self.auxiliary_labels)
        class_count = len(self.output_labels or self.labels)
        return 1 if class_count == 2 else class_count
