"""Adapters for a run directory, a SavedModel, a TF Serving URL and a Python function."""

import importlib
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evenhand.data.behavioural_cases import load_behavioural_cases
from evenhand.evaluation.audit.benign_inference import BenignClass, BenignClassInference
from evenhand.evaluation.audit.rest_client import RestClient
from evenhand.models.batching import iterate_chunks
from evenhand.models.predictions import Predictions
from evenhand.serving.metadata import METADATA_FILE, find_saved_model
from evenhand.utils.errors import EvenhandError, InputError
from evenhand.utils.progress import open_progress_bar

if TYPE_CHECKING:
    from evenhand.serving.predictor import Predictor

ScoreFunction = Callable[[list[str]], Any]
ScoresAndFlags = tuple[NDArray[np.float32], NDArray[np.bool_]]


class StaleFlagsError(Exception):
    """A server's response contradicts how earlier ones were read; the audit must restart."""


@dataclass
class ModelAdapter:
    """The interface through which the audit scores any model.

    Attributes:
        name: The model's name in the report.
        predict: Returns each text's score and flag.
        output: The name of the model output that is used as the score.
        benign: The benign label, if the model has one and it is known.
        check_vocabulary: Returns whether each word is in the vocabulary; None if inaccessible.
        notice: The notice in the model's metadata.
        infers_benign: Whether `predict` updates `output`, `benign` and `warning`.
        warning: A message to log after the audit.
    """

    name: str
    predict: Callable[[list[str]], ScoresAndFlags]
    output: str = "harmful"
    benign: str | None = None
    check_vocabulary: Callable[[Sequence[str]], list[bool]] | None = None
    notice: str | None = None
    infers_benign: bool = False
    warning: str | None = None


def open_model_adapter(
    model: str | Path | ScoreFunction, threshold: float | None, benign_hint: str | None = None
) -> ModelAdapter:
    """Open a model for auditing.

    Args:
        model: A run directory, SavedModel directory, URL, `module:function` or function.
        threshold: Overrides the model's decision rule. For a model that returns no labels, the
            default is 0.5.
        benign_hint: A server's benign label, used if its responses are ambiguous.

    Returns:
        The model's adapter.

    Raises:
        InputError: If the model can't be found, imported or loaded.
    """
    if callable(model):
        return _adapt_function(getattr(model, "__name__", "a function"), model, threshold)
    name, path = str(model), Path(model).expanduser()
    if re.match("https?://", name):
        return _ServerScorer(RestClient(name), threshold, benign_hint).adapter
    if re.fullmatch(r"[\w.]+:[\w.]+", name) and not path.exists():
        return _adapt_function(name, _import_function(name), threshold)
    if (path / "saved_model.pb").is_file() and not (path / METADATA_FILE).exists():
        return _adapt_function(path.name, _load_external_saved_model(path), threshold)
    find_saved_model(path)
    from evenhand.serving.predictor import Predictor  # It loads TensorFlow.

    return adapt_predictor(Predictor(path), threshold)


def adapt_predictor(predictor: Predictor, threshold: float | None = None) -> ModelAdapter:
    """Return an adapter for `predictor`. A `threshold` overrides its decision rule."""
    metadata = predictor.metadata

    def predict(texts: list[str]) -> ScoresAndFlags:
        scores, flags = extract_scores_and_flags(
            predictor.predict(texts), metadata.labels, metadata.benign
        )
        return scores, flags if threshold is None else scores >= threshold

    output = "harmful" if metadata.benign else f"p_{metadata.labels[0]}"
    return ModelAdapter(
        metadata.name, predict, output, metadata.benign, predictor.check_vocabulary, metadata.notice
    )


def extract_scores_and_flags(
    predictions: Predictions, labels: Sequence[str], benign: str | None
) -> ScoresAndFlags:
    """Return the scores and flags of `predictions`: those of `labels[0]` if `benign` is None."""
    if benign is None:  # `harmful` is then always 1, which would make any model look fair.
        return predictions.probabilities[:, 0], np.equal(predictions.labels, labels[0])
    return predictions.harmful, np.not_equal(predictions.labels, benign)


def score_texts(model: ModelAdapter, texts: Sequence[str]) -> ScoresAndFlags:
    """Return the model's score and flag for each of any number of texts, with a progress bar."""
    batches = [(np.zeros(0, np.float32), np.zeros(0, np.bool_))]
    with open_progress_bar("  Scoring", len(texts)) as bar:
        for chunk in iterate_chunks(texts):
            batches.append(model.predict(chunk))
            bar.update(len(chunk))
    scores, flags = map(np.concatenate, zip(*batches, strict=True))
    return scores, flags


def _adapt_function(name: str, function: ScoreFunction, threshold: float | None) -> ModelAdapter:
    def predict(texts: list[str]) -> ScoresAndFlags:
        try:
            output = function(texts)
        except Exception as error:
            raise EvenhandError(f"{name} failed with {type(error).__name__}: {error}") from error
        scores = _validate_scores(name, output, len(texts))
        return scores, scores >= (0.5 if threshold is None else threshold)

    return ModelAdapter(name, predict)


