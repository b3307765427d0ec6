"""A word tokenizer for tweets, as graph ops, that splits as NLTK's `TweetTokenizer` does.

It lower-cases everything, as GloVe's vocabularies do, and keeps no phone numbers together.
"""

from collections.abc import Sequence

from evenhand.models.backend import tf, tf_text
from evenhand.models.preprocessing.string_ops import Rules, apply_rules, join_pieces, shift_right

UNKNOWN_TOKEN = "<unknown word>"
MAX_RUN_LENGTH = 3
ENTITY_RULES: Rules = (
    ("&amp;", "&"),
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&nbsp;", " "),
    ("&quot;", '"'),
    ("&#0?39;|&apos;", "'"),
)

_LETTER = r"\pL\pM"
_WORD = rf"{_LETTER}\p{{Nd}}_"
_EYES, _NOSE, _MOUTH = "[:;=8]", "[-o*']?", r"[][(){}dp/\\:@|]"
_SKIN_TONE = r"[\x{1F3FB}-\x{1F3FF}]"
# At each position the first matching pattern is used.
_TOKEN_PATTERNS = {
    "link": r"https?://[^\s<>]*[^\s[:punct:]\p{Pi}\p{Pf}]/?",
    "address": r"[a-z0-9]{1,63}(?:[-.][a-z0-9]+){0,8}\.[a-z]{2,13}\b/?",
    "emoticon": rf"[<>]?{_EYES}{_NOSE}{_MOUTH}|{_MOUTH}{_NOSE}{_EYES}[<>]?|</?3",
    "tag or arrow": r"<[^\s>]{1,64}>|-+>|<-+",
    "handle": rf"@[{_WORD}]+",
    "hashtag": rf"#+[{_WORD}][-'{_WORD}]*[{_WORD}]",
    "joined emoji": rf"\S{_SKIN_TONE}?(?:\x{{200D}}\S{_SKIN_TONE}?)+|\S{_SKIN_TONE}",
    "flag": r"[\x{1F1E6}-\x{1F1FF}]{2}",
    "compound": rf"[{_LETTER}][-'_{_LETTER}]+[{_LETTER}]",
    "number": r"[-+]?\d+[-,./:]\d+[-+]?",
    "word": rf"[{_WORD}]+",
    "ellipsis": r"\.(?: ?\.)+",
    "anything else": r"\S",
}
TOKEN_PATTERN = "|".join(_TOKEN_PATTERNS.values())


def split_words(texts: tf.Tensor) -> tf.RaggedTensor:
    """Return the lower-case words of each of `texts`."""
    texts = tf.strings.lower(apply_rules(texts, ENTITY_RULES), encoding="utf-8")
    # The final space keeps a run of one character from reaching into the next text.
    characters = tf.strings.unicode_split(texts + " ", "UTF-8")
    texts = join_pieces(characters.with_values(_shorten_runs(characters.values)))
    # Splitting on tokens, and keeping them, leaves only the spaces between to drop.
    pieces = tf_text.regex_split(texts, TOKEN_PATTERN, TOKEN_PATTERN)
    return tf.ragged.boolean_mask(pieces, tf.strings.length(tf.strings.strip(pieces)) > 0)


def _shorten_runs(characters: tf.Tensor) -> tf.Tensor:
    """Truncate runs of one symbol to `MAX_RUN_LENGTH`. RE2 has no back-references."""
    is_excess = ~tf.strings.regex_full_match(characters, r"[\pL\pN]")
    for distance in range(1, MAX_RUN_LENGTH + 1):
        is_excess &= tf.equal(characters, shift_right(characters, distance))
    return tf.where(is_excess, "", characters)


class WordTokenizer(tf.Module):
    """Maps words to their indices in `vocabulary`, and all others to that of `UNKNOWN_TOKEN`."""

    def __init__(self, vocabulary: Sequence[str]) -> None:
        super().__init__()
        entries = tf.lookup.KeyValueTensorInitializer(list(vocabulary), tf.range(len(vocabulary)))
        self.table = tf.lookup.StaticHashTable(entries, vocabulary.index(UNKNOWN_TOKEN))

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        words = split_words(texts)
        return words.with_values(self.table.lookup(words.values))

    def add_special_tokens(self, windows: tf.RaggedTensor) -> tf.RaggedTensor:
        """Add one unknown token to each of `windows` that is empty."""
        is_empty = tf.cast(tf.equal(windows.row_lengths(), 0), tf.int64)
        filler = tf.RaggedTensor.from_row_lengths(
            tf.zeros([tf.reduce_sum(is_empty)], tf.int32), is_empty, validate=False
        )
        return tf.concat([windows, filler], 1)
