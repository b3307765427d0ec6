"""The sequences of one epoch, of which some are noisy copies and some are long inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray

from evenhand.data.noise import add_noise
from evenhand.models import batching
from evenhand.models.backend import tf
from evenhand.models.config import TrainingConfig
from evenhand.models.preprocessing.preprocessor import TextPreprocessor
from evenhand.models.preprocessing.windows import MAX_CONTENT_TOKENS
from evenhand.models.tokenizers.word import WordTokenizer
from evenhand.models.training.long_inputs import plan_long_inputs

Ids = NDArray[np.int32]

# An example counts as harmless if no label's target exceeds this.
MAX_HARMLESS_TARGET = 0.1


@dataclass(frozen=True)
class EpochComposer:
    """Applies `noise_fraction` and `long_input_fraction`. Every row keeps its target.

    Args:
        preprocessor: Tokenizes the noisy copies, and sets the length of long inputs.
        training_config: The two fractions.
        sequences: Each row's token ids, with special tokens.
        weights: Each row's loss weight.
        texts: Each row's text, or None if the row is only a part of its text.
        is_harmless: Whether each row is known to be harmless for every label.
    """

    preprocessor: TextPreprocessor
    training_config: TrainingConfig
    sequences: Sequence[Ids]
    weights: NDArray[np.float32]
    texts: Sequence[str | None]
    is_harmless: NDArray[np.bool_]

    def compose_epoch(
        self, rows: batching.Indices, epoch: int, seed: int
    ) -> tuple[batching.Indices, list[Ids], NDArray[np.float32]]:
        """Compose an epoch from `rows`. The result depends only on the arguments.

        Returns:
            The rows to train on, and every row's sequence and weight in this epoch.
        """
        rng = Random(f"{seed} {epoch}")
        sequences = list(self.sequences)
        for row, ids in self._make_noisy_copies(rows, rng).items():
            sequences[row] = self._replace_content(sequences[row], ids)
        if not self.training_config.long_input_fraction:
            return rows, sequences, self.weights

        contents = [self._get_content(sequences[row]) for row in rows]
        groups, redundant = plan_long_inputs(
            list(map(len, contents)),
            self.is_harmless[rows].tolist(),
            self.training_config.long_input_fraction,
            self.preprocessor.max_window_length,
            rng,
        )
        for index, group in groups.items():
            content = np.concatenate([contents[member] for member in group])
            sequences[rows[index]] = self._replace_content(sequences[rows[index]], content)

        # The remaining harmless rows take over the omitted rows' weight. Otherwise short inputs
        # would be harmful more often than long ones, and length would be a cue.
        omitted = rows[list(redundant)]
        remaining = np.setdiff1d(rows[self.is_harmless[rows]], rows[[*groups, *redundant]])
        weights = self.weights.copy()
        if redundant:
            weights[remaining] *= 1 + weights[omitted].sum() / weights[remaining].sum()
        return np.setdiff1d(rows, omitted), sequences, weights

    def _make_noisy_copies(self, rows: batching.Indices, rng: Random) -> dict[int, Ids]:
        noisy_texts = {
            row: add_noise(text, rng)
            for row in rows.tolist()
            if (text := self.texts[row]) and rng.random() < self.training_config.noise_fraction
        }
        token_ids = (
            ids
            for chunk in batching.iterate_chunks(noisy_texts.values())
            for ids in self.preprocessor.tokenize(tf.constant(chunk)).to_list()
        )
        return {
            row: np.array(ids, np.int32)
            for row, ids in zip(noisy_texts, token_ids, strict=True)
            if 0 < len(ids) <= MAX_CONTENT_TOKENS
        }

    @property
    def _has_special_tokens(self) -> bool:
        return not isinstance(self.preprocessor.tokenizer, WordTokenizer)

    def _get_content(self, sequence: Ids) -> Ids:
        return sequence[1:-1] if self._has_special_tokens else sequence

    def _replace_content(self, sequence: Ids, content: Ids) -> Ids:
        if not self._has_special_tokens:
            return content
        return np.concatenate([sequence[:1], content, sequence[-1:]])
