"""Scoring raw texts with an exported model."""

import os
import threading
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.models.backend import tf
from evenhand.models.batching import batch_by_length
from evenhand.models.predictions import (
    Predictions,
    classify_all,
    concatenate_outputs,
    encode_chunks,
)
from evenhand.serving.decision_margin import find_marginal_decisions
from evenhand.serving.fork_safety import check_not_forked, skip_finalizer_after_fork
from evenhand.serving.graph_loader import load_graph
from evenhand.serving.metadata import ModelMetadata, find_saved_model
from evenhand.serving.openvino_runtime import BATCH_TOKENS, OpenVinoScorer, Probabilities
from evenhand.serving.text_inputs import iterate_texts

UNKNOWN_PROBE = "\ua66e"  # A letter that no vocabulary has.
CORE_COUNT = os.process_cpu_count() or 1
# Three 46-token windows for each core. A step is short because other requests wait for it.
STEP_TOKENS = 144 * CORE_COUNT
# A batch of small requests is one step, which keeps their throughput high.
MAX_UNSPLIT_TOKENS = BATCH_TOKENS * CORE_COUNT
REFERENCE_BATCH_WINDOWS = 16  # As in `serving_default`.

WindowIds = NDArray[np.int32]
Outputs = Mapping[str, tf.Tensor]


class Predictor:
    """An exported model. Preprocessing always runs in the SavedModel's graph.

    A predictor is pickled as its absolute path, and the copy loads the model on first use.

    Args:
        path: A run directory, a SavedModel, or a directory of versions.

    Raises:
        InputError: `path` has no usable model.
    """

    def __init__(self, path: Path) -> None:
        directory, self.metadata = find_saved_model(path)
        self.__setstate__(directory.resolve())
        _ = self._graph  # Report an unusable model now.

    def __getstate__(self) -> Path:
        return self.directory

    def __setstate__(self, directory: Path) -> None:
        # No file is read here, because `multiprocessing.Pool` hangs if unpickling a task raises.
        self.directory = directory
        self._scorer: OpenVinoScorer | None = None
        self._load_lock = threading.Lock()
        self._scorer_lock = threading.Lock()
        # Split jobs queue here first, so an unsplit job waits for at most one of their steps.
        self._split_job_lock = threading.Lock()
        skip_finalizer_after_fork(self)

    @cached_property
    def metadata(self) -> ModelMetadata:
        """The model's name, labels and threshold."""
        return find_saved_model(self.directory)[1]

    @cached_property
    def _loaded_graph(self) -> Any:
        return load_graph(self.directory)

    @property
    def _graph(self) -> Any:
        check_not_forked()
        with self._load_lock:  # Without it, each thread that shares a copy would load the model.
            return self._loaded_graph

    @property
    def classes(self) -> list[str]:
        """The labels, in the order of the columns of `probabilities`."""
        return self.metadata.labels

    def predict(self, texts: str | Iterable[str]) -> Predictions:
        """Score texts.

        Args:
            texts: A string, an ordered iterable of strings, or a table or mapping with a `text`
                column.

        Returns:
            One row for each text.

        Raises:
            InputError: `texts` is none of these, or a text is too long.
            EvenhandError: The process was forked after TensorFlow started.
        """
        return (
            self.predict_fast(texts)
            if self.metadata.fast_runtime
            else self.predict_reference(texts)
        )

    def predict_reference(self, texts: str | Iterable[str]) -> Predictions:
        """Compute `predict(texts)` with the `serving_default` signature, as TF Serving does."""
        serve = self._graph.signatures["serving_default"]
        return classify_all(
            lambda text: serve(text=tf.constant(text)), iterate_texts(texts), len(self.classes)
        )

    def predict_fast(self, texts: str | Iterable[str]) -> Predictions:
        """Compute `predict(texts)` on OpenVINO, rescoring marginal decisions in float32."""
        steps = self._generate_steps(texts, use_fast_runtime=True, step_tokens=None)
        while True:
            try:
                next(steps)
            except StopIteration as stop:
                predictions: Predictions = stop.value
                return predictions

    def predict_in_steps(self, texts: Iterable[str]) -> Generator[None, None, Predictions]:
        """Compute `predict(texts)`, yielding before every `STEP_TOKENS` tokens of a large input.

        Returns:
            A generator whose return value is the predictions.
        """
        return self._generate_steps(texts, self.metadata.fast_runtime, STEP_TOKENS)

    def check_vocabulary(self, words: Sequence[str]) -> list[bool]:
        """Return, for each of `words`, whether it is tokenized without the unknown token."""
        encoded = self._graph.read(tf.constant([UNKNOWN_PROBE, *words]))
        probe_ids, *rows = encoded["ids"].numpy()
        probe_ids = probe_ids[probe_ids >= 0]
        if len(probe_ids) > 3:  # A byte-level tokenizer has no unknown token.
            return [True] * len(words)
        unknown_id = probe_ids[
            len(probe_ids) // 2
        ]  # Between the start and end tokens, if it has them.
        return [unknown_id not in row for row in rows]

    def _generate_steps(
        self, texts: str | Iterable[str], use_fast_runtime: bool, step_tokens: int | None
    ) -> Generator[None, None, Predictions]:
        graph = self._graph
        score = self._score_fast if use_fast_runtime else self._score_reference
        chunk_outputs: list[Outputs] = []
        for chunk in encode_chunks(iterate_texts(texts)):
            encoded = graph.read(tf.constant(chunk))
            ids, segment_ids = encoded["ids"].numpy(), encoded["owners"]
            window_probabilities = yield from self._score_in_steps(score, ids, step_tokens)
            outputs = graph.decide(window_probabilities, segment_ids)
            if use_fast_runtime and self._scorer and self._scorer.uses_bfloat16:
                is_marginal = find_marginal_decisions(
                    outputs["probabilities"].numpy(), outputs["harmful"].numpy(), self.metadata
                )[segment_ids.numpy()]
                if is_marginal.any():
                    score_in_float32 = partial(self._score_fast, exact=True)
                    window_probabilities[is_marginal] = yield from self._score_in_steps(
                        score_in_float32, ids[is_marginal], step_tokens
                    )
                    outputs = graph.decide(window_probabilities, segment_ids)
            chunk_outputs.append(outputs)
        return concatenate_outputs(chunk_outputs, len(self.classes))

    def _score_in_steps(
        self, score: Callable[[WindowIds], Probabilities], ids: WindowIds, step_tokens: int | None
    ) -> Generator[None, None, Probabilities]:
        lengths = (ids >= 0).sum(1)
        if step_tokens is None or lengths.sum() <= MAX_UNSPLIT_TOKENS:
            return score(ids)
        probabilities = np.empty((len(ids), len(self.classes)), np.float32)
        for rows in batch_by_length(lengths, step_tokens):
            yield
            with self._split_job_lock:
                probabilities[rows] = score(ids[rows])
        return probabilities

    def _score_fast(self, ids: WindowIds, exact: bool = False) -> Probabilities:
        with self._scorer_lock:
            self._scorer = self._scorer or OpenVinoScorer(self._graph.score.concrete_functions[0])
            return self._scorer(ids, exact=exact)

    def _score_reference(self, ids: WindowIds) -> Probabilities:
        lengths = (ids >= 0).sum(1)
        probabilities = np.empty((len(ids), len(self.classes)), np.float32)
        for rows in batch_by_length(lengths, ids.size, REFERENCE_BATCH_WINDOWS):
            probabilities[rows] = self._graph.score(tf.constant(ids[rows, : lengths[rows[0]]]))
        return probabilities
