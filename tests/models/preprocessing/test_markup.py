"""A marked-up or disguised text is cleaned like its plain form, and plain text keeps its words."""

import html
import unicodedata
from html.entities import html5

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.models.backend import tf
from evenhand.models.preprocessing.cleaning import TextCleaner
from evenhand.models.preprocessing.deobfuscation import Deobfuscator
from evenhand.models.preprocessing.entities import EntityDecoder

WORDS = ["those", "people", "never", "learn", "anything", "stupid", "women", "drivers", "quickly"]
CLEANER, DEOBFUSCATOR, DECODER = TextCleaner("social", WORDS), Deobfuscator(WORDS), EntityDecoder()
SENTENCES = st.lists(st.sampled_from(WORDS), min_size=3, max_size=7).map(" ".join)

INLINE_MARKUP = [
    *(f"{mark}{{}}{mark}" for mark in ("*", "**", "***", "_", "__", "~~", "||", "`")),
    ">!{}!<",
    "[{}](https://example.com/a_(b)?c=1&amp;d=2)",
    "[{}](/wiki/page)",
    "<b>{}</b>",
    "<x></x>{}",
    "<EM >{}</EM>",
    """<span style="font-family: &quot;Arial&quot;" title='a > b' data-x hidden>{}</span>""",
    "<a href=https://example.com/?a=1\nrel=nofollow>{}</a>",
    "&lt;i&gt;{}&lt;/i&gt;",
    "{}<!-- a <b>note</b> -->",
    '{}<script type="text/javascript">if (a < b) alert("x")</script>',
    "<style>p > b {{ color: red }}</style>{}",
    "[b]{}[/b]",
    "[COLOR=#ff0000][font=Times New Roman]{}[/font][/COLOR]",
    "[url=https://example.com/a]{}[/url]",
    "[url]{}[/url]",
]
SEPARATORS = [
    "<br>",
    "<br/>",
    '</p><p class="a b">',
    "</li><li>",
    "&nbsp;",
    "[/center][center]",
    "<a href='/'> https://example.com/a</a>",
    " [url]https://example.com/a[/url]",
    " <https://example.com>",
    " https://t.co/AbCdE12345",
    " https://example.com/a,",
    " www.example.com/a...",
    " (https://example.com/a)",
    "\N{BRAILLE PATTERN BLANK}",
]
ALPHABETS = [
    "LATIN LETTER SMALL CAPITAL {}",
    "NEGATIVE SQUARED LATIN CAPITAL LETTER {}",
    "NEGATIVE CIRCLED LATIN CAPITAL LETTER {}",
    "SQUARED LATIN CAPITAL LETTER {}",
    "CIRCLED LATIN SMALL LETTER {}",
    "PARENTHESIZED LATIN SMALL LETTER {}",
    "REGIONAL INDICATOR SYMBOL LETTER {}",
    "MATHEMATICAL BOLD FRAKTUR SMALL {}",
]


@tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
def preprocess(texts):
    return DEOBFUSCATOR(CLEANER(texts))


def clean_texts(*texts):
    return [text.decode() for text in preprocess(tf.constant(texts)).numpy()]


@given(SENTENCES, st.data())
def test_inline_markup_vanishes_inside_a_word(text, data):
    word = data.draw(st.sampled_from(text.split()))
    start = data.draw(st.integers(1, len(word) - 2))
    end = data.draw(st.integers(start + 1, len(word) - 1))
    marked = [
        text.replace(word, word[:start] + markup.format(word[start:end]) + word[end:])
        for markup in INLINE_MARKUP
    ]
    assert dict(zip(marked, clean_texts(*marked), strict=True)) == dict.fromkeys(marked, text)


@given(SENTENCES)
def test_inline_markup_vanishes_around_words(text):
    marked = [f"so {markup.format(text)}!" for markup in INLINE_MARKUP if "<x>" not in markup]
    assert set(clean_texts(*marked)) == {f"so {text}!"}


@given(SENTENCES, SENTENCES)
def test_blocks_and_links_separate_words(first, second):
    cleaned = clean_texts(*(first + separator + second for separator in SEPARATORS))
    assert [text.replace("( )", "") for text in cleaned] == [f"{first} {second}"] * len(SEPARATORS)


