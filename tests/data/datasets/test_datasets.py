import shutil
from collections import Counter
from itertools import combinations

import pytest

from evenhand.components.artifacts import Dataset, DatasetStatistics
from evenhand.components.ingest import IngestConfig, ingest_dataset
from evenhand.components.validate import validate_dataset
from evenhand.data.behavioural_cases import load_synthetic_examples
from evenhand.data.datasets.discovery import find_dataset_files
from evenhand.data.datasets.registry import DATASETS, TASKS, read_dataset
from evenhand.data.datasets.related import (
    balance_examples,
    find_related_files,
    read_related_examples,
)
from evenhand.data.datasets.spec import DatasetSpec, FileLayout, Task
from evenhand.data.schema import NO_LABELS, SPLIT_NAMES, DatasetInfo, Example
from evenhand.utils.errors import InputError

from helpers import EXIST_COLUMNS, read_json, write_rows


def read_splits(task, data, output_directory):
    dataset = Dataset(output_directory)
    ingest_dataset.function(IngestConfig(task, data, None, None), dataset)
    return dataset.read_splits()


def run_validation(directory):
    validate_dataset.function(Dataset(directory), DatasetStatistics(directory))


def write_exist_files(directory, training, test):
    for name, rows in (("training", training), ("test_labeled", test)):
        full_rows = [
            ["x", f"{name[1]}{number}", "twitter", language, text, label, label]
            for number, (language, text, label) in enumerate(rows)
        ]
        write_rows(directory / f"EXIST2021_{name}.tsv", [EXIST_COLUMNS, *full_rows], "\t")
    return directory


@pytest.mark.parametrize(
    ("task", "directory", "sizes"),
    [
        ("exist1", "exist2021", [2748, 688, 2208]),
        ("exist2", "exist2021", [2748, 688, 2208]),
        ("olid", "olid", [12380, 860, 860]),
        ("olid", "tweeteval_offensive", [12380, 860, 860]),
        ("olid-b", "olid", [4400, 240]),
        ("olid-c", "olid", [3876, 213]),
        ("edos-a", "edos", [14000, 2000, 4000]),
        ("edos-b", "edos/edos_labelled_aggregated.csv", [3398, 486, 970]),
    ],
)
def test_published_files_give_published_counts(real_data, tmp_path, task, directory, sizes):
    train, validation, test = map(len, read_splits(task, real_data / directory, tmp_path).values())
    assert sizes in ([train, validation, test], [train + validation, test])


def test_exist_is_filtered_to_english_and_then_split_in_order(tmp_path):
    english = [("en", f'post "{number}"', " Sexist") for number in range(5)]
    spanish = [("es", "hola", "sexist")] * 5
    splits = read_splits(
        "exist1", write_exist_files(tmp_path, english + spanish, english), tmp_path
    )
    assert [example.text for example in splits["train"]] == [text for _, text, _ in english[:4]]
    assert [(example.text, example.label) for example in splits["validation"]] == [
        ('post "4"', "sexist")
    ]


def test_unknown_label_error_names_line_number(tmp_path):
    rows = [("en", "fine", "sexist"), ("en", "odd", "maybe")]
    with pytest.raises(InputError, match="line 3: the label 'maybe' isn't one of non-sexist"):
        read_splits("exist1", write_exist_files(tmp_path, rows, rows), tmp_path)


def test_unlabelled_test_release_is_rejected(exist, tmp_path):
    shutil.copy(exist / "EXIST2021_training.tsv", tmp_path)
    rows = [EXIST_COLUMNS[:5], ["x", "1", "gab", "en", "hello"]]
    write_rows(tmp_path / "EXIST2021_test.tsv", rows, "\t")
    with pytest.raises(InputError, match=r"no column 'task2'.*labelled files"):
        read_splits("exist2", tmp_path, tmp_path)


