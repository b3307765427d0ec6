"""OLID as its authors publish it, and its level A as TweetEval does."""

import csv
from collections.abc import Mapping
from pathlib import Path

from evenhand.data.datasets.spec import DatasetSpec, FileLayout, Task
from evenhand.data.downloads import GITHUB_RAW_URL, Remote
from evenhand.data.labels import match_label
from evenhand.data.schema import Example, Splits
from evenhand.data.tables.reader import Table
from evenhand.utils.errors import InputError

NAME = "olid"
TWEETEVAL_REMOTE = Remote(
    "tweeteval_offensive",
    f"{GITHUB_RAW_URL}/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66"
    "/datasets/offensive",
    {
        "train_text.txt": "78a7a32e38b10af7d8970b008bf17f661c8d0a90dad145fa0fa6a944669650db",
        "train_labels.txt": "c0b7d6ebdaa4ebcf6fc557ef1e775d92eda160218a0e3b1dd48eb8234dc892a6",
        "val_text.txt": "816f36d180c35f15a5104838cb73856a0bef42043482fe738f3481b06242a55c",
        "val_labels.txt": "ed2deb776bd1c52fb8221fadd3360e32d9dfe46842d78053528126e46363a258",
        "test_text.txt": "25b08c3333c26190f1023961c4508ec9aab24d4722b1a3ea7a6040724c120547",
        "test_labels.txt": "41d05a7aa0b01f5dafab21b95adb4f979cb4226c046ff315702774d10dac1605",
    },
)
TWEETEVAL_LAYOUT = FileLayout(
    TWEETEVAL_REMOTE.directory_name,
    {Path(name).stem: (name,) for name in TWEETEVAL_REMOTE.sha256},
    TWEETEVAL_REMOTE,
)
# The bias paper holds out 860 of the 13,240 training rows without saying which; here, the last.
VALIDATION_FRACTION = 860 / 13_240
NO_LABEL = "NULL"
TWEETEVAL_LABELS = {"0": "NOT", "1": "OFF"}
ERROR_HINT = "use the files as OLID's authors publish them"


def _read_splits(task: Task, files: Mapping[str, Path]) -> Splits:
    if "train_text" in files:
        train, validation, test = (
            _read_tweeteval_split(files, split_name) for split_name in ("train", "val", "test")
        )
        training = train + validation
    else:
        training, test = _read_training_file(task, files["training"]), _read_test_files(task, files)
    train_count = len(training) - round(len(training) * VALIDATION_FRACTION)
    # The boundary is the same at every level, so no level validates on another's training rows.
    return {
        "train": [example for example in training[:train_count] if example.label != NO_LABEL],
        "validation": [example for example in training[train_count:] if example.label != NO_LABEL],
        "test": test,
    }


def _read_training_file(task: Task, path: Path) -> list[Example]:
    columns = ("id", "tweet", task.label_column)
    examples = []
    for row in Table(path, columns, ERROR_HINT).iterate_rows(*columns):
        example_id, text, label = row.cells
        label = match_label(label, (*task.labels, NO_LABEL), path, row.line_number)
        examples.append(Example(example_id, text, label, "twitter"))
    return examples


def _read_test_files(task: Task, files: Mapping[str, Path]) -> list[Example]:
    labels = {
        cells[0].strip(): match_label(cells[-1], task.labels, files["labels"], line_number)
        for line_number, cells in enumerate(csv.reader(_read_lines(files["labels"])), 1)
        if "".join(cells).strip()
    }
    examples = []
    for row in Table(files["test"], ("id", "tweet"), ERROR_HINT).iterate_rows("id", "tweet"):
        example_id, text = row.cells
        if example_id not in labels:
            raise InputError(
                f"{files['labels']} has no label for tweet {example_id}; {ERROR_HINT}."
            )
        examples.append(Example(example_id, text, labels[example_id], "twitter"))
    return examples


def _read_tweeteval_split(files: Mapping[str, Path], split_name: str) -> list[Example]:
    text_path, label_path = files[f"{split_name}_text"], files[f"{split_name}_labels"]
    texts, codes = _read_lines(text_path), _read_lines(label_path)
    if len(texts) != len(codes):
        raise InputError(
            f"{text_path} has {len(texts):,} lines and {label_path} has {len(codes):,}; "
            "use the files as TweetEval publishes them."
        )
    return [
        Example(
            f"{split_name}-{line_number}",
            text.strip(),
            TWEETEVAL_LABELS[match_label(code, list(TWEETEVAL_LABELS), label_path, line_number)],
            "twitter",
        )
        for line_number, (text, code) in enumerate(zip(texts, codes, strict=True), 1)
    ]


def _read_lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").rstrip("\n").split("\n")
    except UnicodeError as error:
        raise InputError(f"{path} isn't UTF-8 text; save it as UTF-8.") from error


def _build_layout(level: str) -> FileLayout:
    file_names = {
        "training": ("olid-training-v1.0.tsv",),
        "test": (f"testset-level{level}.tsv",),
        "labels": (f"labels-level{level}.csv",),
    }
    return FileLayout(NAME, file_names)


SPEC = DatasetSpec(
    name=NAME,
    title="OLID",
    citation="OLID, labelled for Zampieri et al. (2019)",
    license="No licence is stated; its authors ask to be cited.",
    read_splits=_read_splits,
    tasks={
        "olid": Task(
            NAME,
            (_build_layout("a"), TWEETEVAL_LAYOUT),
            "subtask_a",
            ("NOT", "OFF"),
            benign="NOT",
            synthetic_labels={"hostility": ("OFF", ""), "negation": ("NOT", "")},
        ),
        "olid-b": Task(NAME, (_build_layout("b"),), "subtask_b", ("TIN", "UNT"), benign=None),
        "olid-c": Task(
            NAME, (_build_layout("c"),), "subtask_c", ("GRP", "IND", "OTH"), benign=None
        ),
    },
)
