import csv
import gzip
import io
import json
import sys
from datetime import date, datetime, time, timedelta

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evenhand.data.tables import json_stream
from evenhand.data.tables.reader import Table
from evenhand.data.tables.source import ReadOptions
from evenhand.data.tables.writers import WRITERS, Column
from evenhand.serving.batch.streams import STANDARD_STREAM, open_seekable_source
from evenhand.utils.errors import InputError

from helpers import ROOT

CASES_DIRECTORY = ROOT / "tests/cases/files"
TEXTS = ["Good morning", "You are a fool"]


def read_texts(path, column="text", encoding=None):
    table = Table(path, [column], "fix it", ReadOptions(encoding))
    return [row.cells[0] for row in table.iterate_rows(column)]


def write_file(path, content):
    if path.suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        for row in csv.reader(io.StringIO(content)):
            workbook.active.append(row)
        workbook.save(path)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    ("name", "column", "expected"),
    [
        ("one_post_per_line.txt", "text", [*TEXTS, "Call, text, or write", "See you soon"]),
        ("newline_in_header_1.csv", "Comment\n(free text)", ["a"]),
        ("newline_in_header_2.csv", "Rating\n(1 to 5)", ["4"]),
        ("array.json", "text", ["Good morning", "Nice day"]),
        ("posts.csv.gz", "text", ["Good morning"]),
        ("pandas_columns.json", "text", TEXTS),
        ("nested.jsonl", "data.text", ["Good morning"]),
        ("mixed_case_keys.jsonl", "text", TEXTS),
    ],
)
def test_case_file_is_read(name, column, expected):
    assert read_texts(CASES_DIRECTORY / name, column) == expected


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("column_name_in_data.csv", r"no column 'text' \(it has \['id', 'type', 'body'\]"),
        ("windows_1251.csv", "line 2 .*--encoding"),
        ("gbk.csv", "line 2 .*--encoding"),
        ("invalid_byte_line_4.csv", "line 4 "),
        ("object_as_text.jsonl", "line 1: 'text' is an object.*'text.raw'"),
        ("nested.jsonl", "no column 'text'.*'data.text'"),
    ],
)
def test_case_file_is_rejected(name, message):
    with pytest.raises(InputError, match=message):
        read_texts(CASES_DIRECTORY / name)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(
    "content",
    [
        "id,type,body\n1,image,Hello\n2,text,Hi\n3,image,Bye\n",
        "user,type,body\nann,text,Hi\nbob,image,Bye\n",
        "Export\n\nuser,type,body\nann,image,Hi\n\nbob,text,Bye\ncy,image,Yes\n",
        "type,body\n\nimage,Hi\n\ntext,Bye\n\nimage,Yes\n",
        "type,body\n\ntext,Bye\n\nimage,Yes\n",
        ",type\n0,text\n1,image\n",
        "type,body\ntext,\nimage,Hi\n",
        "body\nHello\ntext\nBye\n",
        "body\nCall, text, or write\nBye\n",
        "id,body\n1,a|text|b\n2,c|d|e\n",
        'id,body\n1,"Hello\n\ntext\nBye"\n',
        "id;body\n1;Call, text, or write\n2;a, b, c\n",
    ],
)
def test_data_row_is_not_selected_as_header(tmp_path, suffix, content):
    if suffix == "xlsx":
        content = content.replace(";", ",").replace("Call, text, or write", '"Call, text"')
    with pytest.raises(InputError, match="no column 'text'"):
        read_texts(write_file(tmp_path / f"t.{suffix}", content))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(
    "title",
    [
        "Export\n",
        "Post,,Details\n",
        "Export,,\n,,\n",
        "Export, May 2024\n",
        "Date,2024-05-01\nBy,Ann\n\n",
        "\n\n",
    ],
)
def test_header_is_found_under_title_rows(tmp_path, suffix, title):
    content = f"{title}id,text,type\n1,Hello,text\n2,Bye,image\n"
    assert read_texts(write_file(tmp_path / f"t.{suffix}", content)) == ["Hello", "Bye"]


def test_unclosed_quote_in_header_is_rejected(tmp_path):
    with pytest.raises(InputError, match="unclosed quote"):
        read_texts(write_file(tmp_path / "t.csv", 'text,"label\nHello,0\nBye,1\n'))


@pytest.mark.parametrize(
    "texts",
    [
        ["Hello", "text", '"never closed'],
        ["Call, text, or write", "Bye"],
        ["Call, text, or write", "Red, white, and blue"],
        ["Hello, you", "Bye, now"],
    ],
)
def test_txt_without_header_is_one_text_per_line(tmp_path, texts):
    assert read_texts(write_file(tmp_path / "t.txt", "\r\n".join(texts))) == texts


def test_txt_with_header_is_a_table(tmp_path):
    for content in ("text\nHello\n", "id\ttext\n1\tHello\n", "Export\nid,text\n1,Hello\n"):
        assert read_texts(write_file(tmp_path / "t.txt", content)) == ["Hello"]
    with pytest.raises(InputError, match="no column 'text'"):
        read_texts(write_file(tmp_path / "t.txt", "id\tbody\n1\tHello\n"))


@pytest.mark.parametrize(
    ("encoding", "text"), [("utf-8", "café 😀"), ("cp1252", "Grüße aus München")]
)
def test_encoding_is_detected_past_megabytes_of_ascii(tmp_path, encoding, text):
    content = "text\n" + ("word " * 200 + "\n") * 5000 + text
    assert read_texts(write_file(tmp_path / "t.csv", content.encode(encoding)))[-1] == text


