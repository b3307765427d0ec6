"""Decoding of HTML character references as graph ops."""

import html
from html.entities import html5

import numpy as np

from evenhand.models.backend import tf
from evenhand.models.preprocessing.string_ops import (
    apply_rules,
    build_string_table,
    fill_empty,
    rewrite_matches,
)

ESCAPED_AMPERSAND_PATTERN = r"(?i)&(?:amp;|#0*38;|#x0*26;)+"
NAMED_PATTERN = r"&[A-Za-z][A-Za-z\d]{1,31};"
NUMERIC_PATTERN = r"&#(?:\d+|[xX][[:xdigit:]]+);?"
MAX_DIGITS = 7  # Of a code point, in either base.
# HTML reads most references below 160 that name a control character as Windows-1252.
LOW_CODE_POINTS = [ord(html.unescape(f"&#{number};") or " ") for number in range(160)]


class EntityDecoder(tf.Module):
    """Decodes named, decimal and hexadecimal references, also where `&` was escaped again."""

    def __init__(self) -> None:
        super().__init__()
        self.table = build_string_table(
            {f"&{name}": text for name, text in html5.items() if name.endswith(";")}
        )

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        texts = tf.strings.regex_replace(texts, ESCAPED_AMPERSAND_PATTERN, "&")
        texts = rewrite_matches(texts, NUMERIC_PATTERN, _decode_numeric_references)
        return rewrite_matches(
            texts, NAMED_PATTERN, lambda names: fill_empty(self.table.lookup(names), names)
        )


def _decode_numeric_references(references: tf.Tensor) -> tf.Tensor:
    references = tf.strings.lower(references)
    is_hexadecimal = tf.strings.regex_full_match(references, "&#x.*")
    padded_digits = apply_rules(
        references,
        (
            ("^&#x?0*|;", ""),
            (f"^.{{{MAX_DIGITS + 1},}}", "9" * MAX_DIGITS),  # Out of range, so it becomes U+FFFD.
            ("^", "0" * MAX_DIGITS),
            (f"^0*(.{{{MAX_DIGITS}}})$", r"\1"),
        ),
    )
    codes = tf.reshape(tf.io.decode_raw(padded_digits, tf.uint8), [-1, MAX_DIGITS])
    codes = tf.cast(codes, tf.int32)
    digits = tf.where(codes >= ord("a"), codes - ord("a") + 10, codes - ord("0"))
    exponents = np.arange(MAX_DIGITS, dtype=np.int32)[::-1]
    numbers = tf.reduce_sum(
        digits * tf.where(is_hexadecimal[:, None], 16**exponents, 10**exponents), 1
    )
    low_code_points = tf.gather(LOW_CODE_POINTS, tf.minimum(numbers, len(LOW_CODE_POINTS) - 1))
    code_points = tf.where(numbers < len(LOW_CODE_POINTS), low_code_points, numbers)
    return tf.strings.unicode_encode(
        tf.RaggedTensor.from_row_splits(
            code_points, tf.range(tf.size(code_points) + 1), validate=False
        ),
        "UTF-8",
    )
