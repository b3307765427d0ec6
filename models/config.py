"""The configuration of a model and its training. This module imports no TensorFlow."""

from dataclasses import dataclass
from typing import Literal

AugmentationMethod = Literal["eda", "none"]
CleaningStyle = Literal["exist-paper", "social", "none"]
StrategyName = Literal["none", "mirrored", "multi-worker"]
BaselineName = Literal["svm", "majority"]
Pooling = Literal["mean", "first", "cnn", "multicnn", "lstm", "bilstm"]

MAX_SEQUENCE_LENGTH = 256  # Of a training sequence, with its start and end tokens.


@dataclass(frozen=True)
class Architecture:
    """Cleaning, an encoder, pooling, an optional hidden layer, dropout and the output layer."""

    encoder: Literal["transformer", "words", "tfidf"]
    cleaning: CleaningStyle
    pooling: Pooling
    hidden_units: int | None = 0  # 0 for no hidden layer, None for the encoder's width.
    hidden_activation: str = "relu"
    encoder_dropout: float = 0.0  # In a transformer, on the attention weights too.
    head_dropout: float = 0.0
    initializer_stddev: float = 0.02  # Of a transformer's output layer. The default is BERT's.
    num_layers: int | None = None  # Keep only this many of a transformer's lowest layers.
    # Train on the data's fine-grained labels, and sum their probabilities for each label.
    use_fine_grained_labels: bool = False
    # Score a long text in whole sentences, in windows of up to this many tokens. It suits a model
    # trained with `long_input_fraction`. 0 for short overlapping windows.
    sentence_window_length: int = 0


@dataclass(frozen=True)
class TrainingConfig:
    """The hyperparameters of training with Adam."""

    epochs: int
    learning_rate: float
    batch_size: int = 16
    head_learning_rate: float | None = None  # None for `learning_rate`.
    layer_decay: float = 1.0  # The ratio of an encoder layer's learning rate to the next one's.
    use_linear_schedule: bool = True  # Linear warm-up and decay; otherwise the rate is constant.
    warmup_steps: int | None = None  # None for a tenth of the training.
    weight_decay: float = 0.0
    clip_gradients: bool = True
    freeze_layers: int = 0  # Above zero, the embeddings are frozen with them.
    freeze_words: bool = False
    class_weight_power: float = 0.0  # A class's weight is frequency ** -power; 1 balances them.
    monitor: Literal["macro_f1", "accuracy", "last"] = "macro_f1"  # Selects the best epoch.
    early_stopping_epochs: int = 4
    min_steps: int = 0  # A small training set gets more epochs, until it has this many steps.
    # From this many examples, the batch size doubles and an epoch uses half of a dominant class.
    large_dataset_size: int = 0  # 0 for never.
    # Whether an epoch uses an example and all its augmented copies, or one of them in rotation.
    use_all_copies: bool = False
    logit_pairing_weight: float = 0.0  # Of the counterfactual logit pairing loss.
    noise_fraction: float = 0.0  # Of the examples that an epoch replaces with noisy copies.
    long_input_fraction: float = 0.0  # Of the examples that an epoch puts among harmless ones.


@dataclass(frozen=True)
class ModelSpec:
    """A preset: an architecture with its hyperparameters and training data options."""

    architecture: Architecture
    training: TrainingConfig | BaselineName
    paper_training: TrainingConfig | None = None  # What `--protocol paper` uses instead.
    checkpoint: str | None = None  # A transformer's hub name or directory.
    glove: Literal["6B", "twitter.27B"] | None = None
    augment: AugmentationMethod = "none"
    use_synthetic_examples: bool = False  # Whether a published task gets model-written examples.
    use_related_data: bool = False  # Whether EXIST tasks use EDOS, for pretraining or distillation.
    teacher: str | None = None  # The model to distil.


@dataclass(frozen=True)
class ThresholdTarget:
    """The precision or recall that the threshold must reach on validation data."""

    measure: Literal["precision", "recall"]
    value: float
