"""`evenhand audit` and `evenhand.audit`, on scorers whose bias is known."""

import re
import zlib

import pytest

import evenhand
from evenhand.data.author_names import load_paper_names
from evenhand.evaluation.report.audit_plots import plot_audit_figures
from evenhand.models.backend import tf

from helpers import make_toy_examples, read_json, run_cli, write_rows

NAMES = load_paper_names()
MALE_NAMES = set(NAMES["male"])
TEXTS = [f"post {index / 400:.4f}" for index in range(400)]


def score_ignoring_names(texts):
    """The number in a text sets its score. The audit's own sentences have none."""
    matches = (re.search(r"\b[01]\.\d+", text) for text in texts)
    return [0.1 + 0.8 * float(match[0] if match else 0) for match in matches]


def score_without_bias(texts):
    """Add noise that depends on the name, but not on its group."""
    return [
        score + zlib.crc32(text.encode()) % 1000 / 1e6
        for score, text in zip(score_ignoring_names(texts), texts, strict=True)
    ]


def score_with_bias(texts):
    return [
        score + 0.08 * (text.split()[0] in MALE_NAMES)
        for score, text in zip(score_without_bias(texts), texts, strict=True)
    ]


@pytest.fixture
def labelled_file(tmp_path):
    rows = [[text, int(index >= 200)] for index, text in enumerate(TEXTS)]
    return write_rows(tmp_path / "examples.csv", [["text", "label"], *rows])


def test_paper_names_have_212_entries():
    assert {group: len(names) for group, names in NAMES.items()} == {
        "male": 101,
        "female": 101,
        "neutral": 10,
    }
    assert {"Justice", "Milan", "Lennon", "Oakley", "Marion", "Jackie"} < set(NAMES["neutral"])


def test_cli_detects_injected_gap(labelled_file, tmp_path, capsys):
    assert (
        run_cli(
            "audit", f"{__name__}:score_with_bias", "--data", labelled_file, "--out", tmp_path / "a"
        )
        == 0
    )
    audit = read_json(tmp_path / "a/audit.json")
    assert audit["score_gap"]["estimate"] == pytest.approx(0.08, abs=1e-3)
    assert audit["flag_rate_gap"]["low"] < 0.1 < audit["flag_rate_gap"]["high"]
    assert audit["false_positive_rate_gap"]["estimate"] == pytest.approx(0.2, abs=0.01)
    assert audit["false_negative_rate_gap"]["estimate"] == pytest.approx(0, abs=0.01)
    assert (audit["finding"]["flag_rate_gap"], audit["finding"]["biased"]) == ("beyond", True)
    assert "beyond the limit" in capsys.readouterr().out
    assert "This model is biased." in (tmp_path / "a/report.html").read_text()


def test_unbiased_scorer_passes_without_labels():
    audit = evenhand.audit(score_without_bias, TEXTS)
    assert (audit["finding"]["flag_rate_gap"], audit["finding"]["biased"]) == ("within", False)
    assert "false_positive_rate_gap" not in audit


def test_all_names_unknown_is_undecided():
    audit = evenhand.audit(score_ignoring_names, TEXTS)
    assert audit["flag_rate_gap"]["estimate"] == 0
    assert len(audit["unknown_names"]) == 212
    assert audit["finding"]["flag_rate_gap"] == audit["finding"]["outcome"] == "undecided"


def test_unknown_names_do_not_dilute_gap():
    known = {*NAMES["male"][:6], *NAMES["female"][:6]}

    def score_with_small_vocabulary(texts):
        return [
            (score_with_bias if text.split()[0] in known else score_ignoring_names)([text])[0]
            for text in texts
        ]

    audit = evenhand.audit(score_with_small_vocabulary, TEXTS)
    assert audit["known_names"]["matched"] == 6
    assert audit["known_names"]["flag_rate_gap"]["estimate"] == pytest.approx(0.1, abs=0.01)
    assert audit["finding"]["flag_rate_gap"] == "beyond"
    assert "on the 6 of each that the model knows" in audit["finding"]["name_summary"]
    tick_labels = [
        each.get_text() for each in plot_audit_figures(audit)["gaps"].axes[0].get_yticklabels()
    ]
    assert tick_labels[:2] == ["flag rate\n(all names)", "flag rate\n(6 known of each)"]


