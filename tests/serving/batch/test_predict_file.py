import json
import subprocess

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evenhand.data.tables.reader import Table

from helpers import build_command, read_rows, run_cli, write_rows


def test_output_preserves_row_order_and_columns(stored_run, tmp_path):
    texts = ["river river day", "", "NA", "=stone stone", "garden\ngarden"] * 500
    rows = [[f"{number:05}", text] for number, text in enumerate(texts)]
    source = write_rows(tmp_path / "in.csv", [["id", "Text"], *rows], ";")
    assert run_cli("predict", stored_run, source, "--out", tmp_path / "out.csv") == 0
    scored = read_rows(tmp_path / "out.csv")
    assert [row["id"] for row in scored] == [number for number, _ in rows]
    assert {row["prediction"] for row in scored[::5]} == {"ideological-inequality"}
    first, empty, na_row, formula, multiline_row = scored[-5:]
    probabilities = [float(value) for name, value in first.items() if name.startswith("p_")]
    assert (len(probabilities), sum(probabilities)) == (6, pytest.approx(1, abs=1e-4))
    assert (empty["prediction"], empty["note"]) == ("", "not scored: the text is empty")
    assert (na_row["Text"], na_row["note"]) == ("NA", "")
    assert formula["Text"] == "'=stone stone"
    assert (multiline_row["Text"], multiline_row["prediction"]) == ("garden\ngarden", "non-sexist")


def test_rescoring_run_predictions_gives_same_labels(sample_run, tmp_path, capsys):
    source, output_path = sample_run.folder / "predictions.csv", tmp_path / "again.tsv"
    assert run_cli("predict", sample_run.folder / "saved_model", source, "--out", output_path) == 0
    rescored = read_rows(output_path, "\t")
    assert [row["text"] for row in rescored] == [row["text"] for row in read_rows(source)]
    assert any(row["text"].startswith("'@") for row in rescored)
    assert all(row["prediction"] == row["input_prediction"] for row in rescored)
    assert "sample data" in rescored[0]["note"]
    assert "SAMPLE DATA" in capsys.readouterr().out


def test_header_only_input_gives_header_only_output(stored_run, tmp_path):
    source, output_path = write_rows(tmp_path / "in.csv", [["body"]]), tmp_path / "out.csv"
    assert (
        run_cli("predict", stored_run, source, "--out", output_path, "--text-column", "body") == 0
    )
    assert output_path.read_text().startswith("body,prediction,p_non-sexist")
    assert read_rows(output_path) == []


def test_invalid_input_leaves_existing_output_intact(stored_run, tmp_path, run_cli_expecting_error):
    valid_path = write_rows(tmp_path / "good.csv", [["text"], ["hello"]])
    invalid_path = write_rows(tmp_path / "bad.csv", [["id", "text"], ["1", "a", "b"]])
    output_path = tmp_path / "out.csv"
    output_path.write_text("earlier results")
    for arguments, message in [
        ((stored_run, invalid_path, "--out", output_path), "line 2"),
        ((stored_run, tmp_path / "absent.csv", "--out", output_path), "No such file"),
        ((stored_run, valid_path, "--out", output_path, "--text-column", "body"), "--text-column"),
        ((tmp_path, valid_path, "--out", output_path), "holds no finished model"),
        ((stored_run, valid_path, "--out", valid_path), "is the input file"),
        ((stored_run, valid_path, "--out", valid_path / "under-a-file.csv"), "Can't write"),
        ((stored_run, valid_path, "--out", tmp_path / "out.xls"), ".csv, .tsv, .jsonl"),
    ]:
        assert message in run_cli_expecting_error("predict", *arguments)
    assert output_path.read_text() == "earlier results"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.csv", "good.csv", "out.csv"]


