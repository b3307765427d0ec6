"""A word model's vocabulary and its GloVe coverage. NLTK makes this module slow to import."""

from collections.abc import Iterable

from nltk import FreqDist
from nltk.lm import Vocabulary

from evenhand.models.backend import tf
from evenhand.models.batching import iterate_chunks
from evenhand.models.config import CleaningStyle
from evenhand.models.preprocessing.cleaning import TextCleaner
from evenhand.models.tokenizers.word import UNKNOWN_TOKEN, split_words


def count_words(texts: Iterable[str], cleaning: CleaningStyle) -> FreqDist:
    """Count the words that the inference graph produces from `texts` with `cleaning`."""
    cleaner, word_counts = TextCleaner(cleaning), FreqDist()
    for chunk in iterate_chunks(texts):
        words = split_words(cleaner(tf.constant(chunk))).values.numpy()
        word_counts.update(word.decode() for word in words)
    return word_counts


def compute_coverage(word_counts: FreqDist, known_words: Iterable[str]) -> tuple[float, float]:
    """Return the fractions of distinct words and of tokens that are among `known_words`."""
    vocabulary = Vocabulary(list(known_words), unk_label=UNKNOWN_TOKEN)
    covered = FreqDist({word: count for word, count in word_counts.items() if word in vocabulary})
    return covered.B() / word_counts.B(), covered.N() / word_counts.N()
