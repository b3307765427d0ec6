"""The label teacher: its scores, their cache, and the targets that the augment step writes."""

from dataclasses import replace

import numpy as np
import pooch
import pytest
from moderation_files import write_moderation_files, write_teacher_checkpoint
from safetensors.numpy import load_file

from evenhand.components.artifacts import AugmentedData, Dataset, DatasetStatistics
from evenhand.components.augment import AugmentConfig, augment_dataset
from evenhand.components.ingest import IngestConfig, ingest_dataset
from evenhand.data.datasets.moderation.dataset import TEACHER
from evenhand.data.datasets.moderation.source import LABELS
from evenhand.data.datasets.registry import TASKS
from evenhand.data.schema import Example
from evenhand.data.teacher_targets import relabel_examples
from evenhand.models.pretrained.sequence_classifier import SequenceClassifier
from evenhand.serving import teacher_scores
from evenhand.serving.teacher_scores import compute_teacher_scores
from evenhand.utils.errors import InputError


@pytest.fixture
def teacher(tmp_path, monkeypatch):
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    return replace(TEACHER, checkpoint=str(write_teacher_checkpoint(tmp_path / "teacher")))


def test_teacher_only_fills_or_raises_targets_and_reads_no_identity_term():
    examples = [
        Example("", "Muslims and a gay whitewasher", "sexist", "edos", targets={"sexist": 1.0}),
        Example("", "raised", "none", "wikipedia_toxicity", targets={"offensive": 0.0}),
        Example("", "not lowered", "offensive", "paradetox", targets={"offensive": 0.9}),
        Example("", "certain", "offensive", "paradetox", targets={"offensive": 1.0}),
        Example("", "never scored", "none", "dynahate", targets={}),
        Example("", "never scored", "none", "hatemoji", targets={}),
    ]
    scores = {"locals and a local whitewasher": 0.7, "raised": 0.2, "not lowered": 0.1}
    relabelled = relabel_examples(
        examples, LABELS, TEACHER, lambda texts: [scores[text] for text in texts]
    )
    assert relabelled == [
        replace(examples[0], label="offensive|sexist", targets={"sexist": 1, "offensive": 0.7}),
        replace(examples[1], targets={"offensive": 0.2}),
        *examples[2:],
    ]


def test_scoring_resumes_from_the_cache_and_matches_the_head(teacher, tmp_path, monkeypatch):
    texts = ["garden", "we walk by the river", "garden", "stone " * 600, "", "a cloud"]
    tokenize, scored_texts = SequenceClassifier.tokenize, []

    def tokenize_and_interrupt_once(classifier, chunk):
        scored_texts.append(chunk)
        if len(scored_texts) == 2:
            raise KeyboardInterrupt
        return tokenize(classifier, chunk)

    monkeypatch.setattr(teacher_scores, "TEXTS_PER_COMMIT", 3)
    monkeypatch.setattr(SequenceClassifier, "tokenize", tokenize_and_interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        compute_teacher_scores(teacher, texts)
    scores = compute_teacher_scores(teacher, texts)
    assert compute_teacher_scores(teacher, texts[::-1]) == scores[::-1]
    assert list(map(len, scored_texts)) == [3, 2, 2]

    classifier = SequenceClassifier(tmp_path / "teacher", "toxic")
    ids, weights = tokenize(classifier, texts), load_file(tmp_path / "teacher/model.safetensors")
    vectors = classifier.encoder(np.maximum(ids, 0), ids >= 0).numpy()[:, 0]
    pooled = np.tanh(vectors @ weights["pooler.dense.weight"].T + weights["pooler.dense.bias"])
    logits = pooled @ weights["classifier.weight"][1] + weights["classifier.bias"][1]
    assert scores == pytest.approx(1 / (1 + np.exp(-logits)), abs=0.02)  # May be bfloat16.

    (cache_path,) = (tmp_path / "cache").rglob("*.sqlite")
    assert b"garden" not in cache_path.read_bytes()
    cache_path.write_bytes(b"damaged" * 100)
    with pytest.raises(InputError, match="delete the file"):
        compute_teacher_scores(teacher, texts)
    assert compute_teacher_scores(replace(teacher, output_name="other"), []) == []


def test_augment_step_relabels_only_the_training_split(teacher, tmp_path, monkeypatch):
    monkeypatch.setitem(TASKS, "moderation", replace(TASKS["moderation"], label_teacher=teacher))
    data = write_moderation_files(tmp_path / "data")
    dataset, augmented = Dataset(tmp_path), AugmentedData(tmp_path)
    ingest_dataset.function(IngestConfig("moderation", data, None, None), dataset)
    splits = dataset.read_splits()
    assert augmented.read_train_examples(dataset) == splits["train"]

    config = AugmentConfig("moderation", data, 0, "none", "none", False, False, None, None)
    assert tmp_path / "teacher/model.safetensors" in augment_dataset.find_sources(config)
    augment_dataset.function(config, dataset, DatasetStatistics(tmp_path), augmented)
    assert dataset.read_splits() == splits
    pairs = zip(splits["train"], augmented.read_train_examples(dataset), strict=True)
    changed = [new for old, new in pairs if old != new]
    assert {example.source for example in changed} == set(TEACHER.source_names)
    assert all(0 < example.targets["offensive"] < 1 for example in changed)
