"""Preprocessing, the classifier and the decision rule as one graph from raw strings to labels.

Validation and the exported model run these same functions.
"""

from evenhand.models.backend import tf
from evenhand.models.calibration import Calibration
from evenhand.models.classifier import TextClassifier
from evenhand.models.decision_rules import MultiLabelRule, SingleLabelRule, Tensors
from evenhand.models.preprocessing import windows
from evenhand.models.preprocessing.preprocessor import TextPreprocessor

WINDOW_BATCH_SIZE = 16
UNCALIBRATED = Calibration()
TEXTS_SPEC = tf.TensorSpec([None], tf.string, "text")
TOKEN_IDS_SPEC = tf.TensorSpec([None, None], tf.int32, "ids")
# Each window's text index. Stored SavedModels name this tensor `owners`.
SEGMENT_IDS_SPEC = tf.TensorSpec([None], tf.int64, "owners")


class InferenceGraph:
    """The functions of an exported model.

    `classify` composes `read` (tokenization), `score` (the classifier) and `decide` (aggregation,
    calibration and the threshold). They are exported separately so that another runtime can
    replace `score`.

    Args:
        classifier: The model that scores windows.
        calibration: The parameters that `decide` applies.
    """

    def __init__(self, classifier: TextClassifier, calibration: Calibration = UNCALIBRATED) -> None:
        self.classifier = classifier
        self.preprocessor = TextPreprocessor(classifier.model_config)
        self.labels = classifier.model_config.labels
        rule_type = MultiLabelRule if classifier.model_config.is_multi_label else SingleLabelRule
        self.decision_rule = rule_type(classifier.model_config, calibration)

        probabilities_spec = tf.TensorSpec([None, len(self.labels)], tf.float32, "probabilities")
        self.read = tf.function(self._read, [TEXTS_SPEC], autograph=False)
        self.score = tf.function(self._score, [TOKEN_IDS_SPEC], autograph=False)
        self.decide = tf.function(
            self._decide, [probabilities_spec, SEGMENT_IDS_SPEC], autograph=False
        )
        self.classify = tf.function(self._classify, [TEXTS_SPEC], autograph=False)

    def _read(self, text: tf.Tensor) -> Tensors:
        ids, segment_ids = self.preprocessor.split_for_scoring(text)
        return {"ids": ids.to_tensor(windows.PADDING_ID), "owners": segment_ids}

    def _score(self, ids: tf.Tensor) -> tf.Tensor:
        return self.decision_rule.compute_probabilities(self.classifier(ids, training=False))

    def _decide(self, probabilities: tf.Tensor, owners: tf.Tensor) -> Tensors:
        return self.decision_rule.compute_outputs(probabilities, owners)

    def _classify(self, text: tf.Tensor) -> Tensors:
        inputs = self.read(text)
        outputs: Tensors = self.decide(self._score_by_length(inputs["ids"]), inputs["owners"])
        return outputs

    def _score_by_length(self, ids: tf.Tensor) -> tf.Tensor:
        """Score `ids` in batches of similar length, which bounds padding and memory."""
        lengths = tf.reduce_sum(tf.cast(ids >= 0, tf.int32), 1)
        order = tf.argsort(lengths, direction="DESCENDING", stable=True)

        def score_batch(start: tf.Tensor, scores: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            rows = order[start : start + WINDOW_BATCH_SIZE]
            batch = tf.gather(ids, rows)[:, : tf.gather(lengths, rows[0])]
            scores = tf.tensor_scatter_nd_update(scores, rows[:, None], self.score(batch))
            return start + WINDOW_BATCH_SIZE, scores

        zeros = tf.zeros([tf.size(order), len(self.labels)])
        _, scores = tf.while_loop(
            lambda start, _: start < tf.size(order), score_batch, (0, zeros), parallel_iterations=1
        )
        return scores
