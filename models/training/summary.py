"""The schema of `training.json`, which `metrics.json` includes under `training`."""

from typing import TypedDict

EpochMetrics = dict[str, float]


class GloveCoverage(TypedDict):
    """The fractions of the training vocabulary and tokens that have a GloVe vector."""

    file: str
    partial: bool  # The file is a subset of a release, so its scores reproduce no paper's.
    words: float
    tokens: float


class TrainingSummary(TypedDict):
    """How a model was trained."""

    model: str
    started_from: str | None
    seed: int
    precision: str
    augmented: bool
    extra_posts: int
    related_posts: int
    name_pairing: bool
    glove: GloveCoverage | None
    vocabulary_from_raw_text: bool
    best_epoch: int | None
    history: list[EpochMetrics]
