"""Removal of HTML, BBCode, Markdown and links as graph ops.

Only well-formed markup with a known name is removed, so `a < b`, `x<y>z` and `<you fool>` stay.
Inline markup vanishes, a block becomes a line break, and a quotation gets double quotes.
"""

from evenhand.models.backend import tf
from evenhand.models.preprocessing.entities import EntityDecoder
from evenhand.models.preprocessing.string_ops import (
    Rules,
    apply_rules,
    contains_pattern,
    rewrite_where,
)


def _join_alternatives(names: str) -> str:
    return f"(?i:{'|'.join(names.split())})"


# No word boundary before the scheme: a link is often appended to the previous word.
_LINK_START = r"(?i:https?://|\bwww\.)"
_PATH_CHARACTER = r"(?:[\w#$%&'+,./:;=?@!~-]|\([\w%.,-]*\))"
LINK_PATTERN = rf"{_LINK_START}(?:[\w.:-]+@)?[\w.-]+(?::\d+)?(?:[/?#]{_PATH_CHARACTER}*)?"
LINK_RULES: Rules = (
    (r"(https?://t\.co/[[:alnum:]]{10})(\pL)", r"\1 \2"),  # Twitter's identifiers have one length.
    # A final word is not part of the link if it follows punctuation, or starts a sentence.
    (
        rf"({LINK_PATTERN})(?:(?:[,;!]|\.\.)([A-Za-z']+)|\.([A-Z][a-z']*))([[:punct:]]*(?:\s|$))",
        r"\1 \2\3\4",
    ),
    (rf"({LINK_PATTERN}\.(?:com|org|net|html?|php|jpe?g|png|gif))([A-Z][a-z]+)", r"\1 \2"),
    (rf"<{LINK_PATTERN}>|{LINK_PATTERN}|\[URL\]|\[url\]|\bURL\b", " "),
)
# Otherwise the removal of the markup would join the next word to the link.
LINK_END_RULE = (rf"({LINK_PATTERN})(<|\[|\]\()", r"\1 \2")

_INLINE_ELEMENT = _join_alternatives(
    "a abbr acronym b bdi bdo big cite code data del dfn em font i img ins kbd label mark nobr o:p "
    "rp rt ruby s samp small span strike strong sub sup time tt u var wbr"
)
_BLOCK_ELEMENT = _join_alternatives(
    "address article aside audio body br button caption center col colgroup dd details div dl dt "
    "embed fieldset figcaption figure footer form h[1-6] head header hr html iframe input legend "
    "li link main marquee meta nav noscript object ol option p path picture pre script section "
    "select source style summary svg table tbody td textarea tfoot th thead title tr ul use video"
)
_QUOTE_ELEMENT = _join_alternatives("blockquote q")
_BOOLEAN_ATTRIBUTE = _join_alternatives(
    "allowfullscreen alt async autoplay checked class contenteditable controls defer disabled "
    r"download hidden itemscope loop muted nowrap open playsinline selected data-[\w-]+"
)
# Any other attribute needs a value, which is what tells a tag from `<i hate you>`.
_ATTRIBUTE = rf"""(?:[\w:.-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'<>]+)|{_BOOLEAN_ATTRIBUTE})"""
_TAG_END = rf"(?:\s+{_ATTRIBUTE})*\s*/?>"
_ANY_TAG = rf"</?(?:{_INLINE_ELEMENT}|{_BLOCK_ELEMENT}|{_QUOTE_ELEMENT}){_TAG_END}"
_HIDDEN_CONTENT = "|".join(
    (
        "<!--(?:-?>|.*?--!?>)",
        *(rf"(?i:<{name}{_TAG_END}.*?</{name}\b\s*>?)" for name in ("script", "style")),
    )
)
# The groups are kept. An opener inside code or a tag hides nothing. An unclosed opener consumes the
# rest of the text, because searching to the end once per opener would take quadratic time.
HIDDEN_CONTENT_RULE = (
    rf"(?s){_HIDDEN_CONTENT}|((?:<!--|(?i:<script|<style){_TAG_END}).*|`+[^`]+`+|{_ANY_TAG})",
    r"\1",
)
HTML_TAG_RULES: Rules = (
    LINK_END_RULE,
    (rf"""(?i)<img(?:\s+{_ATTRIBUTE})*?\s+alt=(?:"([^"]+)"|'([^']+)'){_TAG_END}""", r" \1\2 "),
    (rf"(?i)</?{_BLOCK_ELEMENT}{_TAG_END}|<!doctype html>", "\n"),
    (rf"</?{_INLINE_ELEMENT}{_TAG_END}|\b<[\w-]+></[\w-]+>\b", ""),
    (rf"<{_QUOTE_ELEMENT}{_TAG_END}\s*", '\n"'),
    (rf"\s*</{_QUOTE_ELEMENT}>", '"\n'),
)

