import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.models.backend import tf
from evenhand.models.preprocessing.deobfuscation import Deobfuscator, collect_known_words

WORDS = collect_known_words(["stupid fool, you silly loser"] * 3, ["hate", "##ing", "women", "mls"])


@pytest.fixture(scope="module")
def deobfuscate():
    deobfuscator = tf.function(
        Deobfuscator(WORDS).__call__, [tf.TensorSpec([None], tf.string)], autograph=False
    )
    return lambda texts: [t.decode() for t in deobfuscator(tf.constant(texts, tf.string)).numpy()]


@pytest.mark.parametrize(
    ("obfuscated", "expected"),
    [
        ("I h4t3 you!", "I hate you!"),
        ("$tup!d, st*pid", "stupid, stupid"),
        ("si11y f00l", "silly fool"),
        ("loooooser", "loser"),
        ("w\u043em\u0435n", "women"),
        ("W\u041e\u041c\u0395\u039d are \u0455tup\u0268d", "women are stupid"),
        ("\u13b3\ua4f3\u15f0\u13ac\ua4e0", "women"),
        ("you_stup1d_f00l", "you_stupid_fool"),
        ("I htae wmoen", "I hate women"),
        ("I h a t e you, F.O.O.L.", "i hate you, fool."),
        ("a s-i-l-l-y l-o-s-e-r", "a silly loser"),
    ],
)
def test_obfuscated_words_are_normalized(deobfuscate, obfuscated, expected):
    assert deobfuscate([obfuscated]) == [expected]


def test_other_words_with_digits_are_unchanged(deobfuscate):
    texts = ["mp3 covid19 4chan", "the 80s, 1st, $5 at 10pm", "", "wait!what"]
    assert deobfuscate(texts) == texts


def test_known_words_and_initials_are_unchanged():
    texts = [b"trail trial", b"U.S.S.R. a b c d"]
    assert list(Deobfuscator(["trial", "trail"])(tf.constant(texts)).numpy()) == texts


def test_names_numerals_and_rare_words_are_unchanged():
    frequent_words = [f"z{a}{b}" for a in "abcdefghijklmnop" for b in "abcdefghijklmnop"]
    deobfuscator = Deobfuscator(["plain", "ill", "ass", *frequent_words, "crap"])
    texts = [b"Sarah Palin, PALIN", b"Richard III took the A55", b"a carp"]
    assert list(deobfuscator(tf.constant(texts)).numpy()) == texts


def test_words_in_other_scripts_are_unchanged():
    cyrillic = "\u0441\u043e\u0440"
    mixed_in_russian = "\u044d\u0442\u043e \u043d\u0435 \u0441o\u0440"
    texts = [f"the word {cyrillic} means litter".encode(), mixed_in_russian.encode()]
    assert list(Deobfuscator(["cop"])(tf.constant(texts)).numpy()) == texts


def test_censored_word_is_not_read_as_a_stop_word():
    assert Deobfuscator(["where", "whore"])(tf.constant(["wh*re"])).numpy()[0] == b"whore"


@given(st.lists(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"))))
def test_deobfuscation_is_independent_of_the_batch(deobfuscate, texts):
    assert deobfuscate(texts) == [deobfuscate([text])[0] for text in texts]


def test_preset_scores_obfuscated_text_like_the_original(predictor):
    texts = ["river river", "r1v3r riiiiver", "\uff52\uff49\uff56\uff45\uff52 ri\u200bver"]
    original, *obfuscated = predictor.predict_reference(texts).harmful
    assert obfuscated == pytest.approx([original, original], abs=1e-6)
