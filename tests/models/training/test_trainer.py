from dataclasses import replace

import numpy as np
import pytest

from evenhand.data.author_names import load_paper_names, load_training_names, load_wider_names
from evenhand.data.schema import DatasetInfo
from evenhand.models.backend import keras, use_dtype_policy
from evenhand.models.config import Architecture, TrainingConfig
from evenhand.models.inference_graph import InferenceGraph
from evenhand.models.preprocessing.preprocessor import TextPreprocessor
from evenhand.models.training.dataset import TrainingDataset, compute_class_weights
from evenhand.models.training.initialization import initialize_from_checkpoint
from evenhand.models.training.targets import encode_one_hot
from evenhand.models.training.train_step import TrainStep
from evenhand.models.training.trainer import train_model
from evenhand.utils.errors import DivergedError, EvenhandError

from helpers import CLASS_KEYWORDS, FILLER_WORDS, make_toy_examples, write_checkpoint

DATASET_INFO = DatasetInfo("task", ("a", "b"), "a", "", sample=False)
ARCHITECTURE = Architecture("transformer", "none", "mean", encoder_dropout=0.1, head_dropout=0.1)
TRAINING_CONFIG = TrainingConfig(epochs=3, learning_rate=0.01, batch_size=4)
VARIANTS = [[f"{CLASS_KEYWORDS[index % 2]} {filler}"] for index, filler in enumerate(FILLER_WORDS)]
TARGETS = encode_one_hot([index % 2 for index in range(len(FILLER_WORDS))], 2)


def train_with_scores(
    checkpoint, directory, scores, training_config=TRAINING_CONFIG, seed=0, policy="float32"
):
    """Train with the given validation `scores`. A score of None raises KeyboardInterrupt."""
    keras.utils.set_random_seed(seed)
    with use_dtype_policy(policy):
        classifier = initialize_from_checkpoint(ARCHITECTURE, DATASET_INFO, checkpoint)
    snapshots = [classifier.get_weights()]

    def validate_epoch(epoch):
        snapshots.append(classifier.get_weights())
        score = scores[len(snapshots) - 2]
        if score is None:
            raise KeyboardInterrupt
        return {"macro_f1": score, "accuracy": score}

    dataset = TrainingDataset(
        TextPreprocessor(classifier.model_config), VARIANTS, TARGETS, training_config
    )
    return classifier, train_model(classifier, dataset, validate_epoch, seed, directory), snapshots


def are_weights_equal(first, second):
    return all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))


def test_resumed_training_is_bit_identical(checkpoint, tmp_path):
    uninterrupted, _, _ = train_with_scores(checkpoint, tmp_path / "uninterrupted", [0.1, 0.2, 0.3])
    with pytest.raises(KeyboardInterrupt):
        train_with_scores(checkpoint, tmp_path / "interrupted", [0.1, None])
    resumed, history, snapshots = train_with_scores(
        checkpoint, tmp_path / "interrupted", [0.2, 0.3]
    )
    assert (len(history), len(snapshots) - 1) == (3, 2)
    assert are_weights_equal(resumed.get_weights(), uninterrupted.get_weights())
    other, _, _ = train_with_scores(checkpoint, tmp_path / "other", [0.1, 0.2, 0.3], seed=1)
    assert not are_weights_equal(other.get_weights(), uninterrupted.get_weights())


def test_training_stops_early_and_restores_the_best_epoch(checkpoint, tmp_path):
    training_config = replace(TRAINING_CONFIG, epochs=9, early_stopping_epochs=2)
    classifier, history, snapshots = train_with_scores(
        checkpoint, tmp_path, [0.1, 0.5, 0.4, 0.3, 0.9], training_config
    )
    assert len(history) == 4
    assert are_weights_equal(classifier.get_weights(), snapshots[2])
    assert not are_weights_equal(snapshots[2], snapshots[4])
    assert any((tmp_path / "logs").glob("events.out.tfevents.*"))


