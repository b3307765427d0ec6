import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evenhand.cli.commands import parse_arguments
from evenhand.config.options import RunOptions
from evenhand.config.toml_file import load_options
from evenhand.data.datasets.custom import CustomDatasetConfig, read_custom_dataset
from evenhand.data.schema import Example
from evenhand.data.splitting import HASH_RANGES, split_examples
from evenhand.data.tables.source import ReadOptions
from evenhand.utils.errors import InputError

from helpers import write_rows

LISTS = [["threat", "insult"], ["Insult", "threat"], [], ["insult"]]


def read_dataset(path, label_column="label", benign=None):
    config = CustomDatasetConfig("text", label_column, benign, None, None, 0, ReadOptions())
    return read_custom_dataset(config, path, None)


def list_examples(dataset):
    return sorted((each for split in dataset.splits.values() for each in split), key=lambda e: e.id)


def write_labels(directory, header, rows):
    numbered_rows = ([f"post {index}", *row] for index, row in enumerate(rows))
    return write_rows(directory / "t.csv", [["text", *header], *numbered_rows])


def test_columns_give_soft_and_unknown_targets(tmp_path):
    rows = [["TRUE", "0,25"], ["no", ""], ["NA", "0.5"], ["", "None"], ["1.0", "y"]]
    dataset = read_dataset(write_labels(tmp_path, "ab", rows), ("a", "b"))
    assert (dataset.labels, dataset.benign, dataset.is_multi_label) == (("a", "b"), "none", True)
    assert [(each.label, each.targets) for each in list_examples(dataset)] == [
        ("a", {"a": 1, "b": 0.25}),
        ("none", {"a": 0}),
        ("b", {"b": 0.5}),
        ("a|b", {"a": 1, "b": 1}),
    ]
    assert dataset.skipped_lines["data"] == [5]


@pytest.mark.parametrize("form", ["parquet", "json", "python", "numpy", "joined"])
def test_every_form_of_list_gives_the_same_labels(tmp_path, form):
    if form == "parquet":
        path = tmp_path / "t.parquet"
        pq.write_table(pa.table({"text": list("wxyz"), "label": LISTS}), path)
    else:
        format_list = {
            "json": json.dumps,
            "python": str,
            "numpy": lambda items: str(items).replace(",", ""),
            "joined": lambda items: "|".join(items) or "none",
        }[form]
        path = write_labels(tmp_path, ["label"], [[format_list(items)] for items in LISTS])
    dataset = read_dataset(path)
    assert dataset.labels == ("insult", "threat")
    examples = list_examples(dataset)
    assert [each.label for each in examples] == ["insult|threat"] * 2 + ["none", "insult"]
    assert examples[3].targets == {"insult": 1, "threat": 0}


@pytest.mark.parametrize(
    ("cells", "benign", "labels", "is_multi_label"),
    [
        (["a|b", "none", "a"], "none", ("none", "a", "a|b"), False),
        (['["a"]', '["ok"]'], "ok", ('["ok"]', '["a"]'), False),
        (["[1, 0]", "[0, 1]"], "[1, 0]", ("[1, 0]", "[0, 1]"), False),
        (['["a", "b"]', '["ok"]'], "ok", ("a", "b"), True),
        (["[3, 7]", "[]"], None, ("3", "7"), True),
        (['["a"]', "[]"], None, ("a",), True),
    ],
)
def test_lists_are_told_from_classes(tmp_path, cells, benign, labels, is_multi_label):
    path = write_labels(tmp_path, ["label"], [[cell] for cell in cells])
    dataset = read_dataset(path, benign=benign)
    assert (dataset.labels, dataset.is_multi_label) == (labels, is_multi_label)


@pytest.mark.parametrize(
    ("columns", "rows", "benign", "message"),
    [
        (("a", "b"), [[1, -1]], None, "line 2: 'b' is '-1'"),
        (("a", "b"), [["sexist", 0]], None, "line 2: 'a' is 'sexist'"),
        (("a", "b"), [[1, 0]], "ok", "--benign 'ok' has no effect"),
        (("a", "A"), [[1, 0]], None, "'a' twice"),
        (("a", "None"), [[1, 0]], None, "'None', but predictions"),
        (("a",), [['["x|y", "z"]']], None, r"'x\|y', but predictions"),
        (("a",), [["[]"]], None, "is empty"),
        (("a",), [['["x"]'], ['["ok"]']], None, "no --benign was given"),
        (("a",), [["[0, 1]"], ["[1, 1]"]], None, "holds vectors"),
        (("a",), [["[]"], ['["x", ']], None, "isn't a valid list"),
        (("a",), [[json.dumps([f"n{n}" for n in range(51)])]], None, "51 labels"),
    ],
)
def test_unusable_labels_are_rejected(tmp_path, columns, rows, benign, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write_labels(tmp_path, columns, rows), columns, benign)


def test_rare_label_reaches_every_split_although_its_combinations_are_unique():
    labels = ["a", "b", "none"] * 30 + ["rare", "a|rare", "b|rare"]
    examples = [Example("", f"post {n}", label, targets={}) for n, label in enumerate(labels)]
    for split in split_examples(examples, [""] * len(labels), HASH_RANGES, 0).values():
        assert sum("rare" in example.label for example in split) == 1


def test_label_column_is_repeatable_in_every_interface(tmp_path):
    (config := tmp_path / "c.toml").write_text('task = "custom"\nlabel-column = ["a", "b"]')
    assert load_options(RunOptions, {"config": config}).label_column == ("a", "b")
    arguments = ["--config", str(config), "--label-column", "c"]
    assert parse_arguments(arguments)[1].label_column == "c"
    assert parse_arguments([*arguments, "--label-column=d"])[1].label_column == ("c", "d")
