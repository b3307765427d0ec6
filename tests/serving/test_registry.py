"""Adding versions to a model directory."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from evenhand.serving.registry import Lineage, add_version, lock_model_directory, read_lineages

from helpers import ROOT


@pytest.fixture
def saved_model(tmp_path_factory):
    directory = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(ROOT / "tests/stored/run-0.4.1.zip", directory)
    return directory / "saved_model"


def test_concurrent_pushes_get_distinct_versions(saved_model, tmp_path):
    def push(model_hash):
        with lock_model_directory(tmp_path / "name"):
            add_version(tmp_path / "name", saved_model, Lineage(model_hash, ""))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(push, "abcd"))
    pushed = read_lineages(tmp_path / "name")
    assert (list(pushed), {each.model for each in pushed.values()}) == ([4, 3, 2, 1], set("abcd"))


def test_failed_push_leaves_no_version(saved_model, tmp_path, monkeypatch):
    def fail_midway(source, target):
        (target / "variables").mkdir(parents=True)
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(shutil, "copytree", fail_midway)
    with pytest.raises(OSError, match="No space"), lock_model_directory(tmp_path / "name"):
        add_version(tmp_path / "name", saved_model, Lineage("a", ""))
    assert not list(tmp_path.rglob("variables"))