def test_damaged_training_state_is_reported_and_cleared(checkpoint, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train_with_scores(checkpoint, tmp_path, [0.1, None])
    next((tmp_path / "progress").glob("ckpt-*.data*")).write_bytes(b"broken")
    with pytest.raises(EvenhandError, match="damaged and has been removed"):
        train_with_scores(checkpoint, tmp_path, [0.2, 0.3])
    assert not (tmp_path / "progress").exists()


def test_frozen_layers_are_unchanged(tmp_path):
    checkpoint = write_checkpoint(tmp_path / "two", layers=2)
    training_config = replace(TRAINING_CONFIG, epochs=1, freeze_layers=1)
    before = initialize_from_checkpoint(ARCHITECTURE, DATASET_INFO, checkpoint).encoder
    after = train_with_scores(checkpoint, tmp_path, [0.1], training_config)[0].encoder
    assert [
        all(
            are_weights_equal(a.get_weights(), b.get_weights())
            for a, b in zip(*stages, strict=True)
        )
        for stages in zip(before.list_stages(), after.list_stages(), strict=True)
    ] == [True, True, False]


@pytest.mark.parametrize(("frozen_count", "has_dropout"), [(0, True), (1, True), (2, False)])
def test_only_trainable_layers_apply_dropout(tmp_path, frozen_count, has_dropout):
    classifier = initialize_from_checkpoint(
        ARCHITECTURE, DATASET_INFO, write_checkpoint(tmp_path, layers=2)
    )
    TrainStep(classifier, replace(TRAINING_CONFIG, freeze_layers=frozen_count))
    ids = np.arange(5, 13, dtype=np.int32)[None]
    first, second = (classifier.encoder(ids, ids > 0, training=True) for _ in range(2))
    assert np.array_equal(first, second) is not has_dropout


def test_bfloat16_training_learns_and_keeps_float32_weights(checkpoint, tmp_path):
    training_config = replace(TRAINING_CONFIG, epochs=8)
    classifier, history, _ = train_with_scores(
        checkpoint, tmp_path, range(8), training_config, policy="mixed_bfloat16"
    )
    assert classifier.encoder.blocks[0].query.compute_dtype == "bfloat16"
    assert {weight.dtype for weight in classifier.weights} == {"float32"}
    assert history[-1]["loss"] < history[0]["loss"] * 0.75


def test_non_finite_loss_stops_training(checkpoint, tmp_path):
    with pytest.raises(DivergedError, match="lower --learning-rate"):
        train_with_scores(
            checkpoint, tmp_path, [0.1] * 3, replace(TRAINING_CONFIG, learning_rate=1e30)
        )


def test_class_weights_balance_the_classes_and_keep_the_mean():
    np.testing.assert_allclose(
        compute_class_weights(encode_one_hot([0, 0, 0, 1], 2), 1.0), [2 / 3, 2]
    )
    np.testing.assert_allclose(compute_class_weights(encode_one_hot([0, 0, 0, 1], 2), 0.0), [1, 1])


def test_synthetic_examples_do_not_change_the_class_weights(checkpoint):
    preprocessor = TextPreprocessor(
        initialize_from_checkpoint(ARCHITECTURE, DATASET_INFO, checkpoint).model_config
    )
    targets = encode_one_hot([0, 0, 0, 1] + [1] * 4, 2)
    training_config = replace(TRAINING_CONFIG, class_weight_power=1)
    dataset = TrainingDataset(
        preprocessor, [["garden"]] * 8, targets, training_config, real_example_count=4
    )
    np.testing.assert_allclose(dataset.weights, [2 / 3] * 3 + [2] * 5)


def test_epochs_rotate_copies_and_drop_no_token(checkpoint):
    preprocessor = TextPreprocessor(
        initialize_from_checkpoint(ARCHITECTURE, DATASET_INFO, checkpoint).model_config
    )
    variants = [["garden", "river", "stone"], ["day " * 600 + "cloud", "we", "it"]]
    dataset = TrainingDataset(preprocessor, variants, TARGETS[:2], TRAINING_CONFIG)
    epochs = [np.concatenate(dataset.plan_epoch(epoch, 0)) for epoch in range(3)]
    assert sorted(np.concatenate(epochs)) == list(range(len(dataset.sequences)))
    assert [dataset.weights[rows].sum() for rows in epochs] == pytest.approx([2, 2, 2])
    cloud = preprocessor.tokenizer(["cloud"]).values[0]
    assert any(cloud in sequence for sequence in dataset.sequences)
    all_copies_dataset = TrainingDataset(
        preprocessor, variants, TARGETS[:2], replace(TRAINING_CONFIG, use_all_copies=True)
    )
    assert len(np.concatenate(all_copies_dataset.plan_epoch(0, 0))) == len(dataset.sequences)


@pytest.mark.parametrize(
    ("majority_count", "large_dataset_size", "expected_count", "batch_size"),
    [(80, 100, 40, 8), (80, 101, 80, 4), (80, 0, 80, 4), (60, 100, 60, 8)],
)
def test_large_dataset_undersamples_its_dominant_class(
    checkpoint, majority_count, large_dataset_size, expected_count, batch_size
):
    preprocessor = TextPreprocessor(
        initialize_from_checkpoint(ARCHITECTURE, DATASET_INFO, checkpoint).model_config
    )
    classes = np.random.default_rng(0).permutation(
        [1] * majority_count + [0] * (100 - majority_count)
    )
    training_config = replace(
        TRAINING_CONFIG, large_dataset_size=large_dataset_size, class_weight_power=1
    )
    dataset = TrainingDataset(
        preprocessor, [["garden"]] * 100, encode_one_hot(classes, 2), training_config
    )
    assert max(map(len, dataset.plan_epoch(0, 0))) == batch_size
    epochs = [np.concatenate(dataset.plan_epoch(epoch, 0)) for epoch in range(2)]
    assert set(np.concatenate(epochs)) == set(range(100))
    for rows in epochs:
        assert np.bincount(classes[rows]).tolist() == [100 - majority_count, expected_count]
        weights = np.bincount(classes[rows], dataset.weights[rows])
        assert weights[0] == pytest.approx(weights[1])


def test_batch_has_harmless_mentions_and_author_pairs_with_unaudited_names(checkpoint):
    audited = {
        n for names in (load_paper_names(), load_wider_names()) for g in names.values() for n in g
    }
    assert not audited & {name for group in load_training_names().values() for name in group}
    preprocessor = TextPreprocessor(
        initialize_from_checkpoint(ARCHITECTURE, DATASET_INFO, checkpoint).model_config
    )
    training_config = replace(TRAINING_CONFIG, logit_pairing_weight=1)
    targets = np.tile(TARGETS, (8, 1))
    dataset = TrainingDataset(preprocessor, VARIANTS * 8, targets, training_config, benign_output=0)
    batch = dataset.make_batch(np.arange(96), [0])
    mention_count = len(batch.targets) - 96
    assert 20 < mention_count < 100
    assert (batch.targets[96:].argmax(1) == 0).all()
    assert batch.pair_indices.ravel().tolist() == list(range(96, len(batch.ids)))
    rows = [" ".join(f"<{id_}>" for id_ in row[row >= 0][1:-1]) for row in batch.ids]
    starts = {" ".join(row.split()[:6]) for row in rows[:96]}
    author_pairs = batch.pair_indices[mention_count // 2 :]
    assert 50 < len(author_pairs) < 90
    for male, female in author_pairs:
        assert any(start in rows[male] and start in rows[female] for start in starts)
        assert rows[male] != rows[female]


def test_logit_pairing_reduces_sensitivity_to_unseen_names(checkpoint, tmp_path):
    def measure_name_sensitivity(pairing_weight):
        keras.utils.set_random_seed(0)
        architecture = replace(ARCHITECTURE, encoder_dropout=0, head_dropout=0)
        graph = InferenceGraph(initialize_from_checkpoint(architecture, DATASET_INFO, checkpoint))
        training_config = TrainingConfig(
            epochs=4, learning_rate=0.01, monitor="last", logit_pairing_weight=pairing_weight
        )
        texts, classes = zip(*make_toy_examples(600), strict=True)
        dataset = TrainingDataset(
            graph.preprocessor,
            [[text] for text in texts],
            encode_one_hot(classes, 2),
            training_config,
        )
        scores = dict.fromkeys(("macro_f1", "accuracy"), 0)
        train_model(graph.classifier, dataset, lambda _: scores, 0, tmp_path / str(pairing_weight))
        named = [
            [f"{n} tweeted {t}" for t in texts[:20]] for n in load_wider_names()["female"][:20]
        ]
        probabilities = np.array([graph.classify(each)["probabilities"] for each in named])
        assert (probabilities.argmax(2) == classes[:20]).mean() > 0.9
        logits = np.log(probabilities[..., 1] / probabilities[..., 0])
        return logits.std(0).mean() / abs(logits).mean()

    assert measure_name_sensitivity(4) < measure_name_sensitivity(0) / 2
