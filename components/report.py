"""Render the verdict, scores, audit and model card as one page. TFX: ModelCardGenerator."""

from evenhand.components.artifacts import (
    BiasAudit,
    Dataset,
    Evaluation,
    PushedModel,
    Report,
    TrainedModel,
)
from evenhand.components.base import component


@component()
def write_report(
    dataset: Dataset,
    trained: TrainedModel,
    evaluation: Evaluation,
    audit: BiasAudit,
    pushed: PushedModel,
    output: Report,
) -> None:
    """Write `report.html`."""
    from evenhand.evaluation.report.pages import write_run_page

    write_run_page(
        output.page.path,
        dataset_info=dataset.info.read(),
        splits=dataset.read_splits(),
        metrics=evaluation.metrics.read(),
        audit=audit.report.read(),
        verdict=pushed.verdict.read(),
        train_manifest=trained.manifest.read(),
    )
