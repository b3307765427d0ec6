"""Publish an approved model as the next version in the serving directory. TFX: Pusher."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from evenhand.components.artifacts import Dataset, ExportedModel, GateDecision, PushedModel
from evenhand.components.base import CachePolicy, component
from evenhand.serving.metadata import find_saved_model
from evenhand.serving.registry import add_version, get_live_version, lock_model_directory

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PushConfig:
    """Where to push, and whether the model's name was derived from its data file."""

    serving_dir: Path | None  # None for the step's output, as on a cluster with no volume.
    has_derived_name: bool


@component(cache_policy=CachePolicy.NEVER_CACHE, workload="scoring")
def push_model(
    config: PushConfig,
    dataset: Dataset,
    exported: ExportedModel,
    decision: GateDecision,
    output: PushedModel,
) -> None:
    """Add a version if the verdict allows it, and write the verdict with the version's path."""
    from evenhand.evaluation.regression import Candidate, check_regression, find_identical_version

    verdict, lineage = decision.verdict.read(), decision.lineage.read()
    saved_model, metadata = find_saved_model(exported.saved_model.path)
    model_directory = (config.serving_dir or output.path) / metadata.name
    if verdict.may_push:
        with lock_model_directory(model_directory):
            # Another run may have pushed, or a version been removed, since the gate compared.
            if get_live_version(model_directory) != decision.baseline.read().version:
                candidate = Candidate(
                    lineage,
                    dataset.info.read(),
                    dataset.validation.read(),
                    exported.validation_predictions.read().probabilities,
                    config.has_derived_name,
                )
                verdict = verdict.replace_check(check_regression(candidate, model_directory))
            if identical_version := find_identical_version(lineage, model_directory):
                verdict = replace(verdict, pushed=str(model_directory / str(identical_version)))
                log.info(f"  Already there, as {verdict.pushed}")
            elif verdict.may_push:
                version_path = add_version(model_directory, saved_model, lineage)
                verdict = replace(verdict, pushed=str(version_path))
                log.info(f"  {version_path}")
    if verdict.pushed is None:
        log.info("  Not pushed")
    output.verdict.write(verdict)
