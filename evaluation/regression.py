"""The gate's comparison of a candidate with the live version, on rows that neither trained on."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evenhand.data.duplicates import compute_cluster_ids, compute_duplicate_key
from evenhand.data.multi_label import encode_outcomes
from evenhand.data.schema import DatasetInfo, Example
from evenhand.evaluation.calibration import find_best_threshold
from evenhand.evaluation.metrics import estimate_f1_difference
from evenhand.evaluation.multi_label.calibration import apply_best_thresholds
from evenhand.evaluation.multi_label.metrics import Outcomes, estimate_f1_changes
from evenhand.evaluation.verdict import Check, Outcome
from evenhand.models.calibration import predict_classes
from evenhand.serving.metadata import find_saved_model
from evenhand.serving.registry import Lineage, get_live_version, list_versions, read_lineages
from evenhand.utils.errors import EvenhandError

CHECK_NAME = "No worse than the pushed version"
MIN_COMPARED_TEXTS = 20
# A negative macro-F1 change is undecided if its interval includes a loss of this size.
MAX_POSSIBLE_LOSS = 0.1
MIN_SHARED_FRACTION = 0.05

# The macro-F1 change with its interval's bounds, and the independent labels that got clearly worse.
type Comparison = tuple[tuple[float, float, float], list[str]]


@dataclass(frozen=True)
class Candidate:
    """A model that may be pushed, with its class probabilities for the validation examples."""

    lineage: Lineage
    dataset: DatasetInfo
    examples: Sequence[Example]
    probabilities: NDArray[np.float32]
    has_derived_name: bool


def hash_texts(texts: Iterable[str]) -> list[int]:
    """Hash each text's duplicate key to 32 bits, which can't be inverted to the text."""
    keys = (compute_duplicate_key(text).encode() for text in texts)
    return [int.from_bytes(hashlib.blake2b(key, digest_size=4).digest()) for key in keys]


def check_regression(candidate: Candidate, model_directory: Path | None) -> Check:
    """Decide whether the candidate may replace the newest version in `model_directory`.

    Args:
        candidate: The model to push.
        model_directory: `<serving directory>/<name>`, or None if nothing was pushed before.

    Returns:
        The check. It is `skipped` if nothing would be replaced, and `undecided` if the two models
        can't be compared.
    """
    if model_directory is None or not list_versions(model_directory):
        return Check(CHECK_NAME, "skipped", "No version is live under this name.")
    try:
        return Check(CHECK_NAME, *_compare_with_live_version(candidate, model_directory))
    except EvenhandError as error:
        return Check(CHECK_NAME, "undecided", f"The live version can't be compared. {error}")


def find_identical_version(lineage: Lineage, model_directory: Path) -> int | None:
    """Find the pushed version that has the same SavedModel as `lineage`.

    Args:
        lineage: The candidate's lineage.
        model_directory: `<serving directory>/<name>`.

    Returns:
        The version, or None. Also None if the candidate differs from the live version only in its
        calibration, so that an earlier threshold can be restored.
    """
    lineages = read_lineages(model_directory)
    live_lineage = lineages.get(get_live_version(model_directory) or 0)
    if (
        live_lineage
        and live_lineage.weights == lineage.weights
        and live_lineage.model != lineage.model
    ):
        return None
    return next(
        (version for version, each in lineages.items() if each.model == lineage.model), None
    )


def _compare_with_live_version(candidate: Candidate, model_directory: Path) -> tuple[Outcome, str]:
    version, path = next(iter(list_versions(model_directory).items()))
    lineage, dataset, metadata = candidate.lineage, candidate.dataset, find_saved_model(path)[1]
    if (metadata.labels, metadata.benign) != (list(dataset.labels), dataset.benign):
        return "refused", (
            f"Its labels {list(dataset.labels)} differ from {metadata.labels} of the live version "
            f"{version}, whose clients would misread them; push it under another --name."
        )
    if identical_version := find_identical_version(lineage, model_directory):
        return (
            "skipped",
            f"It is already version {identical_version}; version {version} stays live.",
        )
    lineages = read_lineages(model_directory)
    live_lineage = lineages.get(version)
    if live_lineage and live_lineage.weights == lineage.weights:
        return "passed", f"It has the same weights as the live version {version}."
    if live_lineage is None or (
        live_lineage.training_hashes is None and live_lineage.data != lineage.data
    ):
        return "undecided", (
            f"The live version {version} doesn't record its training rows, so no row is known to "
            "be new to both models."
        )

    candidate_hashes, live_hashes = (
        set(lineage.training_hashes or ()),
        set(live_lineage.training_hashes or ()),
    )
    validation_hashes = hash_texts(example.text for example in candidate.examples)
    shared_count = len(live_hashes & {*candidate_hashes, *validation_hashes})
    smaller_count = min(len(candidate_hashes), len(live_hashes))
    if candidate.has_derived_name and shared_count < MIN_SHARED_FRACTION * smaller_count:
        return "refused", (
            f"Its data is unrelated to that of the live version {version}, whose file only had the "
            f"same name; pass another --name, or --name {model_directory.name} to replace it."
        )
    trained_hashes = candidate_hashes | live_hashes
    indices = [index for index, each in enumerate(validation_hashes) if each not in trained_hashes]
    examples = [candidate.examples[index] for index in indices]
    text_count = len({validation_hashes[index] for index in indices})
    if text_count < MIN_COMPARED_TEXTS or len({example.label for example in examples}) < 2:
        return "undecided", (
            f"Only {text_count} validation texts are new to both it and the live version "
            f"{version}; a comparison needs {MIN_COMPARED_TEXTS}, of two classes or more."
        )

    from evenhand.serving.predictor import Predictor  # It loads TensorFlow.

    texts = [example.text for example in examples]
    live_probabilities = Predictor(path).predict_reference(texts).probabilities
    compare = _compare_labels if dataset.is_multi_label else _compare_classes
    (change, low, high), worse_labels = compare(
        dataset,
        examples,
        (candidate.probabilities[indices], live_probabilities),
        compute_cluster_ids(texts),
    )
    summary = (
        f"On {len(examples):,} validation rows that neither was trained on, its macro-F1 minus "
        f"that of the live version {version} is {change:+.3f} (95% interval {low:+.3f} to "
        f"{high:+.3f})"
    )
    if worse_labels:
        listed = ", ".join(map(repr, worse_labels))
        return "refused", f"{summary}. Its F1 for {listed} is clearly worse."
    if high < 0:
        return "refused", f"{summary}, which is clearly worse."
    if low > 0:
        return "passed", f"{summary}, which is clearly better."
    was_pushed = any(each.weights == lineage.weights for each in lineages.values())
    if was_pushed or (lineage.trained_at or 0) < (live_lineage.trained_at or 0):
        return (
            "refused",
            f"{summary}. Its weights are older, so it would have to be clearly better.",
        )
    if candidate_hashes < live_hashes:
        return (
            "undecided",
            f"{summary}, and it was trained on only a subset of that version's rows.",
        )
    if change < 0 and low < -MAX_POSSIBLE_LOSS:
        return "undecided", f"{summary}. There is too little data to rule out a large loss."
    return "passed", f"{summary}, which is not clearly worse."


def _compare_classes(
    dataset: DatasetInfo,
    examples: list[Example],
    model_probabilities: Sequence[NDArray[np.float32]],
    cluster_ids: NDArray[np.int64],
) -> Comparison:
    true_classes, benign_index = np.array(dataset.encode_labels(examples)), dataset.benign_index

    # Each model gets its best threshold, so that a recall target doesn't count as a regression.
    def apply_best_threshold(probabilities: NDArray[np.float32]) -> NDArray[np.int64]:
        threshold = (
            None
            if benign_index is None
            else find_best_threshold(probabilities, true_classes, benign_index)
        )
        return predict_classes(probabilities, benign_index, threshold)

    candidate_classes, live_classes = map(apply_best_threshold, model_probabilities)
    return estimate_f1_difference(true_classes, candidate_classes, live_classes, cluster_ids), []


def _compare_labels(
    dataset: DatasetInfo,
    examples: list[Example],
    model_probabilities: Sequence[NDArray[np.float32]],
    cluster_ids: NDArray[np.int64],
) -> Comparison:
    is_known, is_positive = encode_outcomes(examples, dataset.labels)
    candidate, live = (
        Outcomes(is_known, is_positive, apply_best_thresholds(each, is_known, is_positive))
        for each in model_probabilities
    )
    change, is_worse = estimate_f1_changes(candidate, live, cluster_ids)
    return change, [dataset.labels[index] for index in np.flatnonzero(is_worse)]
