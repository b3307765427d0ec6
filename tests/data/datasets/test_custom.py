import json
from dataclasses import replace

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evenhand.data.datasets import custom
from evenhand.data.datasets.custom import CustomDatasetConfig, read_custom_dataset
from evenhand.data.tables.source import ReadOptions
from evenhand.utils.errors import InputError

from helpers import make_toy_examples, read_json, read_rows, run_cli, write_rows

CONFIG = CustomDatasetConfig("text", "label", "0", None, None, 0, ReadOptions())
EXAMPLES = [*make_toy_examples(197), ("NA", 0), ("007", 1), ('caf\u00e9 "so"; a,\nb', 0)]


def read_splits(path, config=CONFIG, test_path=None):
    dataset = read_custom_dataset(config, path, test_path)
    get_class_index = dataset.labels.index
    return {
        name: [(example.text, get_class_index(example.label)) for example in examples]
        for name, examples in dataset.splits.items()
    }


@pytest.fixture
def clean_file(tmp_path):
    return write_rows(tmp_path / "clean.csv", [["text", "label"], *EXAMPLES])


@pytest.mark.parametrize(
    ("spellings", "benign"),
    [
        ((["FALSE", "False "], ["TRUE", "true"]), "false"),
        ((["FALSE"], ["TRUE"]), "0"),
        ((["0.0", "0", "0,0"], ["1.0", " 1"]), "0"),
        ((["Not  Sexist", "not sexist"], ["SEXIST ", "sexist"]), "not sexist"),
        ((["0.0", "0.33"], ["0.5", "1.0"]), "0"),
    ],
)
def test_messy_export_gives_same_splits_as_clean_file(clean_file, tmp_path, spellings, benign):
    rows = [[n, t, spellings[k][n // 2 % len(spellings[k])]] for n, (t, k) in enumerate(EXAMPLES)]
    messy = [["Queue, May"], [], ["", " TEXT", "Label "], *rows[:9], ["", "", ""], *rows[9:]]
    path = write_rows(tmp_path / "messy.csv", messy, ";", "cp1252")
    assert read_splits(path, replace(CONFIG, benign=benign)) == read_splits(clean_file)


def test_every_format_gives_same_splits(clean_file, tmp_path):
    records = [{"text": text, "label": bool(label)} for text, label in EXAMPLES]
    (tmp_path / "q.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "q.parquet")
    workbook = openpyxl.Workbook()
    for row in [("text", "label"), *EXAMPLES]:
        workbook.active.append(row)
    workbook.save(tmp_path / "q.xlsx")
    for suffix in ("jsonl", "parquet", "xlsx"):
        assert read_splits(tmp_path / f"q.{suffix}") == read_splits(clean_file)


def test_run_logs_skipped_lines_and_preserves_ids(tmp_path, capsys):
    rows = [[f"{n:05}", text, "ok" if label else "bad"] for n, (text, label) in enumerate(EXAMPLES)]
    rows[:0] = [["x", " ", "ok"], ["y", "no label", ""], ["z", "too rare to split", "rare"]]
    data = write_rows(tmp_path / "May Queue.csv", [["id", "body", "verdict"], *rows])
    arguments = ["--task", "custom", "--data", data, "--text-column", "body", "--model", "svm"]
    arguments += ["--label-column", "verdict", "--benign", "OK", "--out", tmp_path / "run"]
    assert run_cli(*arguments, "--no-audit") == 0
    assert "Left out 2 rows" in (stdout := capsys.readouterr().out)
    assert "lines 2, 3" in stdout
    metrics = read_json(tmp_path / "run/metrics.json")
    assert (metrics["name"], metrics["labels"]) == ("may-queue", ["ok", "bad", "rare"])
    assert metrics["test"]["macro_f1"] > 0.9
    assert {len(row["id"]) for row in read_rows(tmp_path / "run/predictions.csv")} == {5}


def test_split_column_and_test_file_determine_splits(clean_file, tmp_path):
    split_names = ["Train", "train", "dev", "test"]
    rows = [[text, label, split_names[n // 2 % 4]] for n, (text, label) in enumerate(EXAMPLES)]
    path = write_rows(tmp_path / "q.csv", [["text", "label", "part"], *rows])
    splits = read_splits(path, replace(CONFIG, split_column="part"))
    assert splits["validation"] == [(text, label) for text, label, name in rows if name == "dev"]
    test_path = write_rows(tmp_path / "test.csv", [["label", "text"], [1, "held out"]])
    splits = read_splits(clean_file, test_path=test_path)
    assert (splits["test"], len(splits["train"]) + len(splits["validation"])) == (
        [("held out", 1)],
        200,
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"label_column": "class"}, r"no column 'class' \(it has \['text', 'label'\]"),
        ({"benign": "fine"}, r"are \['0', '1'\], and none is 'fine'"),
        ({"benign": None}, r"are \['0', '1'\], and no --benign"),
        ({"text_column": "label", "label_column": "text"}, "199 different values"),
        ({"split_column": "label"}, "line 2: the split '0' isn't one of train"),
    ],
)
def test_invalid_option_error_lists_actual_values(clean_file, changes, message):
    with pytest.raises(InputError, match=message):
        read_splits(clean_file, replace(CONFIG, **changes))


def test_row_limit_is_enforced(clean_file, monkeypatch):
    monkeypatch.setattr(custom, "MAX_ROWS", 100)
    with pytest.raises(InputError, match="over the limit for training"):
        read_splits(clean_file)
