"""The artifacts that pass between components: each one's file names and schemas."""

from dataclasses import dataclass
from typing import TypedDict

from evenhand.components.base import Artifact, MetricsArtifact
from evenhand.data.schema import SPLIT_NAMES, DatasetInfo, Example, Splits
from evenhand.evaluation.audit.schema import AuditReport
from evenhand.evaluation.schema import RunMetrics, RuntimeAgreement
from evenhand.evaluation.verdict import Verdict
from evenhand.models.calibration import Calibration
from evenhand.models.model_config import ModelConfig
from evenhand.models.predictions import Predictions
from evenhand.models.training.summary import TrainingSummary
from evenhand.serving.registry import Lineage
from evenhand.utils.typed_files import ArrayFile, JsonFile, JsonLinesFile, ObjectFile, TypedPath


class Dataset(Artifact):
    """The labelled examples of each split."""

    KIND = "Dataset"
    info = JsonFile("dataset.json", DatasetInfo)
    train = JsonLinesFile("train.jsonl", Example)
    validation = JsonLinesFile("validation.jsonl", Example)
    test = JsonLinesFile("test.jsonl", Example)
    # For each custom data file, the line numbers that have no text or no label.
    skipped_lines = JsonFile("left_out.json", dict[str, list[int]])

    def read_splits(self) -> Splits:
        """Return every split's examples by its name."""
        return {name: getattr(self, name).read() for name in SPLIT_NAMES}

    def write_splits(self, splits: Splits) -> None:
        """Write every split's examples."""
        for name in SPLIT_NAMES:
            getattr(self, name).write(splits[name])


class DuplicateReport(TypedDict):
    """Lists of the ids of examples that have the same duplicate key."""

    repeated_texts: dict[str, list[list[str]]]
    conflicting_labels: list[list[str]]
    leaks: dict[str, list[list[str]]]


class ValidationReport(DuplicateReport):
    notice: str | None
    class_counts: dict[str, dict[str, int]]


class DatasetStatistics(Artifact):
    """What validation found in the data set."""

    report = JsonFile("validation.json", ValidationReport)


class AugmentedData(Artifact):
    """Training data in addition to the training split."""

    KIND = "Dataset"
    copies = JsonFile("copies.json", list[list[str]])  # Each training example's EDA copies.
    extra_examples = JsonLinesFile("extra.jsonl", Example)  # Trained on with the training split.
    related_examples = JsonLinesFile("related.jsonl", Example)  # Trained on before it.
    # With a teacher: its output for the training split, followed by the extra examples.
    teacher_probabilities = ArrayFile("teacher_probabilities.npy")
    # If the task has a label teacher: the training split, with the targets that it completed.
    relabelled_train = JsonLinesFile("relabelled_train.jsonl", Example)

    def read_train_examples(self, dataset: Dataset) -> list[Example]:
        """Return the training split of `dataset`, relabelled if the task has a label teacher."""
        is_relabelled = self.relabelled_train.path.exists()
        return (self.relabelled_train if is_relabelled else dataset.train).read()


class TrainedModel(Artifact):
    """The weights of the best epoch, before calibration."""

    KIND = "Model"
    model_config = JsonFile("model.json", ModelConfig)
    weights = TypedPath("model.weights.h5")
    summary = JsonFile("training.json", TrainingSummary)
    validation_probabilities = ArrayFile("validation_probabilities.npy")


class FittedCalibration(Artifact):
    """The calibration and the decision threshold."""

    parameters = JsonFile("calibration.json", Calibration)


class ExportedModel(Artifact):
    """The SavedModel, and its output on the validation split."""

    KIND = "Model"
    saved_model = TypedPath("saved_model", is_published=True)
    validation_predictions = ObjectFile("validation_predictions.npz", Predictions)
    runtime_agreement = JsonFile("runtime_agreement.json", RuntimeAgreement)


class Evaluation(MetricsArtifact):
    """The scores on the validation and test splits."""

    metrics = JsonFile("metrics.json", RunMetrics, is_published=True)
    predictions = TypedPath("predictions.csv", is_published=True)

    def read_scalar_metrics(self) -> dict[str, float]:
        metrics = self.metrics.read()
        return {
            f"{split_name}_{name}": metrics[split_name][name]
            for split_name in ("validation", "test")
            for name in ("macro_f1", "accuracy")
        }


class BiasAudit(MetricsArtifact):
    """The audit's measurements and its finding."""

    report = JsonFile("audit.json", AuditReport, is_published=True)

    def read_scalar_metrics(self) -> dict[str, float]:
        report = self.report.read()
        return {
            f"{name}_{statistic}": report[name][statistic]
            for name in ("flag_rate_gap", "score_gap")
            for statistic in ("estimate", "low", "high")
        } | {f"{each['name']}_gap": each["gap"]["estimate"] for each in report["families"]}


@dataclass(frozen=True)
class Baseline:
    """The live version that the gate compared the candidate with."""

    version: int | None


class GateDecision(Artifact):
    """The gate's verdict, and what the push needs to repeat its comparison."""

    verdict = ObjectFile("gate.json", Verdict)
    lineage = ObjectFile("lineage.json", Lineage)
    baseline = JsonFile("baseline.json", Baseline)


class PushedModel(MetricsArtifact):
    """The final verdict and, without a serving directory, the pushed version itself."""

    KIND = "Model"
    verdict = ObjectFile("gate.json", Verdict, is_published=True)

    def read_scalar_metrics(self) -> dict[str, float]:
        verdict = self.verdict.read()
        return {
            "passed_gate": float(verdict.outcome == "passed"),
            "pushed": float(verdict.pushed is not None),
        }


class Report(Artifact):
    """The run's HTML report."""

    page = TypedPath("report.html", is_published=True)