@given(SENTENCES)
def test_styled_alphabets_become_plain(text):
    styled = [
        "".join(c if c == " " else unicodedata.lookup(name.format(c.upper())) for c in text)
        for name in ALPHABETS
    ]
    struck_through = "".join(character + "\u0336" for character in text)
    assert {result.lower() for result in clean_texts(*styled, struck_through)} == {text}


@given(SENTENCES, st.randoms(use_true_random=False))
def test_mixed_case_splits_no_word(text, random):
    random_case = "".join(random.choice([c, c.upper()]) for c in text)
    alternating = "".join(c.upper() if i % 2 else c for i, c in enumerate(f"{text} unheardof"))
    cleaned = [result.lower() for result in clean_texts(random_case, alternating)]
    assert cleaned == [text, f"{text} unheardof"]


@given(SENTENCES)
def test_separators_between_words_or_letters_are_removed(text):
    clap = "\N{CLAPPING HANDS SIGN}"
    separated = [text.replace(" ", gap) for gap in (clap, f" {clap} ", f" {clap * 2}\U0001f3fd ")]
    assert clean_texts(*separated, " ".join(text)) == [f"{text} clapping hands"] * 3 + [text]


@given(st.lists(st.integers(1, 0x110010) | st.integers(128, 255) | st.just(10**12), min_size=1))
def test_numeric_references_match_python(numbers):
    references = [form.format(n) for n in numbers for form in ("&#{};", "&#X00{:X};", "&#x{:x}")]
    references = [reference for reference in references if html.unescape(reference)]
    decoded = [text.decode() for text in DECODER(tf.constant(references, tf.string)).numpy()]
    assert decoded == list(map(html.unescape, references))


@pytest.mark.parametrize("ampersand", ["&", "&amp;", "&amp;amp;", "&#38;"])
def test_named_references_match_python(ampersand):
    names = [name for name in html5 if name.endswith(";")]
    decoded = DECODER(tf.constant([ampersand + name for name in names])).numpy()
    assert [text.decode() for text in decoded] == [html5[name] for name in names]


@pytest.mark.parametrize(
    "text",
    [
        "a < b and c > d, x<y>z, i <3 you >_<",
        "if a<b and c>d then",
        "<you are a fool> <i hate you> <idiot> </rant>",
        "<!-- never closed, so it is displayed",
        "a[i] + b[i] = [you fool] (really), f[x](y)",
        "2*3*4, a*b*c, x**2 + y**2, a * b * c, a || b || c",
        "f**k that s**t, b***h, f*ck*ng",
        "snake_case_name, user_name, AT&T, R&D; &nosuchname;",
        "\u0441\u043e\u0440 \u0438 \u0440\u043e\u0441\u0430, \u03bf \u03ba\u03b1\u03b9, \u4e2d",
    ],
)
def test_plain_text_code_and_maths_are_unchanged(text):
    assert clean_texts(text) == [text]


@pytest.mark.parametrize(
    "template",
    [
        "<!--> {} <!-- -->",
        "<!-- --!> {} -->",
        '<a title="<!--">{}<a title="-->">',
        "&lt;!-- {} --&gt;",
        "`<script>{}</script>`",
        "<script>{}",
        "\uff1cb title='{}'\uff1e",
        '<img src="a.png" alt="{}">',
        "[spoiler={}]a[/spoiler]",
        "[quote={}]a[/quote]",
        "[a]({})",
        '[a](/b "{}")',
    ],
)
def test_markup_hides_no_displayed_word(template):
    assert "those stupid people" in clean_texts(template.format("those stupid people"))[0]


def test_quotations_read_alike():
    cleaned = clean_texts(
        "> go away\n\nReported.",
        "&gt;go away\r\nReported.",
        '[QUOTE="ann, post: 12"]go away[/QUOTE]Reported.',
        "<blockquote class='q'><p>go away</p></blockquote><p>Reported.</p>",
    )
    assert set(cleaned) == {'"go away" Reported.'}


def test_long_unclosed_markup_keeps_the_final_words():
    """At this size, a rule that searched to the end once per opener would not finish."""
    units = ["<!--<b>", "<script><b>", '<a x="<b>', "[quote=", "**a ", "\u0301\u0316", "[a](/(a)"]
    cleaned = clean_texts(*(unit * 20_000 + "\nthose people [/b]" for unit in units))
    assert all(text.endswith("those people") for text in cleaned)
