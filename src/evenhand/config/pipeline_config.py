"""Derives the settings that components take from a run's options. It reads no file."""

from dataclasses import replace
from typing import Any, Literal

from evenhand.components.base import PipelineConfig
from evenhand.config.fields import Trait, check_applicability, get_option_fields
from evenhand.config.options import CLASS_WEIGHT_POWERS, RunOptions
from evenhand.data.datasets.custom import CustomDatasetConfig
from evenhand.data.datasets.registry import CUSTOM_TASK, TASKS
from evenhand.data.tables.source import ReadOptions
from evenhand.models.config import Architecture, ThresholdTarget, TrainingConfig
from evenhand.models.presets import LOGIT_PAIRING_WEIGHT
from evenhand.serving.naming import derive_model_name
from evenhand.utils.errors import InputError


def build_pipeline_config(options: RunOptions) -> PipelineConfig:
    """Return every option, and every setting derived from `options`, by name.

    Raises:
        InputError: If an option has no effect on this run, or conflicts with another.
    """
    check_applicability(options)
    spec = options.model_spec
    has_derived_name = options.task == CUSTOM_TASK and options.name is None
    name = derive_model_name(options.data) if has_derived_name and options.data else options.task
    threshold_target = _build_threshold_target(options)
    return vars(options) | {
        "custom_dataset": _build_custom_dataset_config(options),
        "augmentation": options.augment or spec.augment,
        "sample_augmentation": options.augment or "eda",
        "use_synthetic_examples": _should_add_synthetic_examples(options),
        "use_related_data": options.uses_related_data,
        "architecture": _build_architecture(options),
        "training": build_training_config(options),
        "checkpoint": spec.checkpoint and (options.checkpoint or spec.checkpoint),
        "glove_release": spec.glove,
        "calibrate": threshold_target is not None or _should_calibrate(options),
        "threshold_target": threshold_target,
        "model_name": options.name or name,
        "has_derived_name": has_derived_name,
    }


def build_teacher_options(options: RunOptions) -> RunOptions:
    """Return the options of the run that trains the teacher of the student in `options`."""
    inherited = {
        name: getattr(options, name)
        for name, field in get_option_fields(RunOptions).items()
        if Trait.INHERITED_BY_TEACHER in field.metadata
    }
    model, out = str(options.model_spec.teacher), options.run_directory / "teacher"
    return RunOptions(**inherited, model=model, out=out, audit=False)


def build_training_config(options: RunOptions) -> TrainingConfig | Literal["svm", "majority"]:
    """Return the model's training config with the overrides in `options`, or a baseline's name.

    Raises:
        InputError: If `options.protocol` is `paper` and the model is from neither paper.
    """
    training = options.model_spec.training
    if not isinstance(training, TrainingConfig):
        return training
    if options.protocol == "paper":
        if options.model_spec.paper_training is None:
            raise InputError(f"{options.model} is from neither paper; leave out --protocol paper.")
        training = options.model_spec.paper_training
    mitigate = options.mitigate
    return _apply_overrides(
        training,
        epochs=options.epochs,
        min_steps=0 if options.epochs else None,
        large_dataset_size=0 if options.epochs or options.batch_size else None,
        batch_size=options.batch_size,
        learning_rate=options.learning_rate,
        freeze_layers=options.freeze_layers,
        class_weight_power=CLASS_WEIGHT_POWERS.get(options.class_weights or ""),
        logit_pairing_weight=None if mitigate is None else LOGIT_PAIRING_WEIGHT * mitigate,
    )


def _should_add_synthetic_examples(options: RunOptions) -> bool:
    task = TASKS.get(options.task)
    if not (task and task.synthetic_labels and options.model_spec.use_synthetic_examples):
        return False
    # Without harmless mentions, their own or mitigation's, they would teach a bias against women.
    return "neutral mention" in task.synthetic_labels or options.mitigate is not False


def _build_custom_dataset_config(options: RunOptions) -> CustomDatasetConfig | None:
    if options.task != CUSTOM_TASK:
        return None
    if options.data is None:
        raise InputError("--task custom needs --data FILE, a table of texts and their labels.")
    return CustomDatasetConfig(
        options.text_column,
        options.label_column,
        options.benign,
        options.split_column,
        options.group_column,
        options.split_seed,
        ReadOptions(options.encoding, options.sheet),
    )


def _build_architecture(options: RunOptions) -> Architecture:
    architecture = options.model_spec.architecture
    # `--dropout` replaces the model's nonzero rates or, if it has none, both.
    rate_names = ("encoder_dropout", "head_dropout")
    nonzero_names = [name for name in rate_names if getattr(architecture, name)]
    rates = dict.fromkeys(nonzero_names or rate_names, options.dropout)
    return _apply_overrides(architecture, hidden_units=options.hidden_units, **rates)


def _build_threshold_target(options: RunOptions) -> ThresholdTarget | None:
    if options.target_precision and options.target_recall:
        raise InputError(
            "--target-precision and --target-recall are mutually exclusive, since one threshold "
            "can't meet two targets; pass one."
        )
    if options.target_precision:
        target = ThresholdTarget("precision", options.target_precision)
    elif options.target_recall:
        target = ThresholdTarget("recall", options.target_recall)
    else:
        return None
    flag = f"--target-{target.measure}"
    if options.calibrate is False:
        raise InputError(f"{flag} needs a threshold; leave out --no-calibrate.")
    if options.task != CUSTOM_TASK and TASKS[options.task].benign is None:
        raise InputError(f"{options.task} has no benign class, and so no threshold; omit {flag}.")
    return target


def _should_calibrate(options: RunOptions) -> bool:
    if options.calibrate is not None:
        return options.calibrate
    return options.protocol != "paper" and options.model_spec.training != "majority"


def _apply_overrides[T: (Architecture, TrainingConfig)](config: T, **overrides: Any) -> T:
    given = {name: value for name, value in overrides.items() if value is not None}
    return replace(config, **given)
