import pytest

from evenhand.data.assets import read_asset_pairs
from evenhand.data.author_names import (
    NAMES_DIRECTORY,
    load_paper_names,
    load_training_names,
    load_wider_names,
    read_names,
)
from evenhand.data.behavioural_cases import BEHAVIOUR_DIRECTORY
from evenhand.data.tables.reader import Table
from evenhand.orchestration.code_dependencies import find_code_dependencies


@pytest.mark.parametrize(
    ("name", "load_names"),
    [("audit", load_paper_names), ("training", load_training_names), ("wider", load_wider_names)],
)
def test_shipped_names_match_table_reader(name, load_names):
    expected = read_names(NAMES_DIRECTORY / f"{name}.tsv")
    assert list(load_names().items()) == list(expected.items())


@pytest.mark.parametrize("name", ["tests", "training"])
def test_shipped_cases_match_table_reader(name):
    path, columns = BEHAVIOUR_DIRECTORY / f"{name}.tsv", ("kind", "text")
    expected = [tuple(row.cells) for row in Table(path, columns, "").iterate_rows(*columns)]
    assert read_asset_pairs(path, columns) == expected


@pytest.mark.parametrize(
    ("module", "function"),
    [
        ("author_names", "load_paper_names"),
        ("author_names", "load_training_names"),
        ("behavioural_cases", "load_synthetic_examples"),
        ("glove", "find_glove"),
    ],
)
def test_training_inputs_do_not_depend_on_table_readers(module, function):
    dependencies = find_code_dependencies(f"evenhand.data.{module}", function)
    assert "pathlib" in dependencies.libraries
    assert not dependencies.libraries & {"openpyxl", "pyarrow", "chardet"}
