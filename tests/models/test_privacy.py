"""No export contains a handle, an e-mail address or a link from the training data."""

import pytest

from evenhand.models.preprocessing.redaction import redact_identifiers
from evenhand.models.presets import MODELS
from evenhand.models.training.initialization import uses_raw_vocabulary

from helpers import make_toy_examples, read_json, run_cli, write_glove, write_roberta, write_rows

# Every identifying part contains MARKER, so any piece that cleaning produces is detected.
MARKER, PLAIN_WORD = "zqxv", "marmalade"
IDENTIFIERS = [
    "@zqxvhandle",
    ".@ZqxvCamel_zqxvtail:",
    "\uff20zqxvwide",
    "zqxvjohn.zqxvsmith@zqxvmail.zqxvtld",
    "<zqxva-zqxvb+zqxvc@zqxvhost.org>",
    "https://zqxvsite.com/\u00e9zqxvpath?zqxvkey=1",
    "zqxvbare.com/zqxvpage-zqxvmore",
    "(WWW.ZQXVUPPER.NET)",
    "ftp://zqxvserver/zqxvfile",
    "10.0.0.1/zqxvadmin",
    "/u/zqxvreddit",
]


@pytest.mark.parametrize("identifier", IDENTIFIERS)
def test_redaction_removes_the_identifier_and_retains_other_words(identifier):
    words = redact_identifiers(f"ask {identifier}\ntoday").split()
    assert words in (["ask", "today"], ["ask", "@user", "today"])


def test_redaction_retains_ordinary_text():
    text = "Wait... the U.S.A. won 3.5 to 1, e.g. #WomensRights and/or you/me. It's f*cked!"
    assert redact_identifiers(text) == text
    assert redact_identifiers("lookhttps://t.co/abc").split() == ["look"]


def test_only_the_bias_papers_word_models_use_a_raw_vocabulary():
    exempt = {name for name, spec in MODELS.items() if uses_raw_vocabulary(spec.architecture)}
    assert exempt == {"cbow", "bilstm"}


@pytest.mark.parametrize(
    ("model", "augment"),
    [
        ("svm", "eda"),
        ("small", "none"),
        pytest.param("bow", "none", marks=pytest.mark.slow),
        pytest.param("glove", "none", marks=pytest.mark.slow),
        pytest.param("roberta", "eda", marks=pytest.mark.slow),
        pytest.param("cbow", "none", marks=pytest.mark.slow),
    ],
)
def test_export_contains_no_identifier(tmp_path, checkpoint, model, augment):
    rows = [
        [f"{text} {IDENTIFIERS[index % len(IDENTIFIERS)]} {PLAIN_WORD}", label]
        for index, (text, label) in enumerate(make_toy_examples(120))
    ]
    data = write_rows(tmp_path / "posts.csv", [["text", "label"], *rows])
    words = [PLAIN_WORD, "@zqxvhandle", "zqxvjohnzqxvsmith", "zqxvbarecomzqxvpage"]
    glove = write_glove(tmp_path / "glove.txt", words)
    model_arguments = {
        "svm": [],
        "bow": ["--epochs", 1],
        "glove": ["--epochs", 1, "--glove", glove],
        "cbow": ["--epochs", 1, "--glove", glove],
        "small": ["--epochs", 1, "--checkpoint", checkpoint],
        "roberta": ["--epochs", 1, "--checkpoint", write_roberta(tmp_path / "roberta")],
    }[model]
    arguments = ["--task", "custom", "--data", data, "--benign", 0, "--augment", augment]
    arguments += ["--model", "small" if model == "roberta" else model, *model_arguments]
    assert run_cli(*arguments, "--no-audit", "--out", tmp_path / "run") == 0

    paths = [path for path in (tmp_path / "run/saved_model").rglob("*") if path.is_file()]
    content = b"".join(path.read_bytes() for path in paths)
    is_exempt = model == "cbow"
    assert PLAIN_WORD.encode() in content
    assert (MARKER.encode() in content) is is_exempt
    (summary_path,) = (tmp_path / "run/steps").glob("train-*/training.json")
    assert read_json(summary_path)["vocabulary_from_raw_text"] is is_exempt
