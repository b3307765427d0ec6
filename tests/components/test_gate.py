"""The gate's verdict, and its effect on the push."""

from pathlib import Path

import evenhand
from evenhand.data.author_names import load_paper_names

from helpers import make_toy_examples, read_json, run_cli, write_rows

NAMES = load_paper_names()


def write_named_examples(path, row_count):
    """Write examples with author names. Only the name predicts a third of them."""
    rows = []
    for index, (text, label) in enumerate(make_toy_examples(row_count)):
        group = ("female", "male")[label]
        text = " ".join(text.split()[1:-1]) if index % 3 == 0 else text
        has_no_name = index % 5 == 0
        rows.append([text if has_no_name else f"{NAMES[group][index // 4 % 7]} {text}", label])
    return write_rows(path, [["text", "label"], *rows])


def test_passed_model_is_pushed_once(toy_run, predictor):
    gate = read_json(toy_run.folder / "gate.json")
    version = Path(gate["pushed"])
    assert (gate["outcome"], version.parts[-2:]) == ("passed", ("exist2", "1"))
    assert (
        evenhand.load(version.parent).predict("river").harmful == predictor.predict("river").harmful
    )
    assert run_cli(*toy_run.arguments, "--out", toy_run.folder) == 0
    assert [path.name for path in version.parent.iterdir()] == ["1"]


def test_biased_model_is_refused_despite_override(tmp_path):
    data = write_named_examples(tmp_path / "q.csv", 1500)
    paths = {"data": data, "out": tmp_path / "run", "serving_dir": tmp_path / "serving"}
    run = evenhand.run("custom", benign="0", model="svm", allow_undecided=True, **paths)
    assert (run.refused, run.verdict.outcome) == (True, "refused")
    assert "beyond the limit" in run.verdict.reason
    assert run.audit["known_names"]["flag_rate_gap"]["low"] > 0.01
    assert not (tmp_path / "serving").exists()
    assert evenhand.load(run.folder).predict("river river").labels == ["1"]


def test_undecided_verdict_needs_override(tmp_path, capsys):
    # The model knows no first name, so the audit can't tell whether names matter.
    data = write_rows(tmp_path / "q.csv", [["text", "label"], *make_toy_examples(400)])
    arguments = ["--task", "custom", "--data", data, "--benign", 0, "--model", "svm"]
    arguments += ["--out", tmp_path / "good", "--serving-dir", tmp_path / "serving"]
    assert run_cli(*arguments) == 3
    assert "too little data to tell" in capsys.readouterr().err
    assert not (tmp_path / "serving").exists()
    assert run_cli(*arguments, "--allow-undecided") == 0
    assert "train: unchanged, skipped" in capsys.readouterr().out
    assert "allow-undecided" not in (tmp_path / "good/config.toml").read_text()
