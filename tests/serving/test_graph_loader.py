"""Errors for models that have side effects, are damaged, or cannot be loaded."""

import errno
import os
import shutil
from pathlib import Path

import pytest

import evenhand
from evenhand.models.backend import tf
from evenhand.serving.metadata import find_saved_model
from evenhand.serving.predictor import Predictor
from evenhand.utils.errors import InputError


@pytest.mark.parametrize("op", ["WriteFile", "SaveV2", "ReadFile"])
def test_model_with_file_ops_is_rejected(stored_run, tmp_path, op):
    target = str(tmp_path / "touched")
    effects = {
        "WriteFile": lambda: tf.io.write_file(target, "x"),
        "SaveV2": lambda: tf.raw_ops.SaveV2(
            prefix=target, tensor_names=["x"], shape_and_slices=[""], tensors=[1.0]
        ),
        "ReadFile": lambda: tf.io.read_file(target),
    }

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def serve(text):
        effects[op]()
        return {"label": text}

    tf.saved_model.save(tf.Module(), str(tmp_path / "model"), {"serving_default": serve})
    find_saved_model(stored_run)[1].write(tmp_path / "model")
    with pytest.raises(InputError, match=f"act outside it .{op}"):
        Predictor(tmp_path / "model")


@pytest.mark.parametrize(
    "name",
    ["saved_model.pb", "variables/variables.data-00000-of-00001", "assets.extra/evenhand.json"],
)
def test_damaged_model_is_rejected(stored_run, tmp_path, name):
    directory = shutil.copytree(stored_run / "saved_model", tmp_path / "model")
    (directory / name).write_bytes(b"broken")
    with pytest.raises(InputError, match=r"damaged|no readable"):
        Predictor(directory)


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        OSError(errno.ENOMEM, os.strerror(errno.ENOMEM)),
        tf.errors.ResourceExhaustedError(None, None, "allocation failed"),
        RuntimeError("std::bad_alloc"),
    ],
    ids=lambda error: type(error).__name__,
)
@pytest.mark.parametrize("is_wrapped", [False, True])
def test_out_of_memory_is_not_reported_as_damage(stored_run, monkeypatch, error, is_wrapped):
    def fail_to_load(path):
        try:
            raise error
        except Exception:
            if is_wrapped:
                raise ValueError("restore failed") from None
            raise

    monkeypatch.setattr(tf.saved_model, "load", fail_to_load)
    with pytest.raises(evenhand.EvenhandError, match="not enough memory"):
        evenhand.load(stored_run)


@pytest.mark.parametrize("name", ["saved_model.pb", "variables.index", "evenhand.json"])
def test_permission_error_is_not_reported_as_damage(stored_run, monkeypatch, name):
    """File modes do not restrict root, so the error is injected."""
    open_path = Path.open

    def deny_access(path, *arguments, **options):
        if path.name == name:
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return open_path(path, *arguments, **options)

    def fail_to_load(path):
        raise tf.errors.NotFoundError(None, None, "no matching files")

    monkeypatch.setattr(Path, "open", deny_access)
    monkeypatch.setattr(tf.saved_model, "load", fail_to_load)
    with pytest.raises(evenhand.InputError, match=f"{name} .Permission denied.; grant"):
        evenhand.load(stored_run)
