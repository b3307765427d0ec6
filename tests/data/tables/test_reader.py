import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenhand.data.tables.formula_escaping import escape_formula, unescape_formula
from evenhand.data.tables.reader import Table
from evenhand.data.tables.source import MAX_CELL_CHARACTERS, MAX_LINE_CHARACTERS, ReadOptions
from evenhand.utils.errors import InputError

from helpers import write_rows

ROWS = [["007", "NA"], ["008", 'caf\u00e9, "so"; it\u2019s\ttwo\nlines'], ["009", "null"]]


def read_cells(path, *columns):
    return [row.cells for row in Table(path, columns, "fix it").iterate_rows(*columns)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("title_rows", [[], [["Queue export"], []]])
def test_encoding_separator_and_title_do_not_change_rows(tmp_path, encoding, separator, title_rows):
    rows = [*title_rows, ["ID", " Text "], ROWS[0], [], ["", ""], *ROWS[1:]]
    assert (
        read_cells(write_rows(tmp_path / "t.csv", rows, separator, encoding), "id", "text") == ROWS
    )


def test_single_column_preserves_unquoted_separators(tmp_path):
    (tmp_path / "t.csv").write_text('text\nyes, and; no\n\n""\n"a, b"\n')
    assert read_cells(tmp_path / "t.csv", "text") == [["yes, and; no"], [""], ["a, b"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("id,body\n1,hello\n", r"no column 'text' .*'id', 'body'"),
        ("text,text\na,b\n", "2 columns named"),
        ("id,text\n1,fine\n2,one,too many\n", "line 3.*3 cells"),
        ('id,text\n1,"never closed\n2,swallowed\n', "line 2.*malformed"),
        ("id,text\n1," + "x" * (MAX_CELL_CHARACTERS + 1), "line 2.*over the limit"),
        ("id,text\n" + "1," * MAX_LINE_CHARACTERS, "line 2.*the line is over the limit"),
        ("Queue export\n\nid;body\n1;hello\n", "it has .'id', 'body'"),
    ],
    ids=range(8),
)
def test_malformed_file_error_names_cause(tmp_path, content, message):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        read_cells(tmp_path / "t.csv", "text")


@given(texts=st.lists(st.text(st.characters(exclude_categories=["Cs"])), max_size=5))
def test_csv_round_trips_any_text(tmp_path_factory, texts):
    rows = [[str(number), text] for number, text in enumerate(texts)]
    path = write_rows(tmp_path_factory.mktemp("any") / "t.csv", [["id", "text"], *rows])
    assert read_cells(path, "id", "text") == rows


@given(st.text("'=+-@\t1a."))
def test_unescape_formula_inverts_escape_formula(text):
    assert unescape_formula(escape_formula(text)) == text


def test_formulas_are_escaped_and_numbers_are_not():
    cells = ["=1+1", "@user hi", "-1+2", "-1.5", "+3", "fine"]
    assert list(map(escape_formula, cells)) == ["'=1+1", "'@user hi", "'-1+2", "-1.5", "+3", "fine"]


def test_unquoted_tsv_has_one_row_per_line(tmp_path):
    texts = ['"never closed', "between", 'closed here"', '"a" and b']
    (tmp_path / "t.tsv").write_text("text\tlabel\n" + "".join(f"{text}\t1\n" for text in texts))
    assert read_cells(tmp_path / "t.tsv", "text") == [[text] for text in texts]


def test_invalid_byte_in_utf8_file_is_reported_with_line_number(tmp_path):
    (tmp_path / "t.csv").write_bytes(b"text\n" + "caf\u00e9 \u2019\n".encode() * 50 + b"\xe9\n")
    with pytest.raises(InputError, match=r"line 52 .*utf-8.*--encoding"):
        read_cells(tmp_path / "t.csv", "text")


def test_explicit_encoding_is_used(tmp_path):
    path = write_rows(tmp_path / "t.csv", [["text"], ["\u0434\u0430"]], encoding="cp1251")
    assert next(iter(Table(path, ["text"], "", ReadOptions("cp1251")))).cells == ["\u0434\u0430"]


def test_workbook_cells_are_read_as_displayed(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet("Queue")
    for row in (["Queue export"], [], [None, "ID", " Text "], [0, 7, "NA"], [], [1, 8, 12]):
        sheet.append(row)
    sheet["B4"].number_format = "000"
    workbook.save(path := tmp_path / "t.xlsx")
    assert read_cells(path, "id", "text") == [["007", "NA"], ["8", "12"]]
    workbook.copy_worksheet(sheet)
    workbook.save(path)
    with pytest.raises(InputError, match=r"Queue Copy.*--sheet"):
        read_cells(path, "id", "text")
    assert len(list(Table(path, ["text"], "", ReadOptions(sheet="Queue")))) == 2


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl"])
def test_content_that_contradicts_suffix_is_rejected(tmp_path, suffix):
    with pytest.raises(InputError, match="isn't"):
        read_cells(write_rows(tmp_path / f"t.{suffix}", [["text"], ["hello"]]), "text")


@given(st.lists(st.text(), max_size=5), st.booleans())
def test_json_lines_round_trips_any_text(tmp_path_factory, texts, ensure_ascii):
    path = tmp_path_factory.mktemp("any") / "t.jsonl"
    lines = (json.dumps({"text": text}, ensure_ascii=ensure_ascii) + "\n" for text in texts)
    path.write_text("".join(lines), encoding="utf-8")
    assert read_cells(path, "text") == [[text] for text in texts]


@given(content=st.binary(max_size=200), suffix=st.sampled_from(["csv", "jsonl", "xlsx", "parquet"]))
def test_any_bytes_give_rows_or_input_error(tmp_path_factory, content, suffix):
    path = tmp_path_factory.mktemp("any") / f"t.{suffix}"
    path.write_bytes(b"id,text\n" + content)
    try:
        is_handled = all(len(row) == 2 for row in read_cells(path, "id", "text"))
    except InputError as error:
        is_handled = str(path) in str(error)
    assert is_handled


def test_unquoted_text_with_leading_quotation_is_preserved(tmp_path):
    (tmp_path / "t.csv").write_text('text;label\n"Hi" she said;0\n"one; two";1\n')
    assert read_cells(tmp_path / "t.csv", "text") == [['"Hi" she said'], ["one; two"]]