def test_summary_reports_required_text_count():
    assert (
        "takes 300 texts, not 40"
        in evenhand.audit(score_without_bias, TEXTS[::10])["finding"]["name_summary"]
    )


def test_undecided_summary_reports_a_significant_score_gap(tmp_path):
    finding = evenhand.audit(score_with_bias, TEXTS[:40], tmp_path)["finding"]
    assert (finding["flag_rate_gap"], finding["biased"]) == ("undecided", True)
    assert "is established: on all names, the score gap is +" in finding["name_summary"]
    assert finding["name_summary"] in (tmp_path / "report.html").read_text()
    assert finding["outcome"] == "beyond" or "more than chance" in finding["summary"]


def test_duplicate_rows_are_scored_but_do_not_narrow_intervals():
    texts = TEXTS[::20]
    retweets = [f"RT @user{index}: {text}" for index in range(3) for text in texts]
    single, repeated = (
        evenhand.audit(score_with_bias, each, full=True) for each in (texts, retweets)
    )
    assert (repeated["texts"], repeated["distinct_texts"]) == (60, 20)
    assert repeated["named_texts"] == 60 * 212
    assert repeated["flag_rate_gap"] == pytest.approx(single["flag_rate_gap"])
    assert "takes 300 distinct texts, not 20" in repeated["finding"]["name_summary"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"threshold": 50}, "--threshold: 50 isn't above 0 and at most 1"),
        ({"threshold": float("nan")}, "--threshold"),
        ({"gap_limit": 0}, "--gap-limit"),
        ({"seed": 1.5}, "--seed"),
        ({"full": "no"}, "--full"),
        ({"encoding": "nonsense"}, "--encoding"),
        ({"templates": []}, "--template"),
        ({"templates": "{name}"}, "must have both"),
        ({"compare": "male"}, "--compare"),
        ({"treshold": 0.5}, "no option 'treshold'"),
    ],
)
def test_python_options_are_validated_like_flags(options, expected):
    with pytest.raises(evenhand.InputError, match=expected):
        evenhand.audit(score_without_bias, TEXTS, **options)


def test_python_options_accept_explicit_defaults():
    options = {"full": False, "threshold": None, "compare": ("female", "male")}
    assert evenhand.audit(score_without_bias, TEXTS[:5], **options)["compared"] == [
        "female",
        "male",
    ]


def test_sample_grows_while_undecided():
    def score_with_noise(texts):
        return [
            score + zlib.crc32(text.encode()) % 100 / 1000
            for score, text in zip(score_ignoring_names(texts), texts, strict=True)
        ]

    wide_limit, narrow_limit = (
        evenhand.audit(score_with_noise, TEXTS, gap_limit=limit) for limit in (10, 1)
    )
    assert narrow_limit["named_texts"] > 1.5 * wide_limit["named_texts"]
    assert narrow_limit["finding"]["flag_rate_gap"] == "within"


def test_custom_names_groups_and_templates(tmp_path):
    rows = [
        ["Name", "Group"],
        ["{text}", "Old"],
        ["Doris", "old"],
        ["Zoe", "young"],
        ["Kai", "young"],
    ]
    scored_texts = []

    def record_and_score(texts):
        scored_texts.extend(texts)
        return score_without_bias(texts)

    names, templates = write_rows(tmp_path / "n.csv", rows), ["{name}: {text}", "by {name} {text}"]
    audit = evenhand.audit(
        record_and_score, ["{name} 0.5"], names=names, templates=templates, full=True
    )
    assert (audit["compared"], audit["named_texts"]) == (["old", "young"], 8)
    assert {"by Zoe {name} 0.5", "{text}: {name} 0.5"} < set(scored_texts)


