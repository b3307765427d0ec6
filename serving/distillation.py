"""Soft labels from a teacher model, for distillation."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evenhand.models.batching import iterate_chunks
from evenhand.utils.progress import open_progress_bar


def predict_soft_labels(run_directory: Path, texts: Sequence[str]) -> NDArray[np.float32]:
    """Return the class probabilities that the model in `run_directory` gives `texts`."""
    from evenhand.serving.predictor import Predictor  # It loads TensorFlow.

    teacher, chunk_probabilities = Predictor(run_directory), []
    with open_progress_bar("  Scoring with the teacher", len(texts)) as progress_bar:
        for chunk in iterate_chunks(texts):
            chunk_probabilities.append(teacher.predict(chunk).probabilities)
            progress_bar.update(len(chunk))
    return np.concatenate(chunk_probabilities)
