from dataclasses import replace

import numpy as np
import pytest

from evenhand.data.schema import DatasetInfo
from evenhand.models.backend import keras, tf, use_dtype_policy
from evenhand.models.classifier import TextClassifier
from evenhand.models.encoders.token_layout import PackedLayout
from evenhand.models.pooling import POOLINGS
from evenhand.models.preprocessing.preprocessor import TextPreprocessor
from evenhand.models.preprocessing.windows import SCORING_WINDOWS
from evenhand.models.presets import MODELS
from evenhand.models.pretrained.hub import resolve_checkpoint
from evenhand.models.training.initialization import initialize_from_checkpoint

from helpers import write_checkpoint

DATASET_INFO = DatasetInfo("task", ("a", "b", "c"), "a", "", sample=False)
MULTICNN = MODELS["bert-multicnn"].architecture


@pytest.mark.parametrize("pooling", POOLINGS)
def test_logits_are_independent_of_padding_and_batch(checkpoint, pooling):
    classifier = initialize_from_checkpoint(
        replace(MULTICNN, pooling=pooling), DATASET_INFO, checkpoint
    )
    unpadded = classifier(tf.constant([[2, 90, 3]]))
    padded = classifier(tf.constant([[2, 90, 3, *[-1] * 9], list(range(100, 112))]))
    np.testing.assert_allclose(padded[0], unpadded[0], atol=1e-6)
    assert not np.allclose(padded[1], unpadded[0], atol=1e-6)


@pytest.mark.parametrize("pooling", POOLINGS)
def test_every_pooling_has_gradients_in_bfloat16(checkpoint, pooling):
    with use_dtype_policy("mixed_bfloat16"):
        classifier = initialize_from_checkpoint(
            replace(MULTICNN, pooling=pooling), DATASET_INFO, checkpoint
        )
    with tf.GradientTape() as tape:
        logits = classifier(tf.constant([[2, 90, 3, -1]]), training=True)
    gradients = tape.gradient(logits, classifier.trainable_weights)
    assert logits.dtype == tf.float32
    assert 0 < tf.linalg.global_norm(gradients) < np.inf


@pytest.mark.parametrize(
    ("lengths", "packed_row_count"), [([2], 2), ([5, 4, 5], 15), ([3, 30, 2, 9], 48)]
)
@pytest.mark.parametrize("pooling", ["mean", "first", "multicnn"])
def test_packed_layout_gives_the_same_logits_and_gradients(
    tmp_path, pooling, lengths, packed_row_count
):
    architecture = replace(MULTICNN, pooling=pooling, encoder_dropout=0.0, head_dropout=0.0)
    classifier = initialize_from_checkpoint(
        architecture, DATASET_INFO, write_checkpoint(tmp_path, layers=2)
    )
    padding_mask = tf.sequence_mask(lengths)
    ids = tf.where(
        padding_mask, np.random.default_rng(0).integers(5, 100, padding_mask.shape, np.int32), -1
    )
    assert PackedLayout(padding_mask).to_matrix(ids, 1).shape == (packed_row_count, 1)
    results = []
    for training in (True, False):
        with tf.GradientTape() as tape:
            logits = classifier(ids, training=training)
            loss = tf.reduce_sum(tf.square(logits - 1))
        results.append([logits, *tape.gradient(loss, classifier.trainable_weights)])
    for actual, expected in zip(*results, strict=True):
        np.testing.assert_allclose(*map(tf.convert_to_tensor, (actual, expected)), 1e-3, 1e-5)


def test_first_only_matches_the_full_encoder(tmp_path):
    checkpoint = write_checkpoint(tmp_path, "bert", layers=2)
    encoder = initialize_from_checkpoint(MULTICNN, DATASET_INFO, checkpoint).encoder
    ids = tf.constant([[2, 90, 3, 0, 0], [2, 100, 101, 102, 3]])
    first_token = encoder(ids, ids > 0, first_only=True)
    np.testing.assert_allclose(first_token, encoder(ids, ids > 0)[:, :1], atol=1e-5)


def test_bert_multicnn_matches_the_paper(checkpoint):
    classifier = initialize_from_checkpoint(MULTICNN, DATASET_INFO, checkpoint)
    (block,) = classifier.encoder.blocks
    dropouts = (classifier.drop_features, classifier.encoder.drop_embeddings, block.drop_weights)
    assert [layer.kernel_size for layer in classifier.pooling.filters] == [(4,), (6,), (8,)]
    assert [layer.rate for layer in dropouts] == [0.2, 0.2, 0.2]
    assert isinstance(classifier.hidden, keras.layers.Dense)


def test_classifier_round_trips_through_its_config(checkpoint):
    classifier = initialize_from_checkpoint(MULTICNN, DATASET_INFO, checkpoint)
    restored = TextClassifier.from_config(classifier.get_config())
    restored.set_weights(classifier.get_weights())
    ids = tf.constant([[2, 90, 91, 3]])
    np.testing.assert_array_equal(restored(ids), classifier(ids))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "expected"),
    # The last token's first values from `transformers.AutoModel`, on PyTorch in float32.
    [
        (MODELS["small"].checkpoint, [-0.4036, 0.0897, -0.0762, 0.0157]),
        (MODELS["bert"].checkpoint, [0.5516, 0.3686, 0.1481, 0.0966]),
        (MODELS["distilbert"].checkpoint, [0.4834, 0.6298, 0.1044, 0.363]),
        (MODELS["best"].checkpoint, [-0.4556, -0.1669, 0.0422, -0.1571]),
        ("FacebookAI/roberta-base", [0.0061, 0.0304, 0.082, 0.0004]),
    ],
)
def test_real_checkpoints_give_the_reference_vectors(name, expected):
    architecture = replace(MODELS["small"].architecture, cleaning="none")
    classifier = initialize_from_checkpoint(architecture, DATASET_INFO, resolve_checkpoint(name))
    ids = TextPreprocessor(classifier.model_config)(
        tf.constant(["The kettle is on."]), SCORING_WINDOWS
    )[0].to_tensor()
    np.testing.assert_allclose(classifier.encoder(ids, ids >= 0)[0, -1, :4], expected, atol=2e-4)
