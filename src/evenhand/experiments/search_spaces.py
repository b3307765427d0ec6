"""The bias paper's table 2: each model's hyperparameter grid."""

_WORD_MODEL_SPACE: dict[str, list[float]] = {
    "batch_size": [16, 32, 64, 128],
    "hidden_units": [1, 3, 5, 16, 64],
    "learning_rate": [0.1, 0.01, 0.001, 0.0001],
}

SEARCH_SPACES: dict[str, dict[str, list[float]]] = {
    "cbow": {**_WORD_MODEL_SPACE, "dropout": [tenths / 10 for tenths in range(1, 10)]},
    "bilstm": _WORD_MODEL_SPACE,
    "bert": {"batch_size": [16, 32]},
}
