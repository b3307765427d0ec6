"""`metrics.json` and `audit.json` pass through their schemas without loss."""

import json
import shutil

import pytest
from pydantic import TypeAdapter

import evenhand
from evenhand.components.artifacts import BiasAudit, Evaluation
from evenhand.evaluation.audit.schema import NameAuditReport
from evenhand.utils.typed_files import JsonFile

from helpers import ROOT, make_toy_examples, read_json, write_rows


def assert_round_trip(file, expected):
    """Compare as JSON text, so that a change from int to float also fails."""
    file.write(expected)
    for actual in (read_json(file.path), file.read()):
        assert json.dumps(actual, sort_keys=True) == json.dumps(expected, sort_keys=True)


def write_olid_level_b(directory):
    rows = [
        [index, text, ("TIN", "UNT")[label]]
        for index, (text, label) in enumerate(make_toy_examples(240))
    ]
    header, test_rows = ["id", "tweet", "subtask_b"], rows[200:]
    write_rows(directory / "olid-training-v1.0.tsv", [header, *rows[:200]], "\t")
    write_rows(directory / "testset-levelb.tsv", [row[:2] for row in (header, *test_rows)], "\t")
    write_rows(directory / "labels-levelb.csv", [row[::2] for row in test_rows])
    return directory


@pytest.mark.parametrize("has_benign_class", [True, False])
def test_computed_results_survive_round_trip(tmp_path, monkeypatch, exist, has_benign_class):
    # The files on disk have already lost any undeclared key, so record the values before that.
    computed, write_file = {}, JsonFile.write

    def record_and_write(file, value):
        computed[file.name] = value
        write_file(file, value)

    monkeypatch.setattr(JsonFile, "write", record_and_write)
    if has_benign_class:
        options = {"task": "exist2", "data": exist}
    else:
        options = {"task": "olid-b", "data": write_olid_level_b(tmp_path)}
    evenhand.run(model="svm", out=tmp_path / "run", serving_dir=tmp_path / "serving", **options)
    metrics = computed["metrics.json"]
    assert ("published" in metrics, metrics["benign"] is not None) == (has_benign_class,) * 2
    assert_round_trip(Evaluation(tmp_path).metrics, metrics)
    assert_round_trip(BiasAudit(tmp_path).report, computed["audit.json"])


def test_stored_results_survive_round_trip(tmp_path):
    shutil.unpack_archive(ROOT / "tests/stored/run-0.4.1.zip", tmp_path)
    metrics = read_json(tmp_path / "metrics.json")
    metrics["training"]["vocabulary_from_raw_text"] = False  # Newer than the stored run.
    assert_round_trip(Evaluation(tmp_path).metrics, metrics)
    stored_audit = read_json(tmp_path / "audit.json")
    assert TypeAdapter(NameAuditReport).validate_python(stored_audit) == stored_audit


@pytest.mark.parametrize("labels", [None, "01"])
@pytest.mark.parametrize("known_initials", ["", "J", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"])
def test_standalone_audit_survives_round_trip(tmp_path, labels, known_initials):
    def score_texts(texts):
        return [len(t) / 1000 if t[0] in known_initials and "Qz" not in t else 0.1 for t in texts]

    rows = [["text", "label"], ["she is a woman", "0"], ["a man", "1"]]
    data = write_rows(tmp_path / "data.csv", [row if labels else row[:1] for row in rows])
    assert_round_trip(BiasAudit(tmp_path).report, evenhand.audit(score_texts, data))
