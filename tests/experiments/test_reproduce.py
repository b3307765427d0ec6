import shutil

import pytest

from helpers import CLASS_KEYWORDS, FILLER_WORDS, ROOT, read_rows, run_cli


def test_reproduce_rejects_sample_data_and_unknown_rows(run_cli_expecting_error, exist):
    assert "sample can't reproduce" in run_cli_expecting_error("reproduce", "exist2")
    assert "isn't a row" in run_cli_expecting_error(
        "reproduce", "exist2", "--data", exist, "--rows", "small"
    )


@pytest.mark.parametrize(("protocol", "run_count"), [("short", 22), ("paper", 100)])
def test_dry_run_counts_runs_for_each_protocol(exist, tmp_path, capsys, protocol, run_count):
    arguments = ["--data", exist, "--protocol", protocol, "--out", tmp_path, "--dry-run"]
    assert run_cli("reproduce", "exist2", *arguments) == 0
    assert capsys.readouterr().out.startswith(f"{run_count} runs to do: roughly")


@pytest.mark.slow
def test_reproduce_continues_after_failure_resumes_and_detects_new_data(exist, tmp_path, capsys):
    data = shutil.copytree(exist, tmp_path / "data")
    arguments = ["reproduce", "exist1", "--data", data, "--out", tmp_path / "runs"]
    arguments += ["--tables", tmp_path, "--glove", tmp_path / "absent.txt"]
    assert run_cli(*arguments, "--rows", "glove", "svm") == 2
    assert "Not finished: glove" in capsys.readouterr().err
    rows = {row["model"]: row for row in read_rows(tmp_path / "exist1-short.csv")}
    assert (rows["svm"]["macro-F1"], rows["glove"]["runs"]) == ("1.000", "0")
    shutil.rmtree(tmp_path / "runs")
    assert run_cli(*arguments, "--rows", "svm") == 0
    assert capsys.readouterr().out.startswith("0 runs to do")
    with (data / "EXIST2021_test.tsv").open("a") as file:
        file.write("x\t999\tgab\ten\tgarden\tnon-sexist\tnon-sexist\n")
    assert run_cli(*arguments, "--rows", "svm", "--dry-run") == 0
    assert capsys.readouterr().out.startswith("1 runs to do")


@pytest.mark.slow
def test_reproduce_audits_olid_once_and_removes_stale_audit(glove, tmp_path, capsys):
    def write_olid(train_count):
        for split_name, row_count in (("train", train_count), ("val", 20), ("test", 10)):
            labels = [number % 2 for number in range(row_count)]
            texts = [
                f"{CLASS_KEYWORDS[label]} {FILLER_WORDS[index % len(FILLER_WORDS)]}"
                for index, label in enumerate(labels)
            ]
            (tmp_path / f"{split_name}_text.txt").write_text("\n".join(texts))
            (tmp_path / f"{split_name}_labels.txt").write_text("\n".join(map(str, labels)))

    arguments = ["reproduce", "olid", "--rows", "cbow", "--data", tmp_path, "--glove", glove]
    arguments += ["--out", tmp_path / "runs"]
    page_path = tmp_path / "runs/olid-short-audit/README.md"
    write_olid(200)
    assert run_cli(*arguments) == 0
    assert "Auditing cbow" in capsys.readouterr().out
    assert f"{10 * 212:,}" in page_path.read_text()
    assert page_path.with_name("cbow.png").exists()
    assert run_cli(*arguments, "--grid", "sample") == 0
    assert "Auditing" not in capsys.readouterr().out
    assert page_path.exists()
    write_olid(202)
    assert run_cli(*arguments, "--grid", "none") == 0
    assert not page_path.exists()


@pytest.mark.parametrize(
    ("task", "dataset", "result_count"),
    [("exist1", "exist2021", 20), ("exist2", "exist2021", 22), ("olid", "olid", 5)],
)
def test_dry_run_finds_every_published_result(real_data, tmp_path, task, dataset, result_count):
    published = ROOT / "docs/tables"
    tables = shutil.copytree(published, tmp_path / "tables")
    arguments = ["--data", real_data / dataset, "--tables", tables, "--dry-run"]
    assert run_cli("reproduce", task, *arguments) == 0
    assert sum(int(row["runs"]) for row in read_rows(tables / f"{task}-short.csv")) == result_count
    for path in published.rglob("*.md"):
        assert (tables / path.relative_to(published)).read_text() == path.read_text()
