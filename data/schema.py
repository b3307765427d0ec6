"""The types of a labelled data set."""

from collections.abc import Iterable
from dataclasses import dataclass, field

SPLIT_NAMES = ("train", "validation", "test")
# A multi-label text's `label` is its labels joined by the separator, or `NO_LABELS`.
LABEL_SEPARATOR, NO_LABELS = "|", "none"
SAMPLE_NOTICE = (
    "SAMPLE DATA: 600 model-written, model-labelled posts, not EXIST. The model and its scores "
    "only show that the pipeline works."
)


@dataclass(frozen=True)
class Example:
    """One labelled text."""

    id: str
    text: str
    label: str
    source: str = ""  # The platform, where the data set names it.
    category: str = ""  # The fine-grained label, if the data set has one.
    # In a multi-label data set, each known label's probability. An absent label is unknown.
    # A key that isn't in `DatasetInfo.labels` is auxiliary: it is trained on, but never output.
    targets: dict[str, float] | None = None


def join_labels(labels: Iterable[str]) -> str:
    """Return the `label` of a multi-label text that has `labels`."""
    return LABEL_SEPARATOR.join(labels) or NO_LABELS


Splits = dict[str, list[Example]]


@dataclass(frozen=True)
class DatasetInfo:
    """A data set's classes and provenance. `sample` is true for the bundled sample."""

    task: str
    labels: tuple[str, ...]
    benign: str | None  # None if every class is harmful.
    citation: str
    sample: bool
    license: str = ""
    caveat: str = ""  # A limitation of the labels, for the model card.
    is_multi_label: bool = False  # If so, `labels` are independent and `benign` is `NO_LABELS`.
    # The multi-label loss's weight for a label or an auxiliary target. The default is 1.
    label_weights: dict[str, float] = field(default_factory=dict)
    # By label, the largest fraction of the unlabelled validation examples that may be flagged.
    max_flag_rates: dict[str, float] = field(default_factory=dict)

    @property
    def notice(self) -> str | None:
        """The warning that accompanies results on the sample, or None."""
        return SAMPLE_NOTICE if self.sample else None

    @property
    def benign_index(self) -> int | None:
        """The index of `benign` in `labels`, or None."""
        return self.labels.index(self.benign) if self.benign in self.labels else None

    def encode_labels(self, examples: list[Example]) -> list[int]:
        """Return the class index of each of `examples`."""
        return [self.labels.index(example.label) for example in examples]
