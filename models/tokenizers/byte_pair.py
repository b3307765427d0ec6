"""RoBERTa's byte-level BPE as graph ops, giving the ids that `transformers` gives.

It takes cleaned texts, whose only spaces are single ones, and puts a space before the first word.
A run of over 100 characters with no space gets one there, which bounds the time.
"""

from collections.abc import Sequence

import numpy as np

from evenhand.models.backend import tf, tf_text
from evenhand.models.preprocessing.windows import add_special_tokens

PRETOKENIZER_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\pL+| ?\pN+| ?[^ \pL\pN]+"


def list_byte_symbols() -> list[str]:
    """Return the vocabulary's character for each byte. A printable byte represents itself."""
    unprintable = [byte for byte in range(256) if byte == 32 or not chr(byte).isprintable()]
    return [
        chr(256 + unprintable.index(byte) if byte in unprintable else byte) for byte in range(256)
    ]


class BytePairTokenizer(tf.Module):
    """Tokenizes with `vocabulary` and `merges`, which are space-separated pairs in rank order."""

    def __init__(self, vocabulary: Sequence[str], merges: Sequence[str]) -> None:
        super().__init__()
        ids = {token: index for index, token in enumerate(vocabulary)}
        pairs = [merge.split(" ") for merge in merges]
        self.start_id, self.end_id, self.vocabulary_size = ids["<s>"], ids["</s>"], len(ids)
        self.byte_ids = np.array([ids[symbol] for symbol in list_byte_symbols()], np.int32)
        self.merged_ids = np.array([ids[left + right] for left, right in pairs], np.int32)
        keys = tf.constant(
            [ids[left] * self.vocabulary_size + ids[right] for left, right in pairs], tf.int64
        )
        ranks = tf.lookup.KeyValueTensorInitializer(keys, tf.range(len(pairs), dtype=tf.int64))
        self.ranks = tf.lookup.StaticHashTable(ranks, len(pairs))

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """Return the ids of `texts`, without the start and end tokens."""
        texts = tf.strings.regex_replace(texts, "([^ ]{100})([^ ])", r"\1 \2")
        words = tf_text.regex_split(
            tf.where(texts == "", "", " " + texts), PRETOKENIZER_PATTERN, PRETOKENIZER_PATTERN
        )
        unique_words, word_indices = tf.unique(words.values)  # Each word is merged once per batch.
        word_bytes = tf.strings.bytes_split(unique_words)
        codes = tf.cast(tf.reshape(tf.io.decode_raw(word_bytes.values, tf.uint8), [-1]), tf.int32)
        dynamic_shape = tf.TensorShape([None])
        ids, segment_ids, _ = tf.while_loop(
            lambda ids, segment_ids, has_merged: has_merged,
            self._merge_once,
            (tf.gather(self.byte_ids, codes), word_bytes.value_rowids(), tf.size(codes) > 0),
            (dynamic_shape, dynamic_shape, tf.TensorShape([])),
        )
        by_word = tf.RaggedTensor.from_value_rowids(
            ids, segment_ids, word_bytes.nrows(), validate=False
        )
        return words.with_values(tf.gather(by_word, word_indices)).merge_dims(1, 2)

    def _merge_once(
        self, ids: tf.Tensor, segment_ids: tf.Tensor, _: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """In every word, merge the first occurrence of the pair with the lowest rank."""
        no_merge_rank, token_count = np.int64(len(self.merged_ids)), tf.size(ids, out_type=tf.int64)
        long_ids = tf.cast(ids, tf.int64)
        ranks = self.ranks.lookup(long_ids[:-1] * self.vocabulary_size + long_ids[1:])
        ranks = tf.concat(
            [tf.where(segment_ids[:-1] == segment_ids[1:], ranks, no_merge_rank), [no_merge_rank]],
            0,
        )
        priorities = ranks * token_count + tf.range(token_count)
        is_merged = (
            priorities == tf.gather(tf.math.segment_min(priorities, segment_ids), segment_ids)
        ) & (ranks < no_merge_rank)
        ids = tf.where(
            is_merged, tf.gather(self.merged_ids, tf.minimum(ranks, no_merge_rank - 1)), ids
        )
        is_kept = tf.concat([[True], ~is_merged[:-1]], 0)
        return (
            tf.boolean_mask(ids, is_kept),
            tf.boolean_mask(segment_ids, is_kept),
            tf.reduce_any(is_merged),
        )

    def add_special_tokens(self, windows: tf.RaggedTensor) -> tf.RaggedTensor:
        """Add the start and end tokens to each of `windows`."""
        return add_special_tokens(windows, self.start_id, self.end_id)
