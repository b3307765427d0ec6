import re
import shutil

import pytest

from evenhand.config.options import RunOptions
from evenhand.config.pipeline_config import build_pipeline_config
from evenhand.orchestration.cache_key import hash_component_code
from evenhand.pipeline import build_pipeline
from evenhand.utils.resources import PACKAGE_DIRECTORY

STEPS = build_pipeline(build_pipeline_config(RunOptions(task="exist2"))).steps


@pytest.fixture
def package(tmp_path):
    ignored = shutil.ignore_patterns("raw", "__pycache__")
    return shutil.copytree(PACKAGE_DIRECTORY, tmp_path / "evenhand", ignore=ignored)


def find_changed_steps(package):
    return {
        step.component.name
        for step in STEPS
        if hash_component_code(step.component, package) != hash_component_code(step.component)
    }


def test_comments_docstrings_messages_and_unused_code_change_no_key(package):
    for path in package.rglob("*.py"):
        source = path.read_text().replace('"""', '"""Edited. ', 1)
        source = re.sub(r'((?:Error|log\.info)\(\s*f?")', r"\1Edited. ", source)
        path.write_text(f"# A comment.\n{source}\nUNUSED_CONSTANT = 1\n")
    assert find_changed_steps(package) == set()


@pytest.mark.parametrize(
    ("relative_path", "pattern", "affected", "unaffected"),
    [
        ("models/encoders/custom_gradients.py", r"\b0\.5\b", "train", "ingest"),
        ("models/training/optimizer.py", r"\b0\.999\b", "train", "export"),
        ("models/backend.py", r'(?<=")1(?=")', "train", "ingest"),
        ("data/tables/workbook.py", r"\b500_000_000\b", "ingest", "train"),
        ("data/names/training.tsv", r"\Z", "train", "ingest"),
        ("data/behaviour/tests.tsv", r"\Z", "evaluate", "train"),
        ("data/lexicon/synonyms.tsv", r"\Z", "augment", "train"),
        ("evaluation/report/templates/run.html", r"\Z", "report", "train"),
    ],
)
def test_edit_changes_the_keys_of_the_steps_that_it_can_affect(
    package, relative_path, pattern, affected, unaffected
):
    path = package / relative_path
    path.write_text(re.sub(pattern, "2", path.read_text()))
    assert find_changed_steps(package) & {affected, unaffected} == {affected}


def test_key_has_only_the_libraries_that_the_step_uses():
    libraries = {step.component.name: hash_component_code(step.component)[1] for step in STEPS}
    assert {"keras", "tensorflow", "tensorflow-text"} <= set(libraries["train"])
    assert not {"matplotlib", "openpyxl"} & set(libraries["train"])
    assert "tensorflow" not in libraries["ingest"]


def test_shipped_files_are_located_only_where_the_key_finds_them():
    sources = PACKAGE_DIRECTORY.rglob("*.py", recurse_symlinks=True)
    assert [path.name for path in sources if "__file__" in path.read_text()] == ["resources.py"]
