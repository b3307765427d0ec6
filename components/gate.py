"""Decide on the validation split whether the model may be pushed. TFX: Evaluator's blessing."""

import logging
from dataclasses import dataclass
from pathlib import Path

from evenhand.components.artifacts import (
    Baseline,
    BiasAudit,
    Dataset,
    Evaluation,
    ExportedModel,
    GateDecision,
    TrainedModel,
)
from evenhand.components.base import CachePolicy, component
from evenhand.evaluation.verdict import Verdict
from evenhand.serving.metadata import find_saved_model
from evenhand.serving.registry import Lineage, get_live_version
from evenhand.utils.hashing import hash_path, hash_value

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GateConfig:
    """The gate step's options."""

    serving_dir: Path | None
    allow_undecided: bool
    has_derived_name: bool  # The model's name comes from the data file, and not from `--name`.


@component(cache_policy=CachePolicy.NEVER_CACHE, workload="scoring")
def gate_model(
    config: GateConfig,
    dataset: Dataset,
    trained: TrainedModel,
    exported: ExportedModel,
    evaluation: Evaluation,
    audit: BiasAudit,
    output: GateDecision,
) -> None:
    """Run the gate's checks, with the bias check last."""
    from evenhand.evaluation.checks import check_bias, check_collapse
    from evenhand.evaluation.regression import Candidate, check_regression, hash_texts
    from evenhand.evaluation.scoring import check_baseline

    info, examples = dataset.info.read(), dataset.validation.read()
    predictions = exported.validation_predictions.read()
    saved_model, metadata = find_saved_model(exported.saved_model.path)
    lineage = Lineage(
        model=hash_path(saved_model),
        data=hash_value([info.labels, [(example.text, example.label) for example in examples]]),
        weights=hash_path(trained.weights.path),
        trained_at=trained.manifest.read()["finished_at"],
        training_hashes=sorted(set(hash_texts(example.text for example in dataset.train.read()))),
    )
    output.lineage.write(lineage)
    model_directory = config.serving_dir and config.serving_dir / metadata.name
    output.baseline.write(Baseline(get_live_version(model_directory) if model_directory else None))
    candidate = Candidate(
        lineage, info, examples, predictions.probabilities, config.has_derived_name
    )
    checks = (
        check_collapse(predictions.labels),
        check_baseline(examples, evaluation.metrics.read()["validation"], info),
        check_regression(candidate, model_directory),
        check_bias(audit.report.read()),
    )
    output.verdict.write(Verdict(checks, info.sample, config.allow_undecided))
    for check in checks:
        log.info(f"  {check.name}: {check.outcome}")
