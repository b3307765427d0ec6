"""The graph from a classifier's logits to a model's outputs, for classes and for labels."""

from evenhand.data.schema import LABEL_SEPARATOR, NO_LABELS
from evenhand.models.backend import tf
from evenhand.models.calibration import (
    ArrayOps,
    Calibration,
    apply_calibration,
    compute_harmful_scores,
    predict_classes,
)
from evenhand.models.model_config import ModelConfig
from evenhand.models.preprocessing import windows
from evenhand.models.training.targets import encode_one_hot

TENSORFLOW_OPS = ArrayOps(tf.math.log, tf.maximum, tf.nn.softmax, tf.where, tf.argmax)

Tensors = dict[str, tf.Tensor]


class SingleLabelRule:
    """Mutually exclusive classes, with one threshold on `harmful`."""

    def __init__(self, model_config: ModelConfig, calibration: Calibration) -> None:
        self.labels, self.output_labels = model_config.labels, model_config.output_labels
        benign_label = model_config.benign
        self.benign_index = None if benign_label is None else self.labels.index(benign_label)
        self.calibration = calibration

    def compute_probabilities(self, logits: tf.Tensor) -> tf.Tensor:
        """Map logits [windows, outputs] to uncalibrated probabilities [windows, labels]."""
        probabilities = tf.nn.softmax(logits)
        if self.output_labels:
            return probabilities @ encode_one_hot(self.output_labels, len(self.labels))
        return probabilities

    def compute_outputs(self, probabilities: tf.Tensor, segment_ids: tf.Tensor) -> Tensors:
        """Map the windows' probabilities and text indices to each text's outputs."""
        calibration, benign_index = self.calibration, self.benign_index
        probabilities = windows.aggregate_windows(probabilities, segment_ids, benign_index)
        probabilities = apply_calibration(calibration, probabilities, benign_index, TENSORFLOW_OPS)
        classes = predict_classes(
            probabilities, benign_index, calibration.threshold, TENSORFLOW_OPS
        )
        if benign_index is None:
            harmful = tf.fill(tf.shape(classes), 1.0)
        else:
            harmful = compute_harmful_scores(probabilities, benign_index)
        label = tf.gather(self.labels, classes)
        return {"label": label, "probabilities": probabilities, "harmful": harmful}


class MultiLabelRule:
    """Independent labels, each with a binary calibration and a threshold."""

    def __init__(self, model_config: ModelConfig, calibration: Calibration) -> None:
        self.labels = model_config.labels
        self.calibrations = calibration.list_label_calibrations(len(self.labels))
        self.thresholds = list(calibration.get_label_thresholds(self.labels).values())

    def compute_probabilities(self, logits: tf.Tensor) -> tf.Tensor:
        """Map logits [windows, outputs] to probabilities, without the auxiliary outputs."""
        return tf.sigmoid(logits[:, : len(self.labels)])

    def compute_outputs(self, probabilities: tf.Tensor, segment_ids: tf.Tensor) -> Tensors:
        """Map the windows' probabilities and text indices to each text's outputs."""
        pairs = tf.stack([1 - probabilities, probabilities], -1)  # [windows, labels, 2]
        columns = []
        for index, calibration in enumerate(self.calibrations):
            text_pairs = windows.aggregate_windows(pairs[:, index], segment_ids, 0)
            columns.append(apply_calibration(calibration, text_pairs, 0, TENSORFLOW_OPS)[:, 1])
        parts = [
            tf.where(column >= threshold, label + LABEL_SEPARATOR, "")
            for label, column, threshold in zip(self.labels, columns, self.thresholds, strict=True)
        ]
        joined = tf.strings.regex_replace(tf.strings.join(parts), f"[{LABEL_SEPARATOR}]$", "")
        calibrated = tf.stack(columns, 1)
        return {
            "label": tf.where(tf.equal(joined, ""), NO_LABELS, joined),
            "probabilities": calibrated,
            "harmful": tf.reduce_max(calibrated, 1),
        }
