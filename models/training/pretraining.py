"""One epoch of training on related examples, with a temporary head."""

import logging
from dataclasses import replace
from pathlib import Path

from evenhand.data.schema import Example
from evenhand.models.backend import tf
from evenhand.models.classifier import TextClassifier
from evenhand.models.config import TrainingConfig
from evenhand.models.preprocessing.preprocessor import TextPreprocessor
from evenhand.models.training.dataset import TrainingDataset
from evenhand.models.training.targets import encode_one_hot
from evenhand.models.training.trainer import train_model

log = logging.getLogger(__name__)


def pretrain_encoder(
    classifier: TextClassifier,
    preprocessor: TextPreprocessor,
    examples: list[Example],
    training_config: TrainingConfig,
    seed: int,
    directory: Path,
    strategy: tf.distribute.Strategy,
) -> None:
    """Train `classifier`'s encoder in place to predict the categories of `examples`.

    Args:
        classifier: The model, whose head is unchanged.
        preprocessor: Tokenizes the texts.
        examples: The related examples.
        training_config: The main training's hyperparameters.
        seed: Determines the batch order.
        directory: Receives the logs and the resumable state.
        strategy: The distribution strategy.
    """
    log.info(f"  First, on {len(examples):,} related examples")
    categories = sorted({example.category for example in examples})
    model_config = replace(
        classifier.model_config,
        labels=tuple(categories),
        benign=None,
        output_labels=[],
        is_multi_label=False,
        auxiliary_labels=(),
    )
    pretraining_classifier = TextClassifier(model_config, encoder=classifier.encoder)
    targets = encode_one_hot(
        [categories.index(example.category) for example in examples], len(categories)
    )
    training_config = replace(
        training_config,
        epochs=1,
        min_steps=0,
        large_dataset_size=0,
        monitor="last",
        logit_pairing_weight=0,
    )
    dataset = TrainingDataset(
        preprocessor, [[example.text] for example in examples], targets, training_config
    )
    train_model(pretraining_classifier, dataset, lambda _: {}, seed, directory, strategy)