def test_search_order_is_flag_then_variable_then_raw_directory(exist, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert find_dataset_files("exist2", None).sample
    for root in ("data/raw", "elsewhere"):
        directory = shutil.copytree(exist, tmp_path / root / "exist2021")
        if root == "elsewhere":
            monkeypatch.setenv("EVENHAND_DATA", str(directory.parent))
        assert find_dataset_files("exist2", None).files["test"].parent.resolve() == directory
    assert find_dataset_files("exist2", exist).files["test"].parent == exist


def test_incomplete_directory_does_not_fall_back_to_sample(tmp_path, monkeypatch):
    (tmp_path / "exist2021").mkdir()
    (tmp_path / "exist2021/EXIST2021_training.tsv").touch()
    monkeypatch.setenv("EVENHAND_DATA", str(tmp_path))
    with pytest.raises(InputError, match=r"lacks EXIST2021_test_labeled\.tsv"):
        find_dataset_files("exist2", None)


def test_validation_reports_duplicates_conflicts_and_leaks(tmp_path):
    texts = ["one", "ONE ", "two", "three", "RT @a_b: two http://t.co/x"]
    labels = ["sexist", "non-sexist", "sexist", "sexist", "sexist"]
    training = [("en", text, label) for text, label in zip(texts, labels, strict=True)]
    read_splits(
        "exist1", write_exist_files(tmp_path, training, [("en", "three", "sexist")]), tmp_path
    )
    run_validation(tmp_path)
    report = read_json(tmp_path / "validation.json")
    assert report["class_counts"]["train"] == {"non-sexist": 1, "sexist": 3}
    assert report["repeated_texts"] == {"train": [["r0", "r1"]], "validation": [], "test": []}
    assert report["conflicting_labels"] == [["r0", "r1"]]
    assert report["leaks"] == {
        "train/validation": [["r2", "r4"]],
        "train/test": [["r3", "e0"]],
        "validation/test": [],
    }


def test_validation_rejects_single_class(tmp_path):
    rows = [("en", f"post {number}", "sexist") for number in range(5)]
    read_splits("exist1", write_exist_files(tmp_path, rows, rows), tmp_path)
    with pytest.raises(InputError, match="Every training row is labelled sexist"):
        run_validation(tmp_path)


def test_sample_has_every_class_and_no_ngram_in_two_splits(tmp_path):
    splits = read_splits("exist2", None, tmp_path)
    assert sum(map(len, splits.values())) == 600

    def collect_ngrams(examples):
        words = [example.text.lower().split() for example in examples]
        return {tuple(row[i : i + 5]) for row in words for i in range(len(row) - 4)}

    for examples in splits.values():
        counts = Counter(example.label for example in examples)
        assert len(counts) == 6
        assert min(counts.values()) >= 10
    for first, second in combinations(splits.values(), 2):
        assert not collect_ngrams(first) & collect_ngrams(second)


def test_new_dataset_needs_only_a_registered_spec(tmp_path, monkeypatch):
    def read_lines(task, files):
        lines = files["all"].read_text().splitlines()
        return {
            name: [Example(name, line, task.labels[0]) for line in lines] for name in SPLIT_NAMES
        }

    task = Task("toy", (FileLayout("toy", {"all": ("toy.txt",)}),), "", ("ok", "bad"), "ok")
    spec = DatasetSpec("toy", "Toy", "Citation", "CC0", read_lines, {"toy-a": task}, "Caveat")
    monkeypatch.setitem(DATASETS, "toy", spec)
    monkeypatch.setitem(TASKS, "toy-a", task)
    monkeypatch.setenv("EVENHAND_DATA", str(tmp_path))
    with pytest.raises(InputError, match=r"needs Toy.*toy\.txt in data/raw/toy/"):
        find_dataset_files("toy-a", None)
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy/toy.txt").write_text("hello\n \n")
    assert read_splits("toy-a", None, tmp_path)["test"] == [Example("test", "hello", "ok")]
    expected = DatasetInfo("toy-a", ("ok", "bad"), "ok", "Citation", False, "CC0", "Caveat")
    assert Dataset(tmp_path).info.read() == expected


def test_sample_has_separate_citation_and_inherits_caveat():
    info, _ = read_dataset("exist1", find_dataset_files("exist1", None))
    assert "model-written" in info.citation
    assert "reports of sexism" in info.caveat


def test_task_declarations_are_consistent():
    assert len(TASKS) == sum(len(spec.tasks) for spec in DATASETS.values())
    for name, task in TASKS.items():
        assert name in DATASETS[task.dataset_name].tasks
        assert task.benign in ((NO_LABELS,) if task.is_multi_label else (None, *task.labels))
        assert task.related_task in (None, *TASKS)
        examples = load_synthetic_examples(task.synthetic_labels)
        assert {each.label for each in examples} <= set(task.labels)
        assert len({(each.label, each.category) for each in examples}) == len(
            set(task.synthetic_labels.values())
        )


@pytest.mark.parametrize("name", ["exist1", "exist2", "olid", "edos-a"])
def test_harmless_mentions_have_hostile_counterparts(name):
    examples = load_synthetic_examples(TASKS[name].synthetic_labels)
    assert sum(example.label != TASKS[name].benign for example in examples) > 100


def test_related_examples_come_from_sibling_directory_without_duplicates(tmp_path):
    header = ["rewire_id", "text", "label_sexist", "label_category", "split"]
    rows = [[index, f"text {index}", "not sexist", "none", "train"] for index in range(5)]
    rows += [[5, "rude", "sexist", "3. animosity", "train"], [6, "x", "not sexist", "none", "dev"]]
    (tmp_path / "edos").mkdir()
    write_rows(tmp_path / "edos/edos_labelled_aggregated.csv", [header, *rows])
    related_task = TASKS["exist1"].related_task
    files = find_related_files(related_task, None, tmp_path / "exist2021")
    examples = read_related_examples(related_task, files, [Example("", "TEXT 0!", "sexist")])
    assert [example.id for example in examples] == list("12345")
    balanced = balance_examples(examples, TASKS[related_task].benign, seed=0)
    assert [example.label for example in balanced] == ["sexist", "not sexist"]
