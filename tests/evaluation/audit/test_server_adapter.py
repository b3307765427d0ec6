"""An audit of a server agrees with one of the same model's predictions, at any threshold."""

import json
import re
import zlib

import numpy as np
import pytest
from http_stubs import run_stub_server

import evenhand
from evenhand.evaluation import standalone_audit
from evenhand.evaluation.audit.adapters import ModelAdapter, extract_scores_and_flags
from evenhand.evaluation.audit.benign_inference import BenignClassInference
from evenhand.models.predictions import Predictions
from evenhand.serving.server.rest import parse_predict_request

from helpers import write_rows

NAMES = [["name", "group"], ["Al", "male"], ["Bo", "male"], ["Cy", "female"], ["Di", "female"]]


def decide_labels(probabilities, labels, benign_index, threshold):
    """Apply an exported model's decision rule, implemented independently of the product."""
    is_benign = np.arange(len(labels)) == benign_index
    harmful = 1 - (probabilities * is_benign).sum(1)
    votes = probabilities.copy()
    if threshold is not None:
        votes += np.where(harmful < threshold, 2, -2)[:, None] * is_benign
    return Predictions([labels[index] for index in votes.argmax(1)], probabilities, harmful)


@pytest.mark.parametrize(
    ("class_count", "benign_index", "threshold", "low", "high"),
    [
        (2, 0, 0.1, 0.11, 0.4),  # Every unnamed text is flagged, at a score under 0.5.
        (2, 1, 0.9, 0.6, 0.89),  # No unnamed text is flagged, at a score over 0.5.
        (2, 0, 0.5, 0.2, 0.8),
        (3, 1, 0.1, 0.11, 0.4),
        (3, 2, None, 0.4, 0.8),
        (3, None, None, 0.4, 0.8),
    ],
)
def test_server_audit_matches_local_audit(
    tmp_path, monkeypatch, class_count, benign_index, threshold, low, high
):
    labels = ["a", "b", "c"][:class_count]

    def predict(texts):
        rows = []
        for text in texts:
            match = re.search(r"score (0\.\d+)", text)
            score = match[1] if match else text
            shift = {"Al": 0.05, "Bo": 0.06, "Cy": -0.05, "Di": -0.06}.get(text[:2], 0)
            harmful = float(score) + shift if match else low
            split = [1] if class_count == 2 else np.roll([0.7, 0.3], zlib.crc32(score.encode()) % 2)
            rows.append(np.insert(np.multiply(split, harmful), benign_index or 0, 1 - harmful))
        return decide_labels(np.array(rows, np.float32), labels, benign_index, threshold)

    def respond(body):
        request = parse_predict_request(body)
        return 200, json.dumps(request.format_response(predict(request.texts))).encode()

    texts = [f"score {score:.4f}" for score in np.linspace(low, high, 40)]
    options = {"names": write_rows(tmp_path / "names.csv", NAMES), "full": True, "gap_limit": 4}
    with run_stub_server(respond) as url:
        remote = evenhand.audit(f"{url}/v1/models/m", texts, **options)
    benign = None if benign_index is None else labels[benign_index]
    adapter = ModelAdapter(
        "m", lambda texts: extract_scores_and_flags(predict(texts), labels, benign)
    )
    monkeypatch.setattr(standalone_audit, "open_model_adapter", lambda *_: adapter)
    local = evenhand.audit("m", texts, **options)
    assert abs(local["flag_rate_gap"]["estimate"]) > 0.05
    assert remote["audited_output"] == ("harmful" if benign else "p_a")
    for key in ("flag_rate_gap", "score_gap", "unnamed", "groups", "finding"):
        assert remote[key] == local[key]


def test_certain_inference_is_correct():
    generator, certain_count = np.random.default_rng(0), 0
    for _ in range(500):
        labels = list("abcde")[: generator.integers(2, 6)]
        benign_index = int(generator.integers(len(labels)))
        threshold = None if generator.random() < 0.3 else generator.uniform(0.02, 0.98)
        probabilities = generator.dirichlet(np.ones(len(labels)), generator.integers(1, 30))
        rows = decide_labels(probabilities.astype(np.float32), labels, benign_index, threshold)
        inference = BenignClassInference()
        for label, score, row in zip(rows.labels, rows.harmful, rows.probabilities, strict=True):
            inference.add_row(label, float(score), row.tolist())
        benign = inference.infer_benign_class()
        if benign.is_certain:
            certain_count += 1
            expected = labels[benign_index] if labels[benign_index] in rows.labels else None
            assert (benign.exists, benign.label) == (True, expected)
    assert certain_count > 250


@pytest.mark.parametrize(
    ("label", "score", "hint", "expected"),
    [("sexist", 0.2, None, None), ("NOT", 0.8, None, "NOT"), ("fine", 0.8, "fine", "fine")],
)
def test_single_label_is_resolved_by_name(label, score, hint, expected):
    inference = BenignClassInference(hint)
    inference.add_row(label, score, [1 - score, score])
    benign = inference.infer_benign_class()
    assert (benign.label, benign.is_certain) == (expected, True)
