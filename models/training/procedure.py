"""The whole training procedure: targets, initialization, pretraining, fitting and validation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evenhand.data.multi_label import encode_targets, list_auxiliary_labels
from evenhand.data.schema import DatasetInfo, Example
from evenhand.models.backend import get_training_precision, keras, tf, use_dtype_policy
from evenhand.models.classifier import TextClassifier
from evenhand.models.config import Architecture, BaselineName, StrategyName, TrainingConfig
from evenhand.models.inference_graph import InferenceGraph
from evenhand.models.predictions import classify_all
from evenhand.models.training import baselines, initialization
from evenhand.models.training.dataset import TrainingDataset
from evenhand.models.training.distribution import open_strategy
from evenhand.models.training.multi_label import MultiLabelDataset
from evenhand.models.training.pretraining import pretrain_encoder
from evenhand.models.training.summary import EpochMetrics, GloveCoverage, TrainingSummary
from evenhand.models.training.targets import (
    Targets,
    blend_teacher_label_targets,
    blend_teacher_targets,
    encode_fine_grained_targets,
    encode_one_hot,
)
from evenhand.models.training.trainer import PROGRESS_DIRECTORY, find_best_epoch, train_model

# From the examples, their predicted labels and the data set's description to the scores.
MetricsFunction = Callable[[Sequence[Example], Sequence[str], DatasetInfo], EpochMetrics]


@dataclass(frozen=True)
class TrainingJob:
    """What to train, with its checkpoint and GloVe file already located."""

    model_name: str
    architecture: Architecture
    training: TrainingConfig | BaselineName
    seed: int
    checkpoint_name: str | None  # As the summary reports it.
    checkpoint_directory: Path | None
    glove_path: Path | None
    strategy_name: StrategyName


@dataclass(frozen=True)
class TrainingData:
    """The examples that a model is trained and validated on."""

    info: DatasetInfo
    train: list[Example]
    validation: list[Example]
    copies: list[list[str]]  # Each training example's augmented texts.
    extra: list[Example]  # Trained on with `train`.
    related: list[Example]  # Trained on before `train`.
    teacher_probabilities: Targets | None  # For `train`, followed by `extra`.

    def list_variants(self) -> list[list[str]]:
        """Return each example's text and its copies. An extra example repeats its text."""
        variants = [
            [example.text, *copies] for example, copies in zip(self.train, self.copies, strict=True)
        ]
        return variants + [[example.text] * len(variants[0]) for example in self.extra]

    def list_auxiliary_labels(self) -> tuple[str, ...]:
        """Return the names of the multi-label targets that only training uses."""
        return list_auxiliary_labels(self.train + self.extra, self.info.labels)

    def build_targets(self, use_fine_grained_labels: bool) -> tuple[Targets, list[int]]:
        """Return the targets of `train` and `extra`, and the model's `output_labels`."""
        info, examples = self.info, self.train + self.extra
        if info.is_multi_label:
            output_names = (*info.labels, *self.list_auxiliary_labels())
            targets = encode_targets(examples, output_names).astype(np.float32)
            if (teacher := self.teacher_probabilities) is not None:
                targets = blend_teacher_label_targets(teacher, targets, len(self.train))
            return targets, []
        if self.teacher_probabilities is not None:
            classes = info.encode_labels(self.train)
            return blend_teacher_targets(self.teacher_probabilities, classes), []
        if use_fine_grained_labels:
            return encode_fine_grained_targets(examples, info.labels)
        return encode_one_hot(info.encode_labels(examples), len(info.labels)), []


@dataclass(frozen=True)
class TrainingResult:
    """The classifier and its uncalibrated validation output, both from the best epoch."""

    classifier: TextClassifier
    validation_probabilities: NDArray[np.float32]
    summary: TrainingSummary


