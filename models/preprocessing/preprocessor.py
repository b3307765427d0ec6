"""The preprocessing that training and the exported model share, from raw strings to token ids."""

from collections.abc import Callable

from evenhand.models.backend import tf
from evenhand.models.model_config import ModelConfig, TokenizerKind
from evenhand.models.preprocessing.cleaning import TextCleaner
from evenhand.models.preprocessing.deobfuscation import Deobfuscator
from evenhand.models.preprocessing.sentence_windows import pack_sentences, split_into_sentences
from evenhand.models.preprocessing.windows import SCORING_WINDOWS, WindowConfig, split_into_windows
from evenhand.models.tokenizers.byte_pair import BytePairTokenizer
from evenhand.models.tokenizers.word import WordTokenizer
from evenhand.models.tokenizers.wordpiece import WordPieceTokenizer

Tokenizer = BytePairTokenizer | WordPieceTokenizer | WordTokenizer

TOKENIZER_FACTORIES: dict[TokenizerKind, Callable[[ModelConfig], Tokenizer]] = {
    "BPE": lambda config: BytePairTokenizer(config.vocabulary, config.merges),
    "WordPiece": lambda config: WordPieceTokenizer(config.vocabulary, config.lowercase),
    "WordLevel": lambda config: WordTokenizer(config.vocabulary),
}


class TextPreprocessor(tf.Module):
    """Cleans texts, tokenizes them and splits them into windows, as `model_config` specifies."""

    def __init__(self, model_config: ModelConfig) -> None:
        super().__init__()
        known_words = model_config.known_words
        self.cleaner = TextCleaner(model_config.architecture.cleaning, known_words)
        self.deobfuscator = Deobfuscator(known_words) if known_words else None
        self.tokenizer = TOKENIZER_FACTORIES[model_config.tokenizer_kind](model_config)
        self.sentence_window_length = model_config.architecture.sentence_window_length

    @property
    def max_window_length(self) -> int:
        """The largest token count that is scored as one window, without special tokens."""
        return self.sentence_window_length or SCORING_WINDOWS.max_unsplit_length

    def tokenize(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """Return the token ids of raw `texts`, without special tokens."""
        return self.tokenizer(self._normalize_texts(texts))

    def __call__(
        self, texts: tf.Tensor, window_config: WindowConfig
    ) -> tuple[tf.RaggedTensor, tf.Tensor]:
        """Return the windows of `texts` with their special tokens, and each one's text index."""
        windows, segment_ids = split_into_windows(self.tokenize(texts), window_config)
        return self.tokenizer.add_special_tokens(windows), segment_ids

    def split_for_scoring(self, texts: tf.Tensor) -> tuple[tf.RaggedTensor, tf.Tensor]:
        """Return what a call returns, for the windows that the model is scored with."""
        if not self.sentence_window_length:
            return self(texts, SCORING_WINDOWS)
        sentences = split_into_sentences(self._normalize_texts(texts, keep_line_breaks=True))
        windows, segment_ids = pack_sentences(
            self.tokenizer(sentences.values), sentences.row_splits, self.sentence_window_length
        )
        return self.tokenizer.add_special_tokens(windows), segment_ids

    def _normalize_texts(self, texts: tf.Tensor, keep_line_breaks: bool = False) -> tf.Tensor:
        texts = self.cleaner(texts, keep_line_breaks)
        return self.deobfuscator(texts) if self.deobfuscator else texts
