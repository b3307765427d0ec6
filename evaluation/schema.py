"""The schema of `metrics.json`."""

from typing import Literal, NotRequired, TypedDict

from evenhand.evaluation.audit.schema import IdentityMetrics
from evenhand.models.training.summary import TrainingSummary

SummaryMetricName = Literal["accuracy", "macro_precision", "macro_recall", "macro_f1"]


class Interval(TypedDict):
    """A 95% confidence interval."""

    low: float
    high: float


class ClassMetrics(TypedDict):
    """One class's metrics against all other classes."""

    precision: float
    recall: float
    f1: float
    support: int


class ClassificationMetrics(TypedDict):
    """The metrics that need only true and predicted labels."""

    rows: int
    accuracy: float
    macro_precision: float
    macro_recall: float
    macro_f1: float
    intervals: dict[str, Interval]  # For each of the four metrics above.
    per_class: dict[str, ClassMetrics]
    confusion_matrix: list[list[int]]  # [true class, predicted class]


class FlagCounts(TypedDict):
    """The harmful and the benign examples, and how many of each are flagged."""

    harmful: int
    caught: int
    harmless: int
    false_positives: int


class ReliabilityBin(TypedDict):
    """One bin's mean predicted probability and observed frequency."""

    texts: int
    predicted: float
    observed: float


class Reliability(TypedDict):
    """The expected calibration error, and the non-empty bins of the reliability diagram."""

    expected_calibration_error: float
    bins: list[ReliabilityBin]


class ThresholdMetrics(TypedDict):
    """The metrics at one threshold. A ratio is None if its denominator is 0."""

    threshold: float
    chosen: bool
    flagged: float
    precision: float | None
    recall: float | None


class LabelMetrics(ClassificationMetrics):
    """One label as a binary task, on the examples for which it is known.

    `intervals` also has the `precision`, `recall` and `f1` of the label's own class.
    """

    flag_counts: FlagCounts
    calibration: Reliability
    thresholds: list[ThresholdMetrics]
    auc: float | None  # None unless both classes occur.


class SplitMetrics(ClassificationMetrics):
    """All the metrics of one split. The optional keys need a benign class."""

    flag_counts: NotRequired[FlagCounts]
    calibration: Reliability
    thresholds: NotRequired[list[ThresholdMetrics]]
    identity_terms: NotRequired[dict[str, IdentityMetrics]]
    per_label: NotRequired[dict[str, LabelMetrics]]  # For a multi-label model.


class PublishedMetrics(TypedDict):
    """One row of a paper's results table."""

    model: str
    accuracy: float
    macro_f1: float | None


class LabelRates(TypedDict):
    """Each label's frequency in the texts that contain a term; None if no text does."""

    texts: int
    true: dict[str, float | None]
    predicted: dict[str, float | None]


class CategoryMisses(TypedDict):
    """The false negatives of one category of harmful examples."""

    texts: int
    missed: int
    miss_rate: float
    share_of_misses: float


class SliceAccuracy(TypedDict):
    """The accuracy on a subset of the examples."""

    texts: int
    accuracy: float


class ConfidentError(TypedDict):
    """A misclassified example. Its text is omitted, so that the file can be shared."""

    row: int
    id: str
    label: str
    predicted: str
    confidence: float


class ErrorAnalysis(TypedDict):
    """The errors on the test split."""

    normalised_confusion_matrix: list[list[float]]
    terms: dict[str, LabelRates]
    missed_by_category: dict[str, CategoryMisses]
    accuracy_by_source: dict[str, SliceAccuracy]
    accuracy_by_length: dict[str, SliceAccuracy]
    likely_label_mistakes: list[ConfidentError]


class BehaviouralCategoryScore(TypedDict):
    """The accuracy on one category of behavioural test."""

    harmful: bool
    texts: int
    accuracy: float


class BehaviouralScores(TypedDict):
    """The results of the behavioural tests."""

    balanced_accuracy: float
    kinds: dict[str, BehaviouralCategoryScore]


class RuntimeAgreement(TypedDict):
    """The fast runtime's differences from the SavedModel, which are absent if `unsupported`."""

    texts: NotRequired[int]
    same_label: NotRequired[float]
    macro_f1_difference: NotRequired[float]
    largest_probability_difference: NotRequired[float]
    passed: bool
    unsupported: NotRequired[bool]


class RunMetrics(TypedDict):
    """The contents of `metrics.json`."""

    name: str
    task: str
    model: str
    sample: bool
    notice: str | None
    data: str  # The data set's citation.
    labels: list[str]
    benign: str | None
    threshold: float | None
    thresholds: NotRequired[dict[str, float]]  # For a multi-label model, by label.
    test: SplitMetrics
    validation: SplitMetrics
    published: NotRequired[list[PublishedMetrics]]
    errors: ErrorAnalysis
    behaviour: BehaviouralScores | None  # None without a benign class.
    training: TrainingSummary
    runtime_agreement: RuntimeAgreement
