"""The gate's comparison of a candidate with the live version."""

import shutil
from functools import partial

import pytest

import evenhand
from evenhand.config.toml_file import read_config
from evenhand.data.schema import Example
from evenhand.data.splitting import HASH_RANGES, split_examples
from evenhand.evaluation.regression import CHECK_NAME
from evenhand.evaluation.report import pages
from evenhand.serving.registry import read_lineages

from helpers import ROOT, make_toy_examples, read_json, write_exist, write_rows

# These tests aren't about bias, and wide limits keep the audit short.
WIDE_LIMITS = {"gap_limit": 50, "mention_limit": 99}


@pytest.fixture(autouse=True)
def _skip_report(monkeypatch):
    """Skip the plots of every run, which no test in this module reads."""
    monkeypatch.setattr(pages, "write_run_page", lambda path, **_: path.touch())


@pytest.fixture
def train(tmp_path):
    def run_pipeline(data, directory_name, **options):
        paths = {
            "data": data,
            "out": tmp_path / directory_name,
            "serving_dir": tmp_path / "serving",
        }
        return evenhand.run("custom", benign="0", model="svm", **WIDE_LIMITS, **paths | options)

    return run_pipeline


def write_queue(path, row_count, noise_start=None, seed=0, labels="01"):
    """Write toy examples, with the training labels inverted from row `noise_start` on."""
    examples = [
        Example(str(index), *each)
        for index, each in enumerate(make_toy_examples(row_count, seed=seed))
    ]
    training = set(split_examples(examples, [""] * row_count, HASH_RANGES, 0)["train"])
    rows = [
        [each.text, labels[each.label ^ (each in training and index >= (noise_start or row_count))]]
        for index, each in enumerate(examples)
    ]
    path.parent.mkdir(exist_ok=True)
    return write_rows(path, [["text", "label"], *rows])


def get_regression_check(run):
    return next(check for check in run.verdict.checks if check.name == CHECK_NAME)


def get_training_time(run_directory):
    return read_json(run_directory / "run.json")["steps"]["train"]["finished_at"]


def test_retraining_is_compared_with_the_live_version(train, tmp_path):
    path, model_directory = tmp_path / "queue.csv", tmp_path / "serving/queue"
    train = partial(train, allow_undecided=True)
    first_data = shutil.copy(write_queue(path, 300), tmp_path / "first.csv")
    assert get_regression_check(train(path, "first")).outcome == "skipped"

    check = get_regression_check(train(write_queue(path, 1000, noise_start=300), "worse"))
    assert (check.outcome, "clearly worse" in check.detail) == ("refused", True)
    check = get_regression_check(train(write_queue(path, 600), "second"))
    assert (check.outcome, "neither was trained on" in check.detail) == ("passed", True)
    assert list(read_lineages(model_directory)) == [2, 1]

    rerun = partial(train, first_data, "first", overwrite=True)
    assert "weights are older" in rerun(name="queue", target_recall=0.5).verdict.reason
    assert list(read_lineages(model_directory)) == [2, 1]

    shutil.rmtree(model_directory / "2")
    assert rerun(name="queue", target_recall=0.5).verdict.pushed == str(model_directory / "3")

    weights_time = get_training_time(tmp_path / "first")
    renamed = rerun(name="other", target_recall=0.5, overwrite=False)
    assert get_training_time(renamed.folder) == weights_time
    assert evenhand.load(renamed.verdict.pushed).metadata.name == "other"


def test_unrelated_model_does_not_replace_the_live_version(train, tmp_path):
    train = partial(train, allow_undecided=True)
    train(write_queue(tmp_path / "a/queue.csv", 200), "a")
    relabelled = train(write_queue(tmp_path / "b/queue.csv", 200, labels="02"), "b", name="queue")
    assert "labels ['0', '2'] differ" in relabelled.verdict.reason
    unrelated = write_queue(tmp_path / "c/queue.csv", 200, seed=1)
    assert "unrelated" in train(unrelated, "c").verdict.reason
    assert list(read_lineages(tmp_path / "serving/queue")) == [1]
    assert train(unrelated, "c", name="queue").verdict.pushed.endswith("2")


@pytest.mark.parametrize(("training_rows", "expected"), [(300, "passed"), (400, "undecided")])
def test_version_without_training_hashes_needs_same_validation_split(
    tmp_path, training_rows, expected
):
    shutil.unpack_archive(ROOT / "tests/stored/run-0.4.1.zip", tmp_path / "stored")
    version = shutil.copytree(tmp_path / "stored/saved_model", tmp_path / "serving/exist2/1")
    shutil.copy(tmp_path / "stored/pushed-lineage.json", version / "assets.extra/lineage.json")
    data = write_exist(tmp_path / "exist", training_rows)
    run = evenhand.run(
        "exist2",
        data=data,
        model="svm",
        **WIDE_LIMITS,
        out=tmp_path / "run",
        serving_dir=tmp_path / "serving",
    )
    assert get_regression_check(run).outcome == expected
    assert "allow-undecided" not in read_config(tmp_path / "stored/config.toml")
