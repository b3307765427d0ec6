"""The competition's baselines, fitted by scikit-learn and copied into the output layer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from evenhand.data.multi_label import MIN_POSITIVE_TARGET
from evenhand.models.backend import tf
from evenhand.models.batching import iterate_chunks
from evenhand.models.inference_graph import InferenceGraph
from evenhand.models.training.targets import Targets

ABSENT_CLASS_LOGIT = -30.0  # The logit of a class that has no training examples.


def fit_svm(graph: InferenceGraph, texts: Sequence[str], classes: Sequence[int], seed: int) -> None:
    """Fit a linear SVM to the TF-IDF vectors of `texts`, and store it in `graph`'s classifier.

    Its probabilities are a softmax of the margins, so they rank texts but are uncalibrated.
    """
    vocabulary_size = graph.classifier.encoder.output_size
    svm = LinearSVC(random_state=seed).fit(_fit_vectors(graph, texts), classes)

    kernel, bias = (
        np.zeros((vocabulary_size, len(graph.labels))),
        np.full(len(graph.labels), ABSENT_CLASS_LOGIT),
    )
    bias[svm.classes_[0]] = 0  # With two classes there is one margin, for the second.
    margin_classes = svm.classes_[-len(svm.intercept_) :]
    kernel[:, margin_classes], bias[margin_classes] = svm.coef_.T, svm.intercept_
    _set_output_weights(graph, kernel, bias)


def fit_majority(graph: InferenceGraph, classes: Sequence[int]) -> None:
    """Make `graph`'s classifier output the frequencies of `classes` for every text."""
    counts = np.bincount(classes, minlength=len(graph.labels))
    kernel = np.zeros((graph.classifier.encoder.output_size, len(counts)))
    _set_output_weights(
        graph, kernel, np.log(np.maximum(counts / counts.sum(), np.exp(ABSENT_CLASS_LOGIT)))
    )


def fit_label_baselines(
    graph: InferenceGraph, texts: Sequence[str] | None, targets: Targets, seed: int
) -> None:
    """Fit a binary baseline to each output of `graph`'s classifier, on the rows where it is known.

    Args:
        graph: A multi-label model.
        texts: The texts for a linear SVM, or None to output each label's frequency.
        targets: The probabilities [texts, outputs], with NaN for an unknown one.
        seed: The SVM's seed.
    """
    vectors = None if texts is None else _fit_vectors(graph, texts)
    kernel = np.zeros((graph.classifier.encoder.output_size, targets.shape[1]))
    bias = np.zeros(targets.shape[1])
    for index, column in enumerate(targets.T):
        rows = np.flatnonzero(~np.isnan(column))
        is_positive = column[rows] >= MIN_POSITIVE_TARGET
        counts = np.bincount(is_positive, minlength=2)
        if not counts.all():
            bias[index] = -ABSENT_CLASS_LOGIT if counts[1] else ABSENT_CLASS_LOGIT
        elif vectors is None:
            bias[index] = np.log(counts[1] / counts[0])
        else:
            svm = LinearSVC(random_state=seed).fit(vectors[rows], is_positive)
            kernel[:, index], bias[index] = svm.coef_[0], svm.intercept_[0]
    graph.classifier.logits.set_weights([kernel, bias])


def _fit_vectors(graph: InferenceGraph, texts: Sequence[str]) -> Any:
    """Return the sparse TF-IDF vectors of `texts`, and store the IDF in `graph`'s encoder."""
    encoder = graph.classifier.encoder
    ids = [
        row
        for chunk in iterate_chunks(texts)
        for row in graph.preprocessor.tokenize(tf.constant(chunk)).to_list()
    ]
    vectorizer = TfidfVectorizer(
        analyzer=list, lowercase=False, vocabulary=range(encoder.output_size)
    )
    vectors = vectorizer.fit_transform(ids)
    encoder.idf.assign(np.concatenate([[0], vectorizer.idf_[1:]]))
    return vectors


def _set_output_weights(
    graph: InferenceGraph, kernel: NDArray[np.float64], bias: NDArray[np.float64]
) -> None:
    if len(bias) == 2:
        kernel, bias = np.diff(kernel), np.diff(bias)
    graph.classifier.logits.set_weights([kernel, bias])
