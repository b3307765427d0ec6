"""The hashes that identify stored results and studies. They must not change between releases.

A config field enters a hash under its stored key, so renaming the field means editing only its
entry below. A field without an entry enters under its name, and only if it differs from its
default, so adding one keeps earlier results valid.
"""

from collections.abc import Iterable
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from evenhand.config.options import RunOptions
from evenhand.config.pipeline_config import build_training_config
from evenhand.models.config import Architecture, ModelSpec, TrainingConfig
from evenhand.utils.hashing import hash_path, hash_value

# For each config class, from field name to stored key. A study's name depends on the order.
STORED_KEYS: dict[type, dict[str, str]] = {
    Architecture: {
        "encoder": "encoder",
        "cleaning": "cleaning",
        "pooling": "pooling",
        "hidden_units": "hidden_units",
        "hidden_activation": "hidden_activation",
        "encoder_dropout": "encoder_dropout",
        "head_dropout": "head_dropout",
        "initializer_stddev": "output_spread",
        "num_layers": "layers",
        "use_fine_grained_labels": "learns_kinds",
    },
    TrainingConfig: {
        "epochs": "epochs",
        "learning_rate": "rate",
        "batch_size": "batch_size",
        "head_learning_rate": "head_rate",
        "layer_decay": "layer_decay",
        "use_linear_schedule": "decay",
        "warmup_steps": "warmup_steps",
        "weight_decay": "weight_decay",
        "clip_gradients": "clip_gradients",
        "freeze_layers": "freeze_layers",
        "freeze_words": "freeze_words",
        "class_weight_power": "class_weight_power",
        "monitor": "keep",
        "early_stopping_epochs": "patience",
        "min_steps": "min_steps",
        "large_dataset_size": "large_set",
        "use_all_copies": "every_copy",
        "logit_pairing_weight": "name_pairing",
    },
    ModelSpec: {
        "architecture": "architecture",
        "training": "schedule",
        "checkpoint": "checkpoint",
        "glove": "glove",
        "augment": "augment",
        "use_synthetic_examples": "lessons",
        "use_related_data": "related",
        "teacher": "teacher",
    },
}
STORED_CLASS_NAMES = {Architecture: "Architecture", TrainingConfig: "Schedule"}
RESULT_HASH_LENGTH = 12


def compute_result_hash(options: RunOptions, data_hashes: Iterable[str]) -> str:
    """Return the identifier of a table row's results, from its `options` and `data_hashes`."""
    spec = options.model_spec
    spec = replace(
        spec,
        training=build_training_config(options),
        paper_training=None,
        # Results stored before the presets pinned a revision were made with that revision.
        checkpoint=spec.checkpoint and spec.checkpoint.partition("@")[0],
    )
    checkpoint_override = spec.checkpoint and options.checkpoint
    digest = hash_value([sorted(data_hashes), _serialize_non_defaults(spec), checkpoint_override])
    return digest[:RESULT_HASH_LENGTH]


def compute_study_name(
    options: RunOptions,
    augmentation: object,
    configs: Iterable[TrainingConfig | Architecture],
    input_files: Iterable[Path],
) -> str:
    """Identify a study, so that scores from other data or settings never mix with its own.

    Args:
        options: The options that its trials share.
        augmentation: The augmentation method.
        configs: The training config and the architecture, before a trial's overrides.
        input_files: The data and the pretrained weights.

    Returns:
        A hexadecimal digest.
    """
    settings = [options.task, augmentation, options.seed, *map(_format_config, configs)]
    return hash_value([sorted(map(hash_path, input_files)), settings])


def _serialize_non_defaults(config: Any) -> Any:
    if not is_dataclass(config):
        return config
    stored_keys = STORED_KEYS.get(type(config), {})
    return {
        stored_keys.get(field.name, field.name): _serialize_non_defaults(value)
        for field in fields(config)
        if (value := getattr(config, field.name)) != field.default
    }


def _format_config(config: TrainingConfig | Architecture) -> str:
    values = {key: getattr(config, name) for name, key in STORED_KEYS[type(config)].items()}
    values |= _serialize_non_defaults(config)
    arguments = ", ".join(f"{key}={value!r}" for key, value in values.items())
    return f"{STORED_CLASS_NAMES[type(config)]}({arguments})"
