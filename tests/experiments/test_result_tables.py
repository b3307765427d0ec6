from evenhand.experiments.result_store import RunResult
from evenhand.experiments.result_tables import write_tables

from helpers import read_rows


def test_table_reports_mean_deviation_partial_glove_and_missing_rows(tmp_path):
    def make_result(model, seed, f1, glove_cut=None):
        return RunResult(model, seed, "", 0.8, f1, [f1 - 0.1, f1 + 0.1], 0.5, 60, glove_cut)

    results = [
        make_result("bert", 0, 0.7),
        make_result("bert", 1, 0.9),
        make_result("cbow", 0, 0.6, "a_cut.txt"),
    ]
    markdown = write_tables("olid", results, tmp_path / "olid")
    cbow, bilstm, bert = read_rows(tmp_path / "olid.csv")
    assert (bert["macro-F1"], bert["spread"], bert["paper's F1"]) == ("0.800", "0.141", "0.813")
    assert (cbow["note"], bilstm["note"]) == ("GloVe cut (a_cut.txt)", "not run")
    assert (tmp_path / "olid.md").read_text() == markdown + "\n"
    assert r"a\_cut.txt" in (tmp_path / "olid.tex").read_text()
