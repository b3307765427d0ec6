import numpy as np
import pytest

from evenhand.data.schema import DatasetInfo, Example
from evenhand.evaluation.scoring import summarize_predictions
from evenhand.models.backend import tf
from evenhand.models.calibration import Calibration
from evenhand.models.config import Architecture, TrainingConfig
from evenhand.models.decision_rules import MultiLabelRule
from evenhand.models.model_config import ModelConfig
from evenhand.models.preprocessing.preprocessor import TextPreprocessor
from evenhand.models.preprocessing.windows import MULTI_WINDOW_ODDS_FACTOR
from evenhand.models.tokenizers.word import UNKNOWN_TOKEN
from evenhand.models.training.counterfactuals import HUBER_DELTA
from evenhand.models.training.multi_label import MultiLabelDataset, MultiLabelLosses
from evenhand.models.training.procedure import TrainingData, TrainingJob, run_training
from evenhand.models.training.targets import blend_teacher_label_targets

LABELS = ("a", "b")
INFO = DatasetInfo(
    "custom", LABELS, "none", "", sample=False, is_multi_label=True, label_weights={"b": 2}
)
WORDS = Architecture("words", "none", "mean")
MODEL_CONFIG = ModelConfig(
    WORDS,
    LABELS,
    "none",
    [UNKNOWN_TOKEN],
    "WordLevel",
    is_multi_label=True,
    auxiliary_labels=("kind",),
)
TARGETS = np.array([[1, np.nan, 1], [0, 0.25, np.nan], [0, 1, 0], [0, 0, 0]], np.float32)


def build_dataset(**settings):
    variants, training = [["one two three"]] * 4, TrainingConfig(1, 0.1, **settings)
    preprocessor = TextPreprocessor(MODEL_CONFIG)
    return MultiLabelDataset(preprocessor, variants, TARGETS, training, INFO, ["kind"])


def test_gradient_is_weighted_by_label_and_zero_for_unknown_targets():
    batch, logits = build_dataset().make_batch(np.arange(4), [0]), tf.Variable(tf.zeros([4, 3]))
    with tf.GradientTape() as tape:
        losses = MultiLabelLosses(MODEL_CONFIG).compute_task_losses(batch.targets, logits)
    expected = np.nan_to_num(0.5 - TARGETS) * [1, 2, 1]
    np.testing.assert_allclose(tape.gradient(losses, logits), expected)
    np.testing.assert_allclose(batch.weights, 1)


def test_balanced_class_weights_apply_within_each_label():
    false_totals, true_totals = build_dataset(class_weight_power=1).targets.sum(0).reshape(2, 3)
    np.testing.assert_allclose(false_totals, [2, 3, 1.5], 1e-6)
    np.testing.assert_allclose(true_totals, false_totals, 1e-6)


def test_harmless_mention_is_false_for_every_label():
    batch = build_dataset(logit_pairing_weight=1).make_batch(np.arange(4), [0])
    expected = [[0.95, 1.9, 0, 0.05, 0.1, 0]]
    np.testing.assert_allclose(np.unique(batch.targets[4:], axis=0), expected, 1e-6)


def test_pairing_penalizes_a_shift_of_all_labels_but_not_of_auxiliary_outputs():
    shifts = tf.constant([[3.0, 3, 0], [0, 0, 3]])
    losses = MultiLabelLosses(MODEL_CONFIG).compute_pairing_losses(shifts, tf.zeros([2, 3]))
    np.testing.assert_allclose(losses, 2 * np.hypot([3, 0], HUBER_DELTA), 1e-5)


def test_long_text_takes_each_labels_maximum_over_windows():
    calibration = Calibration(per_label=(Calibration(threshold=0.3), Calibration(threshold=0.7)))
    windows = tf.constant([[0.9, 0.1], [0.1, 0.8], [0.4, 0.6], [0.2, 0.6]])
    outputs = MultiLabelRule(MODEL_CONFIG, calibration).compute_outputs(windows, [0, 0, 1, 2])
    odds = np.array([9, 4]) / MULTI_WINDOW_ODDS_FACTOR
    expected = [odds / (1 + odds), [0.4, 0.6], [0.2, 0.6]]
    np.testing.assert_allclose(outputs["probabilities"], expected, 1e-5)
    assert outputs["label"].numpy().tolist() == [b"a|b", b"a", b"none"]


def test_teacher_fills_unknown_labels_and_leaves_auxiliary_targets():
    blended = blend_teacher_label_targets(np.full((4, 2), 0.5, np.float32), TARGETS, 1)
    np.testing.assert_allclose(blended[:2], [[0.65, 0.5, 1], [0.5, 0.5, np.nan]], 1e-6)


@pytest.mark.parametrize(
    ("architecture", "training", "expected_f1"),
    [
        (WORDS, TrainingConfig(3, 0.1, logit_pairing_weight=0.01), 1),
        (Architecture("tfidf", "none", "mean"), "svm", 1),
        (Architecture("tfidf", "none", "mean"), "majority", 0),
    ],
)
def test_auxiliary_targets_are_trained_but_not_output(
    tmp_path, architecture, training, expected_f1
):
    examples = [
        Example("", "garden", "a", targets={"a": 1, "b": 0, "kind": 1}),
        Example("", "river", "b", targets={"a": 0, "b": 1}),
        Example("", "day", "none", targets={"a": 0, "b": 0, "kind": 0}),
    ]
    job = TrainingJob("toy", architecture, training, 0, None, None, None, "none")
    data = TrainingData(INFO, examples * 30, examples, [[]] * 90, [], [], None)
    result = run_training(job, data, summarize_predictions, tmp_path)
    assert result.classifier.logits.units == 3
    assert result.validation_probabilities.shape == (3, 2)
    flags = result.validation_probabilities >= 0.5
    np.testing.assert_array_equal(flags, expected_f1 * np.eye(3, 2))
