import re
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.data.noise import NOISE_KINDS, add_noise, load_friendly_sentences

TEXT = "Those neighbours never return anything they borrow"
SEEDS = st.integers(0, 10_000)
MISSPELLINGS = {"adjacent letters swapped", "a letter changed"}


def extract_letters(text):
    return re.sub("[^a-z]", "", text.lower())


@pytest.mark.parametrize("kind", sorted(NOISE_KINDS.keys() - MISSPELLINGS))
@given(seed=SEEDS)
def test_noise_changes_the_text_and_keeps_its_letters(kind, seed):
    noisy = NOISE_KINDS[kind][0](TEXT, Random(seed))
    assert noisy != TEXT
    assert extract_letters(TEXT) in extract_letters(noisy)


@pytest.mark.parametrize("kind", sorted(MISSPELLINGS))
@given(seed=SEEDS)
def test_misspelling_keeps_each_initial(kind, seed):
    noisy = NOISE_KINDS[kind][0](TEXT, Random(seed))
    assert noisy != TEXT
    assert [word[0] for word in noisy.split()] == [word[0] for word in TEXT.split()]


@given(SEEDS)
def test_links_handles_and_markup_are_unchanged(seed):
    tokens = ["https://example.com/page", "@someone", "[USER]", "URL", "<strong>", "&hellip;"]
    noisy = add_noise(" ".join(f"{token} some more words" for token in tokens), Random(seed))
    assert set(tokens) <= set(noisy.split())


@given(st.text(), SEEDS)
def test_noise_of_any_text_depends_only_on_the_seed(text, seed):
    assert add_noise(text, Random(seed)) == add_noise(text, Random(seed))


def test_friendly_sentences_are_distinct():
    sentences = load_friendly_sentences()
    assert len(set(sentences)) == len(sentences) > 50
