import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from evenhand.components.base import Artifact, CachePolicy, Component, Pipeline
from evenhand.orchestration import cache_key
from evenhand.orchestration.local_runner import run_locally
from evenhand.orchestration.run_directory import open_run_directory
from evenhand.utils.errors import InputError
from evenhand.utils.typed_files import TypedPath

from helpers import read_json


@dataclass(frozen=True)
class CopyConfig:
    source: Path


@dataclass(frozen=True)
class RepeatConfig:
    repeat_count: int


class CopiedText(Artifact):
    text = TypedPath("copy.txt")


class RepeatedText(Artifact):
    text = TypedPath("metrics.json", is_published=True)


class ToyPipeline:
    """A two-step pipeline that records which steps ran."""

    def __init__(self, directory):
        self.source, self.run_path = directory / "source.txt", directory / "run"
        self.source.write_text("a")
        self.result = self.run_path / "metrics.json"
        self.interrupted_step = None

    def run(self, repeat_count=2, overwrite=False):
        self.executed = []

        def copy_text(config: CopyConfig, output: CopiedText):
            shutil.copy(config.source, output.text.path)
            self.record("copy")

        def repeat_text(config: RepeatConfig, copied: CopiedText, output: RepeatedText):
            name = "resume" if output.text.path.exists() else "repeat"
            output.text.path.write_text(copied.text.path.read_text() * config.repeat_count)
            self.record(name)

        copy_text.__module__, repeat_text.__module__ = "steps.copy", "steps.repeat"
        pipeline = Pipeline({"source": self.source, "repeat_count": repeat_count})
        copied = pipeline.add_step(
            Component(
                copy_text,
                CachePolicy.PROTECT_CONFIG,
                find_sources=lambda config: [config.source],
                location_fields=("source",),
            )
        )
        pipeline.add_step(Component(repeat_text, CachePolicy.PROTECT_AND_RESUME), copied)
        with open_run_directory(self.run_path, ["metrics.json"], overwrite) as run_directory:
            run_directory.publish(run_locally(pipeline.steps, run_directory))
        return self.executed

    def record(self, name):
        self.executed.append(name)
        if name == self.interrupted_step:
            raise KeyboardInterrupt


@pytest.fixture
def pipeline(tmp_path):
    pipeline = ToyPipeline(tmp_path)
    assert pipeline.run() == ["copy", "repeat"]
    return pipeline


def test_unchanged_run_skips_every_step(pipeline):
    pipeline.source = pipeline.source.rename(pipeline.source.with_name("moved.txt"))
    assert pipeline.run() == []
    assert pipeline.result.read_text() == "aa"
    manifest = read_json(next(pipeline.run_path.glob("steps/repeat-*/manifest.json")))
    assert manifest["config"] == {"repeat_count": 2}
    assert {"format_version", "inputs", "packages", "seconds"} <= manifest.keys()


def test_finished_run_is_replaced_only_with_overwrite(pipeline):
    with pytest.raises(InputError, match=r"other settings.*--overwrite"):
        pipeline.run(repeat_count=3)
    assert pipeline.run(repeat_count=3, overwrite=True) == ["repeat"]
    pipeline.source.write_text("b")
    with pytest.raises(InputError, match="other data"):
        pipeline.run(repeat_count=3)
    assert pipeline.result.read_text() == "aaa"
    assert pipeline.run(repeat_count=3, overwrite=True) == ["copy", "repeat"]
    assert pipeline.result.read_text() == "bbb"
    assert len(list((pipeline.run_path / "steps").iterdir())) == 2


def test_code_change_needs_overwrite_only_for_resumable_steps(pipeline, monkeypatch):
    monkeypatch.setattr(cache_key, "hash_component_code", lambda component: ("edited", []))
    with pytest.raises(InputError, match="another version of the code"):
        pipeline.run()
    assert pipeline.executed == ["copy"]


def test_new_release_with_the_same_code_reuses_the_cache(pipeline, monkeypatch):
    monkeypatch.setattr(cache_key, "_get_version", lambda name: "99.0")
    assert pipeline.run() == []


def test_interrupted_overwrite_keeps_the_old_result_and_resumes(pipeline):
    pipeline.interrupted_step = "repeat"
    with pytest.raises(KeyboardInterrupt):
        pipeline.run(repeat_count=3, overwrite=True)
    assert pipeline.result.read_text() == "aa"
    assert pipeline.run(repeat_count=3, overwrite=True) == ["resume"]
    assert pipeline.result.read_text() == "aaa"


def test_interrupted_step_leaves_no_partial_output(pipeline):
    pipeline.source.write_text("b")
    pipeline.interrupted_step = "copy"
    with pytest.raises(KeyboardInterrupt):
        pipeline.run(overwrite=True)
    assert not list(pipeline.run_path.glob("steps/*.partial"))


def test_damaged_artifact_is_rebuilt(pipeline):
    next(pipeline.run_path.glob("steps/copy-*/copy.txt")).write_text("damaged")
    pipeline.result.unlink()
    assert pipeline.run() == ["copy"]
    assert pipeline.result.read_text() == "aa"


def test_run_directory_is_locked(pipeline):
    with (
        open_run_directory(pipeline.run_path, [], overwrite=False),
        pytest.raises(InputError, match="Another run"),
    ):
        pipeline.run()


def test_foreign_files_are_not_replaced(pipeline):
    (pipeline.run_path / "run.json").unlink()
    with pytest.raises(InputError, match="no run made"):
        pipeline.run()
