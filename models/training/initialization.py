"""Building an untrained classifier from a checkpoint, from GloVe vectors, or at random."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from evenhand.data.author_names import PAPER_TEMPLATE, load_paper_names
from evenhand.data.glove import FULL_RELEASE_WORD_COUNT, read_glove
from evenhand.data.schema import DatasetInfo
from evenhand.models.classifier import TextClassifier
from evenhand.models.config import Architecture
from evenhand.models.model_config import ModelConfig
from evenhand.models.preprocessing.deobfuscation import collect_known_words
from evenhand.models.preprocessing.redaction import redact_identifiers
from evenhand.models.pretrained.checkpoint import open_checkpoint
from evenhand.models.tokenizers.word import UNKNOWN_TOKEN
from evenhand.models.training.freezing import count_encoder_layers
from evenhand.models.training.summary import GloveCoverage
from evenhand.utils.errors import InputError

log = logging.getLogger(__name__)


def initialize_from_checkpoint(
    architecture: Architecture,
    dataset_info: DatasetInfo,
    directory: Path,
    texts: Sequence[str] = (),
    output_labels: Sequence[int] = (),
    auxiliary_labels: tuple[str, ...] = (),
) -> TextClassifier:
    """Build a classifier with a pretrained transformer encoder.

    Args:
        architecture: The layers and the cleaning style.
        dataset_info: The labels.
        directory: The checkpoint directory.
        texts: The training texts, whose frequent words join the deobfuscator's dictionary.
        output_labels: Each output's label index, if there are more outputs than labels.
        auxiliary_labels: A multi-label model's training-only outputs.

    Returns:
        The classifier, with a randomly initialized head.

    Raises:
        InputError: If the checkpoint is damaged or unsupported.
    """
    checkpoint = open_checkpoint(directory)
    layer_count = count_encoder_layers(architecture, checkpoint.transformer_config)
    deobfuscates = architecture.cleaning == "social"
    classifier = TextClassifier(
        ModelConfig(
            architecture,
            dataset_info.labels,
            dataset_info.benign,
            checkpoint.vocabulary,
            checkpoint.tokenizer_kind,
            checkpoint.encoder_family,
            replace(checkpoint.transformer_config, num_layers=layer_count),
            checkpoint.lowercase,
            known_words=collect_known_words(texts, checkpoint.vocabulary) if deobfuscates else [],
            merges=checkpoint.merges,
            output_labels=list(output_labels),
            is_multi_label=dataset_info.is_multi_label,
            auxiliary_labels=auxiliary_labels,
        )
    )
    weights = checkpoint.read_weights()
    try:
        classifier.encoder.load_pretrained(weights)
    except (KeyError, ValueError) as error:
        raise InputError(
            f"The weights in {directory} don't match its config.json ({error}); fetch it again."
        ) from error
    is_bert_pooler = architecture.hidden_units is None and architecture.hidden_activation == "tanh"
    if is_bert_pooler and "pooler.dense.weight" in weights:
        pooler_weights = [weights["pooler.dense.weight"].T, weights["pooler.dense.bias"]]
        classifier.hidden.set_weights(pooler_weights)
    return classifier


def uses_raw_vocabulary(architecture: Architecture) -> bool:
    """Return whether the vocabulary is counted on uncleaned text, as in the bias paper."""
    return architecture.encoder != "transformer" and architecture.cleaning == "none"


def prepare_vocabulary_texts(architecture: Architecture, texts: Sequence[str]) -> Sequence[str]:
    """Return the texts that a word model's vocabulary and term statistics are counted on."""
    return texts if uses_raw_vocabulary(architecture) else list(map(redact_identifiers, texts))


def initialize_word_model(
    architecture: Architecture,
    dataset_info: DatasetInfo,
    texts: Sequence[str],
    glove_path: Path | None,
    auxiliary_labels: tuple[str, ...] = (),
) -> tuple[TextClassifier, GloveCoverage | None]:
    """Build a classifier whose vocabulary is the words of `texts`.

    Args:
        architecture: The layers and the cleaning style.
        dataset_info: The labels.
        texts: The training texts.
        glove_path: A GloVe file. If given, only the words that have a vector are kept.
        auxiliary_labels: A multi-label model's training-only outputs.

    Returns:
        The classifier, and the coverage of the GloVe file if there is one.
    """
    from evenhand.models.training.vocabulary import compute_coverage, count_words

    word_counts = count_words(prepare_vocabulary_texts(architecture, texts), architecture.cleaning)
    vocabulary = [UNKNOWN_TOKEN, *sorted(word_counts.keys())]
    model_config = ModelConfig(
        architecture,
        dataset_info.labels,
        dataset_info.benign,
        vocabulary,
        "WordLevel",
        is_multi_label=dataset_info.is_multi_label,
        auxiliary_labels=auxiliary_labels,
    )
    if glove_path is None:
        return TextClassifier(model_config), None

    # The audit's words keep their vectors, even if no training example contains them.
    audit_text = " ".join(
        PAPER_TEMPLATE.format(name=name, text="")
        for group in load_paper_names().values()
        for name in group
    )
    vectors = read_glove(glove_path, {*vocabulary[1:], *audit_text.lower().split()})
    embeddings = np.stack(list(vectors.by_word.values()))
    vocabulary = [UNKNOWN_TOKEN, *vectors.by_word]
    classifier = TextClassifier(
        replace(model_config, vocabulary=vocabulary, embedding_size=embeddings.shape[1])
    )
    classifier.encoder.word_embeddings.set_weights([np.pad(embeddings, ((1, 0), (0, 0)))])
    word_fraction, token_fraction = compute_coverage(word_counts, vectors.by_word)
    is_partial = vectors.vocabulary_size < FULL_RELEASE_WORD_COUNT
    log.info(
        f"  GloVe covers {word_fraction:.0%} of the training words and {token_fraction:.0%} of "
        f"the tokens{'; the file is only part of a release' if is_partial else ''}"
    )
    return classifier, GloveCoverage(
        file=glove_path.name, partial=is_partial, words=word_fraction, tokens=token_fraction
    )
