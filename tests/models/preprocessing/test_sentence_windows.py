from itertools import accumulate, pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.models.backend import tf
from evenhand.models.config import Architecture
from evenhand.models.model_config import ModelConfig
from evenhand.models.preprocessing.preprocessor import TextPreprocessor
from evenhand.models.preprocessing.sentence_windows import pack_sentences

from helpers import make_toy_vocabulary

MAX_LENGTH, OVERLAP = 12, 2
VOCABULARY = make_toy_vocabulary()


@tf.function(input_signature=[tf.TensorSpec([None], tf.int64)] * 2, autograph=False)
def pack_positions(sentence_lengths, text_splits):
    positions = tf.range(tf.reduce_sum(sentence_lengths))
    sentences = tf.RaggedTensor.from_row_lengths(positions, sentence_lengths)
    return pack_sentences(sentences, text_splits, MAX_LENGTH)


@pytest.fixture(scope="module")
def split_texts():
    architecture = Architecture("transformer", "social", "mean", sentence_window_length=8)
    model_config = ModelConfig(
        architecture, ("a", "b"), "a", VOCABULARY, "WordPiece", known_words=["river"]
    )
    split = TextPreprocessor(model_config).split_for_scoring
    return tf.function(split, [tf.TensorSpec([None], tf.string)], autograph=False)


@given(st.lists(st.lists(st.integers(0, 8) | st.integers(0, 40), max_size=8), max_size=4))
def test_windows_are_full_and_cut_only_sentences_that_exceed_them(texts):
    lengths = [length for text in texts for length in text]
    windows, segment_ids = pack_positions(lengths, [0, *accumulate(map(len, texts))])
    windows, segment_ids = windows.to_list(), segment_ids.numpy().tolist()
    assert segment_ids == sorted(segment_ids)
    text_start = 0
    for text_index, text in enumerate(texts):
        own = [w for w, index in zip(windows, segment_ids, strict=True) if index == text_index]
        breaks = list(accumulate(text, initial=text_start))
        assert own
        assert max(map(len, own)) <= MAX_LENGTH
        assert {token for window in own for token in window} == set(range(breaks[0], breaks[-1]))
        for start, end in pairwise(breaks):
            if 0 < end - start <= MAX_LENGTH:
                assert sum(start in window for window in own) == 1
                assert any(start in window and end - 1 in window for window in own)
        for window, following in pairwise(own):
            end = window[-1] + 1
            assert following[0] == (end if end in breaks else end - OVERLAP)
            assert min(index for index in breaks if index > end) - window[0] > MAX_LENGTH
        text_start = breaks[-1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a b c. d e! f g h? i", ["a b c . d e !", "f g h ? i"]),
        ('a b "c." d 3.5 e', ['a b " c . "', "d 3 . 5 e"]),
        ("a b c 1 2 \r\n\n d e 3 4", ["a b c 1 2", "d e 3 4"]),
        ("<p>1 2 3 4 5</p><p>6 7 8 r1v3r</p>", ["1 2 3 4 5", "6 7 8 river"]),
        ("r\ni\nv\ne\nr", ["river"]),
        (" \n", [""]),
    ],
)
def test_windows_end_at_punctuation_line_breaks_and_blocks(split_texts, text, expected):
    windows, segment_ids = split_texts(["", text])
    tokens = [" ".join(VOCABULARY[id_] for id_ in window[1:-1]) for window in windows.to_list()]
    assert tokens == ["", *expected]
    assert segment_ids.numpy().tolist() == [0] + [1] * len(expected)


def test_long_text_is_read_once(split_texts):
    windows, _ = split_texts(["river stone garden. " * 20_000])
    assert windows.row_lengths().numpy().tolist() == [10] * 10_000


def test_graph_has_only_ops_that_tf_serving_links(split_texts):
    graph = split_texts.get_concrete_function().graph.as_graph_def()
    nodes = [*graph.node, *(node for each in graph.library.function for node in each.node_def)]
    allowed_ops = (Path(__file__).parents[2] / "serving_ops.txt").read_text().split()
    assert {node.op for node in nodes} <= set(allowed_ops)