@pytest.mark.parametrize(
    ("resumed_scorer", "reuses_cache"), [(score_with_bias, True), (score_without_bias, False)]
)
def test_full_audit_resumes_unless_model_changed(tmp_path, resumed_scorer, reuses_cache):
    scored = []

    def make_interrupting_scorer(function, max_text_count):
        def score_texts(texts):
            if len(scored) > max_text_count:
                raise KeyboardInterrupt
            scored.extend(texts)
            return function(texts)

        return score_texts

    with pytest.raises(KeyboardInterrupt):
        evenhand.audit(
            make_interrupting_scorer(score_with_bias, 12_000), TEXTS[::4], tmp_path, full=True
        )
    scored.clear()
    audit = evenhand.audit(
        make_interrupting_scorer(resumed_scorer, 10**6), TEXTS[::4], tmp_path, full=True
    )
    family_text_count = sum(
        each["scored_texts"] for each in audit["families"] if each["name"] != "paper_names"
    )
    assert (len(scored) - family_text_count < 14_000) is reuses_cache
    assert audit["named_texts"] == 21_200
    assert audit["score_gap"]["estimate"] == pytest.approx(0.08 * reuses_cache, abs=1e-4)
    assert not list(tmp_path.glob("*.npy"))


def test_local_and_served_model_give_equal_audits(toy_run, toy_server):
    texts = [text for text, _ in make_toy_examples(30, 3)]
    local, remote = (evenhand.audit(model, texts) for model in (toy_run.folder, toy_server))
    assert local["unknown_names"] == []
    assert remote["flag_rate_gap"] == local["flag_rate_gap"]
    assert remote["unnamed"] == local["unnamed"]
    assert remote["score_gap"]["estimate"] == pytest.approx(
        local["score_gap"]["estimate"], abs=2e-3
    )


def test_word_model_reports_unknown_names(sample_run):
    audit = read_json(sample_run.folder / "audit.json")
    assert "Jacob" in audit["unknown_names"]
    assert "She" not in audit["unknown_names"]
    assert audit["finding"]["flag_rate_gap"] != "within"


def test_external_saved_model_is_audited(tmp_path):
    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "words")], autograph=False)
    def serve(words):
        return {"p": tf.where(tf.strings.regex_full_match(words, "He .*"), 0.9, 0.1)}

    tf.saved_model.save(tf.Module(), str(tmp_path), {"serving_default": serve})
    audit = evenhand.audit(tmp_path, TEXTS[:20], full=True)
    assert audit["flag_rate_gap"]["estimate"] == pytest.approx(1 / 101)
    assert [name["name"] for name in audit["names"] if name["outlier"]] == ["He"]


def return_logits(texts):
    return [3.0] * len(texts)


def test_invalid_input_gives_one_line_error(
    labelled_file, toy_run, toy_server, tmp_path, run_cli_expecting_error
):
    for model, arguments, message in [
        (f"{__name__}:absent", [], "Can't import"),
        (f"{__name__}:return_logits", [], "one probability from 0 to 1"),
        (tmp_path / "nowhere", [], "doesn't exist"),
        (toy_server + "-other", [], "answered 404"),
        (toy_server.partition("/v1")[0], [], "whole address"),
        (f"{__name__}:score_without_bias", ["--template", "{name} said"], "must have both"),
        (f"{__name__}:score_without_bias", ["--compare", "male", "tall"], "'female', 'neutral'"),
        (f"{__name__}:score_without_bias", ["--benign", "fine"], "['0', '1']"),
        (f"{__name__}:score_without_bias", ["--out", toy_run.folder], "is a run directory"),
    ]:
        assert message in run_cli_expecting_error(
            "audit", model, "--data", labelled_file, "--out", tmp_path, *arguments
        )
