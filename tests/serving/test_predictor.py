"""The predictor's inputs, steps, pickling and forking, on stored models."""

import pickle
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import evenhand
from evenhand.serving import predictor as predictor_module

from helpers import ROOT

TEXTS = ["river river we saw", "garden day", "stone"]
COLUMNS = {"id": [1, 2, 3], "text": TEXTS}


def unpack_run(release, directory):
    shutil.unpack_archive(ROOT / f"tests/stored/run-{release}.zip", directory)
    return directory


@pytest.mark.parametrize(
    "texts",
    [
        COLUMNS,
        pd.DataFrame(COLUMNS),
        pd.Series(TEXTS, index=["text", "columns", "column_names"]),
        np.array(TEXTS),
        pa.table(COLUMNS),
        pa.record_batch(COLUMNS),
        pa.array(TEXTS),
        dict(enumerate(TEXTS)).values(),
    ],
    ids=lambda texts: type(texts).__name__,
)
def test_predict_scores_the_text_column(stored_predictor, texts):
    np.testing.assert_array_equal(
        stored_predictor.predict(texts).harmful, stored_predictor.predict(TEXTS).harmful
    )


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"post": TEXTS}, "named 'text'.*post"),
        (pd.DataFrame({"post": TEXTS}), "named 'text'.*post"),
        (pd.DataFrame([["a", "b"]], columns=["text", "text"]), "exactly one"),
        (pa.table({"post": TEXTS}), "named 'text'.*post"),
        ({"text": {"row": "a"}}, "is a dict"),
        (COLUMNS.keys(), "no row order"),
        (set(TEXTS), "no row order"),
        (np.array([TEXTS]), "2 dimensions"),
        (b"river", "decode"),
        (b"", "decode"),
        (None, "NoneType"),
    ],
)
def test_predict_refuses_ambiguous_input(stored_predictor, texts, message):
    with pytest.raises(evenhand.InputError, match=message):
        stored_predictor.predict(texts)


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.3.1", "0.4.1"])
def test_steps_split_one_long_text_and_match_predict(tmp_path, monkeypatch, release):
    monkeypatch.setattr(predictor_module, "STEP_TOKENS", 1024)
    monkeypatch.setattr(predictor_module, "MAX_UNSPLIT_TOKENS", 1024)
    model = evenhand.load(unpack_run(release, tmp_path))
    texts = ["garden day " * 500 + "river day " * 25 + "garden " * 300, "", *TEXTS]
    for fast_runtime in (True, False):
        model.metadata = replace(model.metadata, fast_runtime=fast_runtime)
        steps, step_count, actual = model.predict_in_steps(texts), 0, None
        while actual is None:
            step_count += 1
            try:
                next(steps)
            except StopIteration as stop:
                actual = stop.value
        expected = model.predict(texts)
        assert step_count >= 5
        assert actual.labels == expected.labels
        tolerance = 0.04 if fast_runtime and model._scorer.uses_bfloat16 else 1e-5
        np.testing.assert_allclose(actual.probabilities, expected.probabilities, atol=tolerance)


def test_predictor_pickles_by_absolute_path(stored_run, tmp_path, monkeypatch):
    monkeypatch.chdir(stored_run)
    model = evenhand.load(".")
    expected = model.predict(TEXTS)
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(model)
    assert len(pickled) < 1000
    np.testing.assert_array_equal(pickle.loads(pickled).predict(TEXTS).harmful, expected.harmful)


def test_missing_model_raises_on_first_use_and_not_on_unpickling(stored_predictor, tmp_path):
    copy = pickle.loads(pickle.dumps(stored_predictor))
    copy.directory = tmp_path / "deleted"
    restored = pickle.loads(pickle.dumps(copy))
    with pytest.raises(evenhand.InputError, match="doesn't exist"):
        restored.predict("a")


def test_threads_load_unpickled_model_once(stored_predictor, monkeypatch):
    graph, load_count, second_load = stored_predictor._graph, 0, threading.Event()

    def load_graph(directory):
        nonlocal load_count
        load_count += 1
        if load_count > 1:
            second_load.set()
        second_load.wait(0.5)
        return graph

    monkeypatch.setattr(predictor_module, "load_graph", load_graph)
    copy = pickle.loads(pickle.dumps(stored_predictor))
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(copy.predict_reference, TEXTS))
    assert load_count == 1


FORK_SCRIPT = """
import os, pickle, signal, sys
import evenhand
from evenhand.models.backend import tf

def run_in_child(function):
    if (pid := os.fork()) == 0:
        signal.alarm(90)
        try:
            print(len(function()))
        except evenhand.EvenhandError as error:
            print("refused" if "'spawn'" in str(error) else error)
        sys.exit()
    assert os.waitpid(pid, 0)[1] == 0

def load_and_predict():
    return evenhand.load(sys.argv[1]).predict("a")

run_in_child(load_and_predict)
if sys.platform == "linux":
    tf.constant(1)
    run_in_child(load_and_predict)
model = evenhand.load(sys.argv[1])
run_in_child(lambda: model.predict("a"))
model.predict("a")
run_in_child(lambda: model.predict_reference("a"))
run_in_child(lambda: pickle.loads(pickle.dumps(model)).predict("a"))
run_in_child(load_and_predict)
"""


@pytest.mark.slow
def test_forked_child_answers_or_raises_and_exits(stored_run):
    command = [sys.executable, "-u", "-c", FORK_SCRIPT, stored_run]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines() == ["1", *["refused"] * (4 + (sys.platform == "linux"))]
