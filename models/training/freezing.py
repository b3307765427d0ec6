"""How many of a checkpoint's layers are kept and frozen. This module imports no TensorFlow."""

from dataclasses import replace
from pathlib import Path

from evenhand.models.config import Architecture, TrainingConfig
from evenhand.models.model_config import TransformerConfig
from evenhand.models.pretrained.checkpoint import open_checkpoint
from evenhand.utils.errors import InputError


def count_encoder_layers(architecture: Architecture, transformer_config: TransformerConfig) -> int:
    """Return the number of the checkpoint's layers that `architecture` keeps."""
    return min(
        architecture.num_layers or transformer_config.num_layers, transformer_config.num_layers
    )


def limit_frozen_layers(
    training_config: TrainingConfig,
    architecture: Architecture,
    checkpoint_directory: Path,
    requested_count: int | None,
) -> TrainingConfig:
    """Fit `training_config.freeze_layers` to the depth of a checkpoint.

    Args:
        training_config: The hyperparameters.
        architecture: The model, which may keep only some of the checkpoint's layers.
        checkpoint_directory: The checkpoint.
        requested_count: The value of `--freeze-layers`, or None for the preset's default.

    Returns:
        The hyperparameters, with a default count limited to half of the layers.

    Raises:
        InputError: If the checkpoint is unusable, or has fewer layers than `requested_count`.
    """
    checkpoint = open_checkpoint(checkpoint_directory)
    layer_count = count_encoder_layers(architecture, checkpoint.transformer_config)
    if requested_count is None:  # The default may be meant for a deeper encoder.
        frozen_count = min(training_config.freeze_layers, layer_count // 2)
        return replace(training_config, freeze_layers=frozen_count)
    if requested_count > layer_count:
        raise InputError(
            f"Can't freeze {requested_count} layers of an encoder that has {layer_count}; "
            f"pass --freeze-layers {layer_count} or fewer."
        )
    return training_config
