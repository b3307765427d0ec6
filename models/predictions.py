"""A classifier's outputs for any number of texts, as NumPy arrays."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evenhand.models.batching import iterate_chunks

# From a vector of strings to the outputs of `serving_default`.
Classify = Callable[[NDArray[np.object_]], Mapping[str, Any]]


@dataclass(frozen=True)
class Predictions:
    """Each text's predicted label, class probabilities and harmful score."""

    labels: list[str]
    probabilities: NDArray[np.float32]  # [texts, classes]
    harmful: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.labels)

    def get_slice(self, start: int, count: int) -> Predictions:
        """Return the predictions for `count` texts from index `start`."""
        rows = slice(start, start + count)
        return Predictions(self.labels[rows], self.probabilities[rows], self.harmful[rows])

    def get_confidences(self, classes: Sequence[str]) -> NDArray[np.float32]:
        """Return the probability of each predicted label, given the task's labels `classes`."""
        return self.probabilities[range(len(self)), list(map(classes.index, self.labels))]

    def write(self, path: Path) -> None:
        """Write an `.npz` file at `path`."""
        np.savez(path, **vars(self))

    @classmethod
    def read(cls, path: Path) -> Predictions:
        """Read the `.npz` file at `path`."""
        with np.load(path) as stored:
            return cls(stored["labels"].tolist(), stored["probabilities"], stored["harmful"])


def classify_all(classify: Classify, texts: Iterable[str], classes: int) -> Predictions:
    """Apply `classify` to `texts` in chunks, for a task with `classes` labels."""
    return concatenate_outputs(map(classify, encode_chunks(texts)), classes)


def encode_chunks(texts: Iterable[str]) -> Iterator[NDArray[np.object_]]:
    """Yield `texts` as vectors of UTF-8 bytes, each small enough to tokenize at once."""
    for chunk in iterate_chunks(texts):
        yield np.array([text.encode(errors="ignore") for text in chunk], object)


def concatenate_outputs(
    chunk_outputs: Iterable[Mapping[str, Any]], class_count: int
) -> Predictions:
    """Join the `serving_default` outputs of consecutive chunks."""
    labels: list[str] = []
    probabilities, harmful = [np.zeros((0, class_count), np.float32)], [np.zeros(0, np.float32)]
    for outputs in chunk_outputs:
        labels += [label.decode() for label in np.asarray(outputs["label"])]
        probabilities.append(np.asarray(outputs["probabilities"]))
        harmful.append(np.asarray(outputs["harmful"]))
    return Predictions(labels, np.concatenate(probabilities), np.concatenate(harmful))
