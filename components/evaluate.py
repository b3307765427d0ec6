"""Score the export on the test split, which no earlier step uses. TFX: Evaluator's metrics."""

from evenhand.components.artifacts import Dataset, Evaluation, ExportedModel, TrainedModel
from evenhand.components.base import component
from evenhand.data.tables.formula_escaping import open_row_writer
from evenhand.evaluation.behavioural_tests import compute_behavioural_scores
from evenhand.evaluation.paper_results import get_comparison_rows
from evenhand.evaluation.schema import RunMetrics
from evenhand.serving.batch.columns import format_prediction_cells, list_prediction_columns


@component(workload="scoring")
def evaluate_model(
    dataset: Dataset, trained: TrainedModel, exported: ExportedModel, output: Evaluation
) -> None:
    """Write the metrics of both held-out splits, and each test example's prediction."""
    from evenhand.evaluation.scoring import analyse_split_errors, score_split
    from evenhand.serving.predictor import Predictor

    info, summary = dataset.info.read(), trained.summary.read()
    predictor, test_examples = Predictor(exported.saved_model.path), dataset.test.read()
    metadata = predictor.metadata
    predictions = predictor.predict_reference(example.text for example in test_examples)
    metrics: RunMetrics = {
        "name": metadata.name,
        "task": info.task,
        "model": summary["model"],
        "sample": info.sample,
        "notice": info.notice,
        "data": info.citation,
        "labels": list(info.labels),
        "benign": info.benign,
        "threshold": metadata.threshold,
        "test": score_split(test_examples, predictions, info, metadata),
        "validation": score_split(
            dataset.validation.read(), exported.validation_predictions.read(), info, metadata
        ),
        "errors": analyse_split_errors(test_examples, predictions, info),
        "behaviour": compute_behavioural_scores(predictor.predict_reference, info.benign)
        if info.benign
        else None,
        "training": summary,
        "runtime_agreement": exported.runtime_agreement.read(),
    }
    if metadata.thresholds:
        metrics["thresholds"] = metadata.thresholds
    if not info.sample and (paper_results := get_comparison_rows(info.task, summary["model"])):
        metrics["published"] = [
            {"model": row.model, "accuracy": row.accuracy, "macro_f1": row.macro_f1}
            for row in paper_results
        ]
    output.metrics.write(metrics)
    # `label` doesn't distinguish a false label from an unknown one.
    target_labels = info.labels if info.is_multi_label else ()
    columns = ["id", "text", "label", *list_prediction_columns(info.labels), "model"]
    with open_row_writer(output.predictions.path) as write_row:
        write_row([*columns, *(f"target_{label}" for label in target_labels)])
        for example, cells in zip(test_examples, format_prediction_cells(predictions), strict=True):
            targets = ((example.targets or {}).get(label, "") for label in target_labels)
            row = [example.id, example.text, example.label, *cells, metadata.name, *targets]
            write_row(list(map(str, row)))