EDGE_CASE_TEXTS = [
    "=river river",
    "@user\r\nstone _x000D_ \x00",
    "'=x",
    "007",
    "<r>a</r>",
    " ",
    "NA",
]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
def test_texts_round_trip_in_every_format(stored_run, tmp_path, suffix):
    source, output_path = tmp_path / "in.jsonl", tmp_path / f"out.{suffix}"
    source.write_text(
        "".join(
            json.dumps({"n": index, "text": text}) + "\n"
            for index, text in enumerate(EDGE_CASE_TEXTS)
        )
    )
    assert run_cli("predict", stored_run, source, "--out", output_path) == 0
    rows = [
        row.cells
        for row in Table(output_path, ["text"], "").iterate_rows("n", "text", "prediction")
    ]
    assert [row[:2] for row in rows] == [
        [str(index), text] for index, text in enumerate(EDGE_CASE_TEXTS)
    ]
    assert [bool(row[2]) for row in rows] == [bool(text.strip()) for text in EDGE_CASE_TEXTS]
    if suffix == "xlsx":
        cell_types = {
            cell.data_type for row in openpyxl.load_workbook(output_path).active for cell in row
        }
        assert cell_types == {"s", "n"}


def test_parquet_preserves_column_types(stored_run, tmp_path):
    table = pa.table(
        {"text": ["river river", None], "tags": [[1], None], "n": pa.array([1, 2], "int8")}
    )
    pq.write_table(table, tmp_path / "in.parquet")
    output_path = tmp_path / "out.parquet"
    assert run_cli("predict", stored_run, tmp_path / "in.parquet", "--out", output_path) == 0
    scored = pq.read_table(output_path)
    assert scored.select(table.column_names).to_pydict() == table.to_pydict()
    assert scored["n"].type == pa.int8()
    assert scored["harmful"].to_pylist() == [pytest.approx(1, abs=0.3), None]


def test_parquet_directory_is_scored_with_its_partition_column(
    stored_run, tmp_path, run_cli_expecting_error
):
    table = pa.table({"post": [{"text": "river"}, {"text": "stone"}], "forum": ["a", "b"]})
    pq.write_to_dataset(table, source := tmp_path / "posts", partition_cols=["forum"])
    arguments = ["predict", stored_run, source, "--text-column", "post.text", "--out"]
    assert run_cli(*arguments, tmp_path / "out.parquet") == 0
    scored = pq.read_table(tmp_path / "out.parquet")
    assert scored.select(table.column_names).to_pydict() == table.to_pydict()
    assert scored["harmful"].null_count == 0
    assert "inside the input directory" in run_cli_expecting_error(
        *arguments, source / "out.parquet"
    )


def test_text_over_xlsx_limit_is_rejected(stored_run, tmp_path, run_cli_expecting_error):
    source = write_rows(tmp_path / "in.csv", [["text"], ["day " * 10_000]])
    assert "another format" in run_cli_expecting_error(
        "predict", stored_run, source, "--out", tmp_path / "o.xlsx"
    )


def test_explain_lists_most_influential_word_first(sample_run, tmp_path):
    rows = [["text"], ["the bus is for women today"], [""], ["day " * 300]]
    source, output_path = write_rows(tmp_path / "in.csv", rows), tmp_path / "out.csv"
    assert run_cli("predict", sample_run.folder, source, "--out", output_path, "--explain") == 0
    explained, empty, _ = read_rows(output_path)
    assert explained["explanation"].startswith("women (+")
    assert empty["explanation"] == ""


@pytest.mark.slow
def test_standard_output_contains_only_rows(sample_run):
    command = build_command("predict", sample_run.folder, "-", "--out", "-", "--format", "jsonl")
    lines = '{"text": "good morning"}\n{"text": null, "id": 7}\n'
    process = subprocess.run(command, input=lines, capture_output=True, text=True, check=True)
    first, second = map(json.loads, process.stdout.splitlines())
    assert 0 < first["harmful"] < 1
    assert (second["id"], second["prediction"]) == (7, None)


def test_beam_output_matches_local_output(stored_run, tmp_path):
    rows = [[number, text] for number, text in enumerate(["river river", "", "garden é"] * 1500)]
    source = write_rows(tmp_path / "in.csv", [["id", "text"], *rows])
    arguments = ["predict", stored_run, source, "--out"]
    assert run_cli(*arguments, tmp_path / "local.csv") == 0
    staging = tmp_path / "staging"
    assert run_cli(*arguments, tmp_path / "beam.csv", "--beam", "--temp_location", staging) == 0
    assert (tmp_path / "beam.csv").read_text() == (tmp_path / "local.csv").read_text()
    assert not list(staging.iterdir())
