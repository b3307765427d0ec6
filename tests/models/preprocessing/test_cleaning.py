import emoji
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.models.backend import tf
from evenhand.models.preprocessing.cleaning import TextCleaner
from evenhand.models.preprocessing.emoji_names import GENDERED_EMOJI_RULES

CLEANERS = {
    style: tf.function(
        TextCleaner(style).__call__, [tf.TensorSpec([None], tf.string)], autograph=False
    )
    for style in ("exist-paper", "social", "none")
}


def clean_texts(style, *texts):
    return [text.decode() for text in CLEANERS[style](tf.constant(texts, tf.string)).numpy()]


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("Well-known #TeamWork", "well known teamwork"),
        ("@Some_1 said: it's NOT (really) so!", "username said it's not really so"),
        ("don\u2019t \u201cquote\u201d me\u2026", "don't quote me"),
        ("see thishttps://example.com/a-b#c now", "see this now"),
        ("a$b%c^d&e*f=g~h_i+j/k\\l[m]{n}", "abcdefghijklmn"),
        ("\u00c9T\u00c9\u00a0chaud \U0001f600", "\u00e9t\u00e9 chaud \U0001f600"),
    ],
)
def test_exist_paper_cleaning(raw, expected):
    assert clean_texts("exist-paper", raw) == [expected]


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("@a @b_2 tea &amp; cake?!", "user tea & cake?!"),
        ("#WomenInScience https://example.com/x\U0001f600", "#Women In Science grinning face"),
        ("\uff48\uff49 the\u200bre", "hi there"),
        ("[USER] c@t URL [URL] curl", "user c@t curl"),
        ("\U0001f44d\U0001f3fd\U0001f44d \U0001f1ea\U0001f1ea", "thumbs up flag ee"),
    ],
)
def test_social_cleaning(raw, expected):
    assert clean_texts("social", raw) == [expected]


def test_emoji_stay_distinguishable():
    symbols = [s for s in emoji.EMOJI_DATA if len(s) == 1 and not 0x1F3FB <= ord(s) <= 0x1F3FF]
    gendered_pattern = "|".join(pattern for pattern, _ in GENDERED_EMOJI_RULES)
    is_gendered = tf.strings.regex_full_match(symbols, gendered_pattern).numpy()
    symbols = [
        symbol for symbol, gendered in zip(symbols, is_gendered, strict=True) if not gendered
    ]
    assert is_gendered.sum() < 25
    assert len(set(clean_texts("social", *symbols))) == len(symbols) > 1000


def test_emoji_that_differ_only_in_gender_read_alike():
    by_name = {entry["en"]: symbol for symbol, entry in emoji.EMOJI_DATA.items()}
    pairs = [
        (symbol, by_name[male_name])
        for name, symbol in by_name.items()
        if (male_name := name.replace("woman", "man").replace("women", "men")) != name
        and male_name in by_name
        and "shoe" not in name
    ]
    female, male = (clean_texts("social", *symbols) for symbols in zip(*pairs, strict=True))
    assert len(pairs) > 500
    assert female == male


@pytest.mark.parametrize("style", CLEANERS)
@given(texts=st.lists(st.binary() | st.text().map(str.encode), min_size=1, max_size=4))
def test_any_bytes_clean_to_valid_text_independently_of_the_batch(style, texts):
    assert clean_texts(style, *texts) == [clean_texts(style, text)[0] for text in texts]
