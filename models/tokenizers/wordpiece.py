"""BERT's WordPiece tokenizer as graph ops, giving the ids that `transformers` gives.

One difference is deliberate: "[SEP]" in the input is text here, not a special token.
"""

from collections.abc import Sequence

from evenhand.models.backend import tf, tf_text
from evenhand.models.preprocessing.string_ops import apply_rules
from evenhand.models.preprocessing.windows import add_special_tokens

CONTROL_RULES = ((r"[\t\n\r\p{Z}]", " "), (r"[\p{Cc}\p{Cf}\p{Co}\x{FFFD}]", ""))


class WordPieceTokenizer(tf.Module):
    """Tokenizes with `vocabulary`. With `lowercase`, it also strips accents."""

    def __init__(self, vocabulary: Sequence[str], lowercase: bool) -> None:
        super().__init__()
        self.lowercase = lowercase
        self.start_id = vocabulary.index("[CLS]")
        self.end_id = vocabulary.index("[SEP]")
        self.splitter = tf_text.FastWordpieceTokenizer(list(vocabulary), token_out_type=tf.int32)

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """Return the ids of valid UTF-8 `texts`, without the start and end tokens."""
        # tensorflow-text's own BERT normalizer differs from the reference on much non-ASCII text.
        texts = apply_rules(texts, CONTROL_RULES)
        if self.lowercase:
            texts = tf.strings.regex_replace(tf_text.normalize_utf8(texts, "NFD"), r"\p{Mn}", "")
            texts = tf.strings.lower(texts, encoding="utf-8")
        return self.splitter.tokenize(texts)

    def add_special_tokens(self, windows: tf.RaggedTensor) -> tf.RaggedTensor:
        """Add the start and end tokens to each of `windows`."""
        return add_special_tokens(windows, self.start_id, self.end_id)