def run_training(
    job: TrainingJob, data: TrainingData, compute_metrics: MetricsFunction, output_directory: Path
) -> TrainingResult:
    """Train a classifier, resuming after the last saved step in `output_directory`.

    Args:
        job: The model and its hyperparameters.
        data: The examples.
        compute_metrics: Scores the validation predictions after each epoch.
        output_directory: Receives the TensorBoard logs and `PROGRESS_DIRECTORY`, which the caller
            removes once it has stored the result.

    Returns:
        The trained classifier, its validation output and its summary.

    Raises:
        InputError: If the checkpoint, the GloVe file or the cluster configuration is unusable.
        DivergedError: If the loss is not finite.
    """
    strategy, training, labels = open_strategy(job.strategy_name), job.training, data.info.labels
    variants = data.list_variants()
    texts = [text for example_texts in variants for text in example_texts]
    targets, output_labels = data.build_targets(job.architecture.use_fine_grained_labels)
    progress_directory = output_directory / PROGRESS_DIRECTORY
    progress_directory.mkdir(exist_ok=True)

    keras.utils.set_random_seed(job.seed)
    tf.config.experimental.enable_op_determinism()
    precision = get_training_precision() if job.checkpoint_directory else "float32"
    with use_dtype_policy(precision):
        classifier, coverage = _initialize_classifier(job, data, texts, output_labels)
        graph = InferenceGraph(classifier)
        if data.related and isinstance(training, TrainingConfig):
            pretrain_encoder(
                classifier,
                graph.preprocessor,
                data.related,
                training,
                job.seed,
                progress_directory,
                strategy,
            )

    def validate_epoch(epoch: int) -> EpochMetrics:
        validation_texts = (example.text for example in data.validation)
        predictions = classify_all(graph.classify, validation_texts, len(labels))
        np.save(progress_directory / f"validation-{epoch}.npy", predictions.probabilities)
        return compute_metrics(data.validation, predictions.labels, data.info)

    history: list[EpochMetrics] = []
    best_epoch = None
    if isinstance(training, TrainingConfig):
        dataset = _build_dataset(graph, data, variants, targets, training)
        history = train_model(
            classifier, dataset, validate_epoch, job.seed, output_directory, strategy
        )
        best_epoch = find_best_epoch(history, training)
    else:
        _fit_baseline(job, graph, texts, targets)
        validate_epoch(0)

    summary = TrainingSummary(
        model=job.model_name,
        started_from=job.checkpoint_name,
        seed=job.seed,
        precision=precision,
        augmented=bool(data.copies[0]),
        extra_posts=len(data.extra),
        related_posts=len(data.related),
        name_pairing=isinstance(training, TrainingConfig) and bool(training.logit_pairing_weight),
        glove=coverage,
        vocabulary_from_raw_text=initialization.uses_raw_vocabulary(job.architecture),
        best_epoch=best_epoch,
        history=history,
    )
    probabilities = np.load(progress_directory / f"validation-{best_epoch or 0}.npy")
    return TrainingResult(classifier, probabilities, summary)


def _initialize_classifier(
    job: TrainingJob, data: TrainingData, texts: list[str], output_labels: list[int]
) -> tuple[TextClassifier, GloveCoverage | None]:
    auxiliary_labels = data.list_auxiliary_labels()
    if job.checkpoint_directory is None:
        return initialization.initialize_word_model(
            job.architecture, data.info, texts, job.glove_path, auxiliary_labels
        )
    classifier = initialization.initialize_from_checkpoint(
        job.architecture,
        data.info,
        job.checkpoint_directory,
        texts,
        output_labels,
        auxiliary_labels,
    )
    return classifier, None


def _build_dataset(
    graph: InferenceGraph,
    data: TrainingData,
    variants: list[list[str]],
    targets: Targets,
    training: TrainingConfig,
) -> TrainingDataset:
    model_config, info = graph.classifier.model_config, data.info
    if model_config.is_multi_label:
        return MultiLabelDataset(
            graph.preprocessor, variants, targets, training, info, model_config.auxiliary_labels
        )
    benign_output = info.benign_index
    if model_config.output_labels and benign_output is not None:
        benign_output = model_config.output_labels.index(benign_output)
    return TrainingDataset(
        graph.preprocessor, variants, targets, training, benign_output, len(data.train)
    )


def _fit_baseline(
    job: TrainingJob, graph: InferenceGraph, texts: list[str], targets: Targets
) -> None:
    """Fit to `texts`, which holds the same number of variants for each row of `targets`."""
    text_targets = np.repeat(targets, len(texts) // len(targets), axis=0)
    counted_texts = None
    if job.training == "svm":
        # The same texts as the vocabulary's, or unknown words would enter the TF-IDF norms.
        counted_texts = initialization.prepare_vocabulary_texts(job.architecture, texts)
    if graph.classifier.model_config.is_multi_label:
        baselines.fit_label_baselines(graph, counted_texts, text_targets, job.seed)
    elif counted_texts is None:
        baselines.fit_majority(graph, targets.argmax(1).tolist())
    else:
        baselines.fit_svm(graph, counted_texts, text_targets.argmax(1).tolist(), job.seed)
