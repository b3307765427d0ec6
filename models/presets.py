"""The named models: the three presets, then every model of the two papers."""

from dataclasses import replace

from evenhand.models.config import Architecture, ModelSpec, Pooling, TrainingConfig

BERT = "google-bert/bert-base-uncased"
DISTILBERT = "distilbert/distilbert-base-uncased"
DEFAULT_MODEL = "small"
LOGIT_PAIRING_WEIGHT = 4.0

# Kalra and Zubiaga, section IV. They give no batch size; 32 is Keras's default.
EXIST_PAPER = TrainingConfig(
    epochs=50,
    learning_rate=5e-5,
    batch_size=32,
    use_linear_schedule=False,
    clip_gradients=False,
    monitor="accuracy",
    early_stopping_epochs=15,
    use_all_copies=True,
)
# The bias paper, section 3.2. It gives no rate; this one is Hugging Face Trainer's default.
BIAS_PAPER_BERT = TrainingConfig(
    epochs=2, learning_rate=5e-5, warmup_steps=50, weight_decay=0.01, monitor="last"
)

SHORT_BERT = TrainingConfig(
    epochs=2, learning_rate=1.5e-4, layer_decay=0.9, freeze_layers=5, min_steps=150
)
SHORT_DISTILBERT = replace(SHORT_BERT, freeze_layers=2)
EDA_EPOCHS = 3  # In two epochs, an example's augmented copies would add only noise.
SHORT_WORDS = TrainingConfig(epochs=20, learning_rate=0.005, batch_size=32, early_stopping_epochs=6)

# Each head's hidden units, output initializer stddev, and learning rate in the short protocol.
# From BERT's 0.02, a hundred small features need most of two epochs to move the logits at all.
EXIST_HEADS: dict[Pooling, tuple[int | None, float, float]] = {
    "first": (None, 0.02, 1e-3),
    "mean": (0, 0.02, 5e-3),
    "lstm": (0, 0.3, 1e-3),
    "bilstm": (0, 0.3, 1e-3),
    "cnn": (100, 0.15, 3e-4),
    "multicnn": (100, 0.15, 3e-4),
}


def _build_exist_transformer_spec(
    checkpoint: str,
    pooling: Pooling,
    dropout: float = 0.2,
    use_eda: bool = False,
    class_weight_power: float = 0.0,
) -> ModelSpec:
    hidden_units, initializer_stddev, head_learning_rate = EXIST_HEADS[pooling]
    architecture = Architecture(
        "transformer",
        "exist-paper",
        pooling,
        hidden_units,
        encoder_dropout=0.2,
        head_dropout=dropout,
        initializer_stddev=initializer_stddev,
    )
    short_training = replace(
        SHORT_BERT if checkpoint == BERT else SHORT_DISTILBERT,
        head_learning_rate=head_learning_rate,
    )
    return ModelSpec(
        architecture,
        replace(
            short_training,
            epochs=EDA_EPOCHS if use_eda else short_training.epochs,
            class_weight_power=class_weight_power,
        ),
        replace(EXIST_PAPER, class_weight_power=class_weight_power),
        checkpoint,
        augment="eda" if use_eda else "none",
    )


def _build_bias_paper_word_spec(architecture: Architecture, batch_size: int) -> ModelSpec:
    # The paper gives no number of epochs, so validation decides it.
    paper_training = TrainingConfig(
        30,
        0.001,
        batch_size,
        use_linear_schedule=False,
        clip_gradients=False,
        early_stopping_epochs=5,
    )
    return ModelSpec(architecture, paper_training, paper_training, glove="twitter.27B")


_TFIDF = Architecture("tfidf", "exist-paper", "first")
_BOW = ModelSpec(
    Architecture("words", "exist-paper", "mean", head_dropout=0.2), SHORT_WORDS, EXIST_PAPER
)

