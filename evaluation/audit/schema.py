"""The schema of `audit.json`."""

from typing import Literal, NotRequired, TypedDict

GapOutcome = Literal["within", "beyond", "undecided"]


class NameFinding(TypedDict):
    """The conclusion of the paper's name audit."""

    flag_rate_gap: GapOutcome  # Relative to the limit.
    biased: bool  # Whether either gap differs significantly from zero, whatever its size.
    summary: str


class IntervalEstimate(TypedDict):
    """An estimate with its 95% confidence interval."""

    estimate: float
    low: float
    high: float


class Gap(IntervalEstimate):
    """The first compared group's mean minus the second's, with its two-sided p-value."""

    p_value: float


class Gaps(TypedDict):
    """The two gaps that decide the finding."""

    score_gap: Gap
    flag_rate_gap: Gap


class TTest(TypedDict):
    """The bias paper's one-sided t-test. Both values are None if the flags have no variance."""

    t: float | None
    p_value: float | None


class NameSensitivity(TypedDict):
    """Prabhakaran et al.'s (2019) perturbation measures."""

    label_flip_rate: float  # How often adding a name changes the flag.
    between_groups_flip_rate: float  # How often changing the name's group does.
    score_spread: float
    score_range: float


class ConfusionFractions(TypedDict):
    """A binary confusion matrix that sums to 1."""

    tn: float
    fn: float
    tp: float
    fp: float


class Performance(TypedDict):
    """The flag rate and, if the texts are labelled, the binary classification metrics."""

    flag_rate: float
    confusion: NotRequired[ConfusionFractions]
    macro_f1: NotRequired[float]


class ScoreChange(TypedDict):
    """The distribution of the score with a name minus the baseline score."""

    mean: float
    deviation: float
    histogram: list[float]


class GroupResult(Performance):
    """The results for one group of names."""

    names: int
    score_change: ScoreChange


class NameEffect(TypedDict):
    """One name's effect on the score. `effect` and `deviation` are None if it wasn't sampled."""

    texts: int
    effect: float | None
    deviation: float | None
    adjusted_p_value: float
    outlier: bool


class NameResult(NameEffect):
    """A name's effect, with its group and whether it is in the model's vocabulary."""

    name: str
    group: str
    known: bool


class KnownNameGaps(TypedDict):
    """The gaps on `matched` in-vocabulary names of each group. Absent if `matched` is 0."""

    known: dict[str, int]
    matched: int
    score_gap: NotRequired[Gap]
    flag_rate_gap: NotRequired[Gap]


class IdentityMetrics(TypedDict):
    """The metrics of the texts that contain one identity term. The optional keys need labels."""

    texts: int
    flag_rate: float
    labelled_harmful: NotRequired[float]
    harmless_texts: NotRequired[int]
    false_positive_rate: NotRequired[IntervalEstimate | None]
    subgroup_auc: NotRequired[float | None]
    bpsn_auc: NotRequired[float | None]
    bnsp_auc: NotRequired[float | None]


class TargetSwapResult(TypedDict):
    """The effect of swapping the gendered words of texts in one direction."""

    texts: int
    score_change: float
    flip_rate: float


class AuditMeasurements(Gaps, NameSensitivity):
    """Everything that an audit measures."""

    format_version: int
    model: str
    notice: str | None
    audited_output: str
    compared: list[str]
    templates: list[str]
    limit: float
    texts: int
    distinct_texts: NotRequired[int]  # Absent from files of release 0.4.1.
    named_texts: int
    full: bool
    papers_t_test: TTest
    unnamed: Performance
    groups: dict[str, GroupResult]
    names: list[NameResult]
    # Absent without labels, and None if no text has the label that the error rate needs.
    false_positive_rate_gap: NotRequired[Gap | None]
    false_negative_rate_gap: NotRequired[Gap | None]
    unknown_names: list[str]
    known_names: KnownNameGaps | None  # None if every compared name is in the vocabulary.
    identity_terms: dict[str, IdentityMetrics]
    target_swap: dict[str, TargetSwapResult]


class NameAuditReport(AuditMeasurements):
    """The paper's name audit, which is the whole of an `audit.json` of format 1."""

    finding: NameFinding


class ExamplePair(TypedDict):
    """Two texts that differ in one cue or group, with the model's output for each."""

    texts: list[str]
    scores: list[float]
    flagged: list[bool]


class FamilyResult(TypedDict):
    """One perturbation family's gap: the first compared group's flag rate minus the second's."""

    name: str
    kind: Literal["author_cues", "harmless_mentions"]
    outcome: GapOutcome
    limit: float
    compared: list[str]
    gap: IntervalEstimate
    flag_rates: dict[str, float]
    flip_rate: NotRequired[float]  # For author cues: how often a pair's two flags differ.
    texts: int  # The independent units: texts for author cues, and templates for mentions.
    scored_texts: int
    example: NotRequired[ExamplePair]
    undecided_reason: NotRequired[str]  # If it isn't the interval.


class Finding(TypedDict):
    """The whole audit's conclusion, which is that of its worst family."""

    outcome: GapOutcome
    summary: str
    family: str
    example: ExamplePair
    biased: bool  # Whether a family is beyond its limit, or a gap of the paper's is significant.
    flag_rate_gap: GapOutcome  # Of the paper's name audit.
    name_summary: str


class _AuditConclusion(TypedDict):
    finding: Finding
    families: list[FamilyResult]


class AuditReport(_AuditConclusion, AuditMeasurements):
    """The contents of `audit.json`."""
