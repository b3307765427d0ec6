import random
import runpy
from collections import Counter

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.data.augmentation import augment_texts
from evenhand.data.word_lists import is_protected, load_synonyms

from helpers import ROOT

PROTECTED_WORDS = [
    "not",
    "never",
    "don't",
    "isn\u2019t",
    "Women,",
    "girl's",
    "#WomenLead",
    "anti-feminist",
]
UNPROTECTED_WORDS = [
    "big",
    "quickly",
    "car",
    "(film)",
    "the",
    "we",
    "@someone",
    "https://example.com/big",
]
SENTENCE = "we never said the big car was not quickly sold to women who don't want a film"


@given(
    st.lists(st.sampled_from(PROTECTED_WORDS + UNPROTECTED_WORDS), min_size=1, max_size=40),
    st.integers(0, 99),
)
def test_protected_words_are_unchanged_and_nothing_is_deleted(words, seed):
    (copies,) = augment_texts([" ".join(words)], seed)
    assert len(copies) == 8
    for copy in (text.split() for text in copies):
        assert [word for word in copy if word in PROTECTED_WORDS] == [
            w for w in words if w in PROTECTED_WORDS
        ]
        assert len(words) <= len(copy) <= len(words) + 2
        if len(copy) == len(words):
            assert all(
                new == old for new, old in zip(copy, words, strict=True) if old in PROTECTED_WORDS
            )
        assert not any(is_protected(word) for word in set(copy) - set(words))


def test_all_three_operations_change_the_text():
    words = SENTENCE.split()
    operation_counts = Counter(
        "insert" if len(copy) > len(words) else "swap" if sorted(copy) == sorted(words) else "other"
        for copy in map(str.split, augment_texts([SENTENCE], seed=0)[0])
        if copy != words
    )
    assert operation_counts == {"other": 3, "insert": 3, "swap": 2}


def test_seed_determines_copies_and_global_random_state_is_restored():
    initial_state = random.getstate()
    assert augment_texts([SENTENCE], 1) == augment_texts([SENTENCE], 1)
    assert augment_texts([SENTENCE], 1) != augment_texts([SENTENCE], 2)
    assert random.getstate() == initial_state


@given(st.text())
def test_copies_are_blank_only_for_blank_text(text):
    (copies,) = augment_texts([text], 0)
    assert [bool(copy.strip()) for copy in copies] == [bool(text.strip())] * 8


def test_synonym_table_has_no_identity_term_negation_or_slur():
    words = {word for head, synonyms in load_synonyms().items() for word in (head, *synonyms)}
    assert len(words) > 3000
    assert not any(map(is_protected, words))
    # Each has a harmless sense in WordNet too, so a filter on single senses would miss it.
    assert not words & {"bitch", "broad", "chink", "dyke", "faggot", "retard", "spade", "tart"}


@pytest.mark.slow
def test_shipped_synonym_table_matches_build_script(real_data, monkeypatch):
    monkeypatch.setattr(nltk.data, "path", [str(real_data / "nltk_data")])
    script = runpy.run_path(str(ROOT / "scripts/build_synonyms.py"))
    assert script["build_synonym_table"](script["open_wordnet"]()) == load_synonyms()