MODELS: dict[str, ModelSpec] = {
    "small": ModelSpec(
        Architecture("transformer", "social", "mean", use_fine_grained_labels=True),
        TrainingConfig(
            epochs=2,
            learning_rate=3e-4,
            head_learning_rate=2e-3,
            layer_decay=0.9,
            freeze_layers=4,
            class_weight_power=0.5,
            min_steps=150,
            large_dataset_size=10_000,
            logit_pairing_weight=LOGIT_PAIRING_WEIGHT,
        ),
        checkpoint="intfloat/e5-small-v2",
        use_synthetic_examples=True,
    ),
    "best": ModelSpec(
        Architecture("transformer", "social", "mean", use_fine_grained_labels=True),
        TrainingConfig(
            epochs=2,
            learning_rate=1.5e-4,
            head_learning_rate=1e-3,
            layer_decay=0.9,
            freeze_layers=4,
            class_weight_power=0.5,
            min_steps=300,
            large_dataset_size=10_000,
            logit_pairing_weight=LOGIT_PAIRING_WEIGHT,
        ),
        checkpoint="intfloat/e5-base-v2",
        use_synthetic_examples=True,
        use_related_data=True,
    ),
    "fast": ModelSpec(
        Architecture("transformer", "social", "mean", num_layers=4),
        TrainingConfig(
            epochs=3,
            learning_rate=2.5e-4,
            batch_size=32,
            head_learning_rate=2e-3,
            min_steps=300,
            logit_pairing_weight=LOGIT_PAIRING_WEIGHT,
        ),
        checkpoint="sentence-transformers/all-MiniLM-L6-v2",
        augment="eda",
        use_synthetic_examples=True,
        use_related_data=True,
        teacher="best",
    ),
    # Kalra and Zubiaga (2021), tables II and III.
    "majority": ModelSpec(_TFIDF, "majority"),
    "svm": ModelSpec(_TFIDF, "svm"),
    "bow": _BOW,
    "glove": replace(
        _BOW,
        training=replace(SHORT_WORDS, learning_rate=0.1, freeze_words=True),
        paper_training=replace(EXIST_PAPER, freeze_words=True),
        glove="6B",
    ),
    "glove-tuned": replace(_BOW, glove="6B"),
    "distilbert": _build_exist_transformer_spec(DISTILBERT, "first"),
    "distilbert-nbow-dropout0": _build_exist_transformer_spec(DISTILBERT, "mean", dropout=0.0),
    "distilbert-nbow": _build_exist_transformer_spec(DISTILBERT, "mean"),
    "distilbert-lstm": _build_exist_transformer_spec(DISTILBERT, "lstm"),
    "distilbert-bilstm": _build_exist_transformer_spec(DISTILBERT, "bilstm"),
    "distilbert-cnn": _build_exist_transformer_spec(DISTILBERT, "cnn"),
    "distilbert-multicnn": _build_exist_transformer_spec(DISTILBERT, "multicnn"),
    # The bias paper, section 3.2.
    "cbow": _build_bias_paper_word_spec(
        Architecture("words", "none", "mean", 1, "tanh", encoder_dropout=0.9), batch_size=16
    ),
    "bilstm": _build_bias_paper_word_spec(
        Architecture("words", "none", "bilstm", 64), batch_size=64
    ),
    "bert": ModelSpec(
        Architecture("transformer", "none", "first", None, "tanh", 0.1, 0.1),
        TrainingConfig(epochs=1, learning_rate=1e-4, freeze_layers=6, min_steps=500),
        BIAS_PAPER_BERT,
        BERT,
    ),
}


def _build_bert_variants(pooling: Pooling) -> dict[str, ModelSpec]:
    name = f"bert-{pooling}"
    return {
        name: _build_exist_transformer_spec(BERT, pooling),
        f"{name}-dropout0.4": _build_exist_transformer_spec(BERT, pooling, dropout=0.4),
        f"{name}-eda": _build_exist_transformer_spec(BERT, pooling, use_eda=True),
        f"{name}-eda-weighted": _build_exist_transformer_spec(
            BERT, pooling, use_eda=True, class_weight_power=1.0
        ),
    }


MODELS |= _build_bert_variants("cnn") | _build_bert_variants("multicnn")