def _validate_scores(name: str, output: Any, text_count: int) -> NDArray[np.float32]:
    try:
        scores = np.asarray(output, np.float32)
    except TypeError, ValueError:
        scores = np.zeros(0, np.float32)
    if scores.shape in (
        (text_count, 1),
        (text_count, 2),
    ):  # A sigmoid's one column, or [benign, harmful].
        scores = scores[:, -1]
    if scores.shape != (text_count,) or not ((scores > -1e-6) & (scores < 1 + 1e-6)).all():
        raise InputError(f"{name} must give one probability from 0 to 1 for each text, and didn't.")
    return scores


def _import_function(name: str) -> ScoreFunction:
    module, _, attributes = name.partition(":")
    if "" not in sys.path:
        sys.path.insert(0, "")  # As `python -m` would.
    try:
        target: Any = importlib.import_module(module)
        for attribute in attributes.split("."):
            target = getattr(target, attribute)
    except Exception as error:
        raise InputError(f"Can't import {name} ({type(error).__name__}: {error}).") from error
    if not callable(target):
        raise InputError(f"{name} isn't a function.")
    function: ScoreFunction = target
    return function


def _load_external_saved_model(directory: Path) -> ScoreFunction:
    from evenhand.models.backend import tf
    from evenhand.serving.graph_loader import load_graph

    graph = load_graph(directory)
    signature = graph.signatures.get("serving_default")
    inputs = signature.structured_input_signature[1] if signature else {}
    if [spec.dtype for spec in inputs.values()] != [tf.string]:
        raise InputError(f"{directory} has no serving_default signature that takes just raw texts.")

    def function(texts: list[str]) -> Any:
        outputs = graph.signatures["serving_default"](**dict.fromkeys(inputs, tf.constant(texts)))
        return _extract_harmful_score(outputs)

    return function


def _extract_harmful_score(outputs: Any) -> Any:
    if not isinstance(outputs, dict):
        return outputs
    return next(iter(outputs.values())) if len(outputs) == 1 else outputs.get("harmful")


class _ServerScorer:
    """Converts a server's response rows to scores and flags, as `adapt_predictor` does."""

    def __init__(
        self, client: RestClient, threshold: float | None, benign_hint: str | None
    ) -> None:
        self._client, self._threshold = client, threshold
        self._inference = BenignClassInference(benign_hint)
        self._benign: BenignClass | None = None
        self.adapter = ModelAdapter(client.name, self._score_texts, infers_benign=True)

    def _score_texts(self, texts: list[str]) -> ScoresAndFlags:
        previous_labels = self._inference.labels
        rows, scores, labels = self._fetch_rows(texts)
        if labels is None:
            return scores, scores >= (0.5 if self._threshold is None else self._threshold)
        benign = self._update_benign_class(previous_labels)
        if benign.exists:
            flags = np.array([label != benign.label for label in labels])
        else:
            probabilities = np.array([row["probabilities"] for row in rows], np.float32)
            scores, flags = probabilities[:, 0], probabilities.argmax(1) == 0
        return scores, flags if self._threshold is None else scores >= self._threshold

    def _fetch_rows(
        self, texts: list[str]
    ) -> tuple[list[Any], NDArray[np.float32], list[str] | None]:
        rows = self._client.fetch_predictions(texts)
        scores = _validate_scores(
            self._client.name, list(map(_extract_harmful_score, rows)), len(texts)
        )
        if not all(isinstance(row, dict) and "label" in row for row in rows):
            return rows, scores, None
        labels = [str(row["label"]) for row in rows]
        for row, label, score in zip(rows, labels, scores.tolist(), strict=True):
            self._inference.add_row(label, score, row.get("probabilities"))
        return rows, scores, labels

    def _update_benign_class(self, previous_labels: set[str]) -> BenignClass:
        previous, uses_labels = self._benign, self._threshold is None
        benign = self._inference.infer_benign_class()
        if previous is None and not benign.is_certain and (uses_labels or not benign.exists):
            with suppress(InputError):  # The probes are optional evidence.
                self._fetch_rows([text for _, text in load_behavioural_cases("tests")])
            benign = self._inference.infer_benign_class()
        self._benign, adapter = benign, self.adapter
        adapter.benign, adapter.warning = benign.label, None
        first_label = self._inference.first_class_label or "first_class"
        adapter.output = "harmful" if benign.exists else f"p_{first_label}"
        if uses_labels and benign.exists and not benign.is_certain:
            assumption = f"{benign.label!r} is" if benign.label else "none is"
            adapter.warning = (
                f"The responses do not show which of the labels {sorted(self._inference.labels)} "
                f"is benign; assuming that {assumption}. Pass --benign or --threshold to decide."
            )
        if previous is not None:
            relabelled = previous_labels & ({previous.label} ^ {benign.label})
            if previous.exists != benign.exists or (uses_labels and relabelled):
                raise StaleFlagsError
        return benign