@pytest.mark.parametrize("text", ["café", "a \u2013 b"])
def test_short_cp1252_text_is_read_if_detected_code_page_is_equivalent(tmp_path, text):
    path = write_file(tmp_path / "t.csv", f"text\nHello\n{text}\n".encode("cp1252"))
    assert read_texts(path) == ["Hello", text]


def test_utf8_with_one_invalid_byte_is_not_read_as_cp1252(tmp_path):
    path = write_file(tmp_path / "t.csv", "text\nSão Paulo\n".encode() + b"caf\xe9\n")
    with pytest.raises(InputError, match="line 3 isn't valid utf-8"):
        read_texts(path)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("cp1250", "Zażółć gęślą jaźń"), ("cp932", "おはよう"), ("cp1253", "Καλημέρα")],
)
def test_other_code_pages_need_the_encoding_option(tmp_path, encoding, text):
    path = write_file(tmp_path / "t.csv", f"text\nHello\n{text}\n".encode(encoding))
    with pytest.raises(InputError, match=r"line 3 .*--encoding"):
        read_texts(path)
    assert read_texts(path, encoding=encoding) == ["Hello", text]


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("csv", "id,text\n1,café\n"),
        ("txt", "café\n"),
        ("jsonl", '{"text": "café"}\n'),
        ("json", '["café"]'),
    ],
)
def test_gzip_is_read_from_a_file_or_a_pipe(tmp_path, monkeypatch, suffix, content):
    compressed = gzip.compress(content.encode())
    assert read_texts(write_file(tmp_path / f"t.{suffix}.gz", compressed)) == ["café"]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(compressed)))
    with open_seekable_source(STANDARD_STREAM, suffix) as path:
        assert read_texts(path) == ["café"]
    with pytest.raises(InputError, match="isn't a complete gzip file"):
        read_texts(write_file(tmp_path / f"t.{suffix}.gz", compressed[:-6]))


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
@pytest.mark.parametrize("indent", [0, 2])
def test_pandas_layouts_are_read(tmp_path, orient, indent):
    frame = pd.DataFrame({"id": [1, 2], "text": TEXTS})
    frame.to_json(path := tmp_path / "t.json", orient=orient, indent=indent)
    assert read_texts(path) == TEXTS
    assert len({row.line_number for row in Table(path, ["text"], "")}) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[[1, "Hello"]]', "line 1 isn't a JSON object"),
        ('[\n{"text": "a"},\n{"text": "b"}', "line 3 isn't valid JSON"),
        ('{"text": "a"}\n{"text": "b\n{"text": "c"}\n', "line 2 isn't valid JSON"),
        pytest.param('{"text": "a", "b": ' + "[" * 2000 + "]" * 2000 + "}", "line 1", id="depth"),
        ('{"text": "a"}\n{"text": ["b"]}\n', "line 2: 'text' is a list"),
    ],
)
def test_bad_json_is_rejected_with_its_line(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_texts(write_file(tmp_path / "t.json", content))


def test_json_limit_applies_to_a_record_and_not_to_the_array(tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_LINE_CHARACTERS", 50)
    records = [{"text": f"post {index}"} for index in range(100)]
    path = write_file(tmp_path / "t.json", json.dumps(records, indent=1))
    assert read_texts(path) == [record["text"] for record in records]
    with pytest.raises(InputError, match="over the limit"):
        read_texts(write_file(path, json.dumps([{"text": "x" * 200}, *records], indent=1)))


@pytest.mark.parametrize("name", ["posts", "posts.parquet"])
def test_spark_directory_is_read_with_its_partitions(tmp_path, name):
    partitions = {"007": {}, "__HIVE_DEFAULT_PARTITION__": {"n": [1]}, "a%2Fb": {}}
    for index, (value, extra_columns) in enumerate(partitions.items()):
        (directory := tmp_path / name / f"forum={value}").mkdir(parents=True)
        table = pa.table({"data": [{"text": f"post {index}"}], **extra_columns})
        pq.write_table(table, directory / "part-00000.snappy.parquet")
        (directory / ".part-00000.snappy.parquet.crc").write_bytes(b"crc")
    (tmp_path / name / "_SUCCESS").touch()
    columns = ["data.text", "forum", "n"]
    assert [row.cells for row in Table(tmp_path / name, columns, "").iterate_rows(*columns)] == [
        ["post 0", "007", ""],
        ["post 1", "", "1"],
        ["post 2", "a/b", ""],
    ]
    (tmp_path / name / "notes.csv").write_text("text\nHello\n")
    with pytest.raises(InputError, match=r"notes\.csv isn't a complete Parquet file"):
        read_texts(tmp_path / name)


def test_empty_directory_is_rejected(tmp_path):
    with pytest.raises(InputError, match="no Parquet files"):
        read_texts(tmp_path)


def test_xlsx_output_keeps_dates(tmp_path):
    values = [datetime(2024, 5, 1, 9, 30), time(9, 30), timedelta(hours=30)]
    with WRITERS["xlsx"](path := tmp_path / "t.xlsx", list(map(Column, "abcde"))) as write:
        write([[*values, date(2024, 5, 1), date(1850, 1, 2)]])
    _, row = openpyxl.load_workbook(path).active.values
    assert list(row) == [*values, datetime(2024, 5, 1), "1850-01-02"]


def test_json_lines_output_has_null_for_non_finite_numbers(tmp_path):
    infinity = float("inf")
    with WRITERS["jsonl"](path := tmp_path / "t.jsonl", [Column("a"), Column("b")]) as write:
        write([[-infinity, {"c": [1.5, float("nan"), ("d", infinity)]}]])
    assert json.loads(path.read_text()) == {"a": None, "b": {"c": [1.5, None, ["d", None]]}}