_INLINE_CODE = _join_alternatives(
    "b bgcolor color colour email font highlight i icode ispoiler s size spoiler strike sub sup u "
    "url"
)
_BLOCK_CODE = _join_alternatives(
    r"\* align attach center code h[1-6] hr img indent justify left li list media ol right table "
    "td th tr ul video youtube"
)
_CODE_END = r"""(?:=[^][\n]*|(?: \w+=(?:"[^]["]*"|[^][\s"]*))+ ?)?\]"""
BBCODE_CLOSING_PATTERN = rf"\[/(?:{_INLINE_CODE}|{_BLOCK_CODE}|(?i:quote))\]"
BBCODE_RULES: Rules = (
    # A forum displays these values: a spoiler's title, and a phrase in place of an author.
    (r"(?i)\[spoiler=([^][\n]*)\]", r" \1 "),
    (r"""(?i)\[quote="?([\pL']+(?: [\pL']+)+)"?\]""", r" \1 [quote]"),
    (rf"(?i)\[quote{_CODE_END}\s*", '\n"'),
    (r"(?i)\s*\[/quote\]", '"\n'),
    (rf"\[/?{_BLOCK_CODE}{_CODE_END}", "\n"),
    (rf"\[/?{_INLINE_CODE}{_CODE_END}", ""),
)

_LINK_TARGET = rf"(?:{LINK_PATTERN}|(?:[/#]|mailto:|[\w-]+\.[a-z]{{2}}){_PATH_CHARACTER}*)?"
MARKDOWN_LINK_RULE = (rf'!?\[([^][\n]*)\]\({_LINK_TARGET}(?: "([^"\n]*)")?\)', r"\1\2")


def _match_span(mark: str) -> str:
    """Return a group for text on one line that has no `mark` and no space at either end."""
    return rf"([^\s{mark}](?:[^\n{mark}]*[^\s{mark}])?)"


_WORD_START, _WORD_END = r"(^|[^\w*])", r"([^\w*]|$)"
MARKDOWN_RULES: Rules = (
    (r"(?m)^```[\w+-]*$", ""),
    (r"`+([^`]+)`+", r"\1"),
    (r">!([^\n<>]+)!<", r"\1"),
    (rf"~~{_match_span('~')}~~", r"\1"),
    (rf"\|\|{_match_span('|')}\|\|", r"\1"),
    # Asterisks also censor (`f**k that s**t`) and multiply, and underscores join identifiers. So a
    # pair must enclose whole words, or lie within one word; the deobfuscator tries the others.
    (r"\*{2,3}([\pL']+)\*{2,3}", r"\1"),
    (r"__([\pL']+)__", r"\1"),
    # Twice, for adjacent and nested pairs.
    *[(rf"{_WORD_START}\*{{1,3}}{_match_span('*')}\*{{1,3}}{_WORD_END}", r"\1\2\3")] * 2,
    (rf"\b_{{1,3}}{_match_span('_')}_{{1,3}}\b", r"\1"),
    (rf"{_WORD_START}\*([A-Za-z]+)\*([A-Za-z])", r"\1\2\3"),
    (rf"([A-Za-z])\*([A-Za-z]+)\*{_WORD_END}", r"\1\2\3"),
    (r"(?m)^>[> ]*([\pL\d].*?)\r?\n", '"\\1"\n'),
)


class MarkupStripper(tf.Module):
    """Reduces texts to the words that a forum would display, without links."""

    def __init__(self) -> None:
        super().__init__()
        self.entity_decoder = EntityDecoder()

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        texts = _apply_rules_if(texts, "<", (HIDDEN_CONTENT_RULE, *HTML_TAG_RULES))
        # Tags can be escaped too. An escaped comment or script is displayed, so its words stay.
        texts = rewrite_where(
            contains_pattern(texts, "&"),
            texts,
            lambda texts: apply_rules(self.entity_decoder(texts), HTML_TAG_RULES),
        )
        # Without a closing tag, `a[i]` is not BBCode.
        texts = _apply_rules_if(texts, BBCODE_CLOSING_PATTERN, (LINK_END_RULE, *BBCODE_RULES))
        texts = _apply_rules_if(texts, r"\]\(", (LINK_END_RULE, MARKDOWN_LINK_RULE))
        texts = _apply_rules_if(texts, r"(?i)://|www\.|url", LINK_RULES)
        return _apply_rules_if(texts, "[`>~|*_]", MARKDOWN_RULES)


def _apply_rules_if(texts: tf.Tensor, pattern: str, rules: Rules) -> tf.Tensor:
    """Apply `rules` to the `texts` that contain `pattern`."""
    return rewrite_where(
        contains_pattern(texts, pattern), texts, lambda selected: apply_rules(selected, rules)
    )
