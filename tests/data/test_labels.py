import json
from pathlib import Path

import pytest

from evenhand.data.datasets.custom import CustomDatasetConfig, read_custom_dataset
from evenhand.data.labels import LabelEncoder, is_missing_label
from evenhand.data.tables.source import ReadOptions
from evenhand.utils.errors import InputError

from helpers import ROOT

CASES_DIRECTORY = ROOT / "tests/cases/files"


def read_labelled_file(path, benign):
    return read_custom_dataset(
        CustomDatasetConfig("text", "label", benign, None, None, 0, ReadOptions()), path, None
    )


def encode_labels(cells, benign):
    labels = LabelEncoder(cells, benign, Path("t.csv"))
    return [labels.labels.index(labels.get_label(cell)) for cell in cells]


def test_rows_with_missing_labels_are_skipped_and_recorded():
    dataset = read_labelled_file(CASES_DIRECTORY / "missing_value_labels.csv", "0")
    assert dataset.labels == ("0", "1")
    assert dataset.skipped_lines["data"] == list(range(4, 62, 3))


@pytest.mark.parametrize("cell", ["NA", " n/a ", "NULL", "NaN", "#N/A", "<NA>", "\\N", "?"])
def test_missing_value_marker_is_a_class_only_if_it_is_benign(cell):
    assert is_missing_label(cell, "ok")
    with pytest.raises(InputError, match="missing-value label"):
        encode_labels(["ok", "bad", cell], "ok")
    assert encode_labels([cell, "bad"], cell) == [0, 1]


def test_none_is_a_class():
    assert encode_labels(["ok", "none"], "ok") == [0, 1]


@pytest.mark.parametrize(
    ("cells", "benign", "expected"),
    [
        (["yes", "Y", "TRUE", "no", "N", "FALSE"], "no", [1, 1, 1, 0, 0, 0]),
        (["t", "1.0", "f", "0"], "false", [1, 1, 0, 0]),
        (["yes", "Y", "no", "N", "maybe"], "no", [1, 1, 0, 0, 2]),
        (["N", "F", "S", "T"], "N", [0, 1, 2, 3]),
        (["0", "\uff10", "0E+00", "1", "1.0e+00"], "0", [0, 0, 0, 1, 1]),
        (["N", "F"], "N", [0, 1]),
    ],
)
def test_boolean_aliases_are_merged_and_letter_codes_are_not(cells, benign, expected):
    assert encode_labels(cells, benign) == expected


def test_list_labels_are_compared_as_sets(tmp_path):
    labels = [["insult", "threat"], ["threat", "insult"], "['Threat' 'insult']", "threat;insult"]
    labels += [["ok"], "ok"]
    records = ({"text": f"post {n}", "label": label} for n, label in enumerate(labels * 10))
    (path := tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert len(read_labelled_file(path, "ok").labels) == 2


def test_one_hot_labels_keep_their_order():
    assert encode_labels(["[1, 0]", "[0, 1]"], "[1, 0]") == [0, 1]
