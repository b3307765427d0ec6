from dataclasses import replace

import numpy as np
import pytest

from evenhand.models.backend import tf
from evenhand.models.config import Architecture, TrainingConfig
from evenhand.models.model_config import ModelConfig
from evenhand.models.preprocessing.preprocessor import TextPreprocessor
from evenhand.models.preprocessing.windows import TRAINING_WINDOWS
from evenhand.models.training.epoch_composer import EpochComposer

from helpers import make_toy_vocabulary

ROW_COUNT, WINDOW_LENGTH = 2000, 40
ROWS = np.arange(ROW_COUNT)
IS_HARMLESS = ROWS % 4 > 0
VOCABULARY = make_toy_vocabulary()
HARMFUL_ID = VOCABULARY.index("stone")
TEXTS = [("garden " if IS_HARMLESS[row] else "stone ") + "river " * (3 + row % 9) for row in ROWS]


@pytest.fixture(scope="module")
def compose():
    architecture = Architecture("transformer", "none", "mean", sentence_window_length=WINDOW_LENGTH)
    preprocessor = TextPreprocessor(
        ModelConfig(architecture, ("a", "b"), "a", VOCABULARY, "WordPiece")
    )
    ids, _ = preprocessor(tf.constant(TEXTS), TRAINING_WINDOWS)
    originals = [np.array(row, np.int32) for row in ids.to_list()]

    def compose_epoch(epoch=0, is_harmless=IS_HARMLESS, **fractions):
        training_config = replace(TrainingConfig(1, 0.1), **fractions)
        weights = np.ones(ROW_COUNT, np.float32)
        composer = EpochComposer(
            preprocessor, training_config, originals, weights, TEXTS, is_harmless
        )
        rows, sequences, weights = composer.compose_epoch(ROWS, epoch, seed=0)
        assert {(*each[:1], *each[-1:]) for each in sequences} == {(2, 3)}  # [CLS] and [SEP].
        is_changed = ~np.array(list(map(np.array_equal, sequences, originals, strict=True)))
        return rows, sequences, weights, is_changed

    return compose_epoch


@pytest.mark.parametrize(
    "options", [{}, {"long_input_fraction": 1, "is_harmless": np.zeros(ROW_COUNT, bool)}]
)
def test_epoch_is_unchanged_by_default_or_without_harmless_rows(compose, options):
    rows, _, weights, is_changed = compose(**options)
    assert rows.tolist() == ROWS.tolist()
    assert (weights == 1).all()
    assert not is_changed.any()


@pytest.mark.parametrize("option", ["noise_fraction", "long_input_fraction"])
def test_both_classes_change_equally_often_and_differently_in_each_epoch(compose, option):
    first, repeated, second = (compose(epoch, **{option: 0.3}) for epoch in (0, 0, 1))
    is_changed = first[3]
    assert is_changed[IS_HARMLESS].mean() == pytest.approx(0.3, abs=0.05)
    assert is_changed[~IS_HARMLESS].mean() == pytest.approx(0.3, abs=0.05)
    assert all(map(np.array_equal, first[1], repeated[1], strict=True))
    assert (is_changed & second[3]).mean() == pytest.approx(0.3**2, abs=0.03)


def test_long_inputs_keep_their_targets_and_length_is_no_cue(compose):
    rows, sequences, weights, is_long = compose(long_input_fraction=0.3)
    assert [np.sum(each == HARMFUL_ID) for each in sequences] == (~IS_HARMLESS).tolist()
    lengths = np.array([len(each) - 2 for each in sequences])
    assert lengths.max() == WINDOW_LENGTH
    assert lengths[is_long & IS_HARMLESS].mean() == pytest.approx(
        lengths[is_long & ~IS_HARMLESS].mean(), abs=1
    )

    omitted = np.setdiff1d(ROWS, rows)
    assert 0 < len(omitted) <= (IS_HARMLESS & ~is_long).sum() / 2
    assert (IS_HARMLESS & ~is_long)[omitted].all()
    for subset in (rows[is_long[rows]], rows[~is_long[rows]]):
        harmless_fraction = np.average(IS_HARMLESS[subset], weights=weights[subset])
        assert harmless_fraction == pytest.approx(0.75, abs=0.04)
