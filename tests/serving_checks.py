"""Checks that TF Serving can run an export, without the TF Serving binary."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from tensorflow.core.protobuf import saved_model_pb2

from evenhand.serving.predictor import Predictor

TESTS_DIRECTORY = Path(__file__).parent
TEXTS = ["river river we saw", "", "\u4e2d \U0001f600\x00", "the day " * 200 + "stone stone"]


def assert_servable(directory):
    saved_model = saved_model_pb2.SavedModel.FromString((directory / "saved_model.pb").read_bytes())
    graph = saved_model.meta_graphs[0].graph_def
    functions = graph.library.function
    nodes = [*graph.node, *(node for function in functions for node in function.node_def)]
    lines = (TESTS_DIRECTORY / "serving_ops.txt").read_text().splitlines()
    allowed_ops = {op for line in lines if not line.startswith("#") for op in line.split()}
    unknown_ops = {node.op for node in nodes} - allowed_ops
    assert not unknown_ops, unknown_ops
    assert not any(function.attr["_XlaMustCompile"].b for function in functions)

    process = subprocess.run(
        [sys.executable, "-I", TESTS_DIRECTORY / "serving_session.py", directory],
        input=json.dumps(TEXTS),
        capture_output=True,
        text=True,
        check=False,
    )
    assert process.returncode == 0, process.stderr
    predictor = Predictor(directory)
    (actual,), expected = json.loads(process.stdout), predictor.predict(TEXTS)
    assert actual.keys() == {"label", "probabilities", "harmful"}
    assert actual["label"] == expected.labels
    # The tolerance allows for the fast runtime's bfloat16.
    np.testing.assert_allclose(actual["probabilities"], expected.probabilities, atol=0.04)
    probabilities = np.array(actual["probabilities"])
    is_multi_label = predictor.metadata.thresholds is not None
    harmful = probabilities.max(1) if is_multi_label else 1 - probabilities[:, 0]
    np.testing.assert_allclose(actual["harmful"], harmful, 0, 1e-6)
