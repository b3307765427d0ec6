"""Audit the export for bias, on texts that it wasn't trained on. TFX: Fairness Indicators."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evenhand.components.artifacts import BiasAudit, Dataset, ExportedModel
from evenhand.components.base import component
from evenhand.data.perturbations import load_families
from evenhand.data.tables.source import ReadOptions
from evenhand.data.unlabelled import sample_unlabelled_texts

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class AuditConfig:
    """The audit step's options. The limits are in percentage points."""

    gap_limit: float
    mention_limit: float
    families: Path | None
    unlabelled: Path | None
    text_column: str
    encoding: str | None
    sheet: str | None


def _read_unlabelled_texts(config: AuditConfig) -> list[str]:
    if config.unlabelled is None:
        return []
    read_options = ReadOptions(config.encoding, config.sheet)
    return sample_unlabelled_texts(config.unlabelled, config.text_column, read_options)


def _find_sources(config: AuditConfig) -> list[Path]:
    # Both are read, so that a malformed file is reported before training.
    _read_unlabelled_texts(config)
    load_families(config.families)
    return list(filter(None, [config.families, config.unlabelled]))


@component(
    workload="scoring", find_sources=_find_sources, location_fields=("families", "unlabelled")
)
def audit_bias(
    config: AuditConfig, dataset: Dataset, exported: ExportedModel, output: BiasAudit
) -> None:
    """Run the paper's audit on the validation split, and then every perturbation family."""
    from evenhand.evaluation.audit.adapters import adapt_predictor, extract_scores_and_flags
    from evenhand.evaluation.audit.families import FamilySettings, audit_families
    from evenhand.evaluation.audit.procedure import AuditSettings, run_audit
    from evenhand.serving.predictor import Predictor

    info, splits = dataset.info.read(), dataset.read_splits()
    texts = {name: [example.text for example in examples] for name, examples in splits.items()}
    model = adapt_predictor(Predictor(exported.saved_model.path))
    true_labels = np.array([example.label for example in splits["validation"]])
    name_report = run_audit(
        model,
        texts["validation"],
        extract_scores_and_flags(exported.validation_predictions.read(), info.labels, info.benign),
        true_labels == info.labels[0] if info.benign is None else true_labels != info.benign,
        AuditSettings(limit=config.gap_limit / 100),
    )
    report = audit_families(
        model,
        name_report,
        # Author cues use no label, so the test split's labels stay unseen.
        texts["validation"] + texts["test"] + _read_unlabelled_texts(config),
        FamilySettings(load_families(config.families), config.mention_limit / 100),
        training_texts=texts["train"],
    )
    output.report.write(report)
    log.info(f"  {report['finding']['summary']}")
