"""Fit the calibration and the threshold on the validation split. TFX: part of Trainer."""

import logging
from dataclasses import dataclass

from evenhand.components.artifacts import Dataset, FittedCalibration, TrainedModel
from evenhand.components.base import CachePolicy, component
from evenhand.models.calibration import Calibration
from evenhand.models.config import ThresholdTarget

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CalibrateConfig:
    """The settings of the calibrate step."""

    calibrate: bool
    threshold_target: ThresholdTarget | None


@component(cache_policy=CachePolicy.PROTECT_CONFIG)
def calibrate_model(
    config: CalibrateConfig, dataset: Dataset, trained: TrainedModel, output: FittedCalibration
) -> None:
    """Fit the parameters, or write the identity calibration if `config.calibrate` is false."""
    from evenhand.evaluation.scoring import fit_decision_rule

    info, calibration, target = dataset.info.read(), Calibration(), config.threshold_target
    if config.calibrate:
        probabilities = trained.validation_probabilities.read()
        calibration = fit_decision_rule(dataset.validation.read(), probabilities, info, target)
    output.parameters.write(calibration)
    objective = f"a {target.measure} of {target.value}" if target else "macro-F1"
    if info.is_multi_label:
        thresholds = calibration.get_label_thresholds(info.labels).items()
        listed = ", ".join(f"{label} {threshold:.3f}" for label, threshold in thresholds)
        log.info(f"  Thresholds{f', chosen for {objective}' if config.calibrate else ''}: {listed}")
    elif calibration.threshold is None:
        log.info("  No threshold: the most probable class is predicted")
    else:
        log.info(
            f"  Flagging from a `harmful` of {calibration.threshold:.3f}, chosen for {objective}"
        )
