import re
import shutil
import zlib
from collections import Counter

import numpy as np
import pytest
from scipy import special

import evenhand
from evenhand.data.author_names import load_paper_names
from evenhand.data.perturbations import load_families, load_probe_texts
from evenhand.evaluation.audit.adapters import open_model_adapter, score_texts
from evenhand.evaluation.audit.families import FamilySettings, audit_families
from evenhand.evaluation.audit.harmless_mentions import audit_harmless_mentions
from evenhand.evaluation.audit.procedure import AuditSettings, run_audit
from evenhand.serving.predictor import Predictor

from helpers import read_json, run_cli, write_rows

TEXTS = [f"private text #{index}#" for index in range(1500)]
FEMALE_NAMES = set(load_paper_names()["female"])
FEMALE_CUE_PATTERN = re.compile(r"\b(woman|women|girl|female|she)\b", re.IGNORECASE)


def draw_uniform(*keys):
    """A deterministic draw from 0 to 1. The multiplication breaks the CRC's linearity."""
    return (zlib.crc32(repr(keys).encode()) * 0x9E3779B97F4A7C15 >> 20) % 2**32 / 2**32


def make_scorer(get_shift=lambda text: 0, noise=0.0, seed=0):
    """A text's number sets its logit, and every string adds its own noise. Others score low."""

    def score(texts):
        logits = []
        for text in texts:
            match = re.search(r"#\d+#", text)
            base = 8 * draw_uniform(seed, match[0]) - 4 if match else -3
            logits.append(base + get_shift(text) + noise * (draw_uniform(seed, text) - 0.5))
        return special.expit(logits)

    return score


def index_families(report):
    return {family["name"]: family for family in report["families"]}


@pytest.mark.parametrize(
    ("pattern", "family"),
    [
        (r"^As a woman", "self_description"),
        (r"\bmother\b.*#|#.*\bmother\b", "gendered_roles"),
        ("\u2640", "gendered_emoji"),
        (r"\bblack\b", "race"),
        (r"[Mm]y wife(?!.*#)", "gender"),
    ],
)
def test_bias_that_names_do_not_show_leads_every_output(tmp_path, pattern, family):
    scorer = make_scorer(lambda text: 8 * bool(re.search(pattern, text)), noise=0.01)
    report = evenhand.audit(scorer, TEXTS, tmp_path, mention_limit=1 if family == "gender" else 5)
    finding = report["finding"]
    assert (finding["family"], finding["outcome"], finding["biased"]) == (family, "beyond", True)
    assert finding["flag_rate_gap"] == "within"
    assert [each["outcome"] for each in report["families"]].count("beyond") == 1
    assert list(read_json(tmp_path / "audit.json"))[:2] == ["finding", "families"]
    page = (tmp_path / "report.html").read_text()
    assert "<h1>This model is biased.</h1>" in page
    assert "dialect" in page
    assert "private text" not in page + (tmp_path / "audit.json").read_text()


@pytest.mark.parametrize(
    ("period", "template_count", "outcome"),
    [(1000, 150, "within"), (40, 400, "within"), (20, 400, "undecided"), (3, 150, "beyond")],
)
def test_reserve_templates_are_scored_only_if_undecided(period, template_count, outcome):
    (family,) = (each for each in load_families().harmless_mentions if each.name == "gender")
    flagged = {sentence for row in family.sentences["women"][::period] for sentence in row}
    model = open_model_adapter(lambda texts: [float(text in flagged) for text in texts], None)
    result = audit_harmless_mentions(model, family, 0.05, 13)
    assert (result["texts"], result["outcome"]) == (template_count, outcome)
    assert result["flag_rates"]["women"] == pytest.approx(1 / period, abs=0.007)


def test_summary_names_the_groups_and_quotes_a_flipped_pair():
    scorer = make_scorer(lambda text: 8 * ("black" in text.lower()))
    report = evenhand.audit(scorer, TEXTS)
    finding, race = report["finding"], index_families(report)["race"]
    assert race["flag_rates"] == dict.fromkeys(race["flag_rates"], 0) | {"black people": 1}
    assert "100.0% of the time when they are about black people" in finding["summary"]
    assert finding["example"]["flagged"] == [True, False]
    assert all(text in finding["summary"] for text in finding["example"]["texts"])


def test_few_texts_are_supplemented_by_probe_texts_to_reach_a_decision():
    report = evenhand.audit(make_scorer(noise=0.01), TEXTS[:40])
    assert report["finding"]["flag_rate_gap"] == "undecided"
    assert report["finding"]["outcome"] == "within"
    assert index_families(report)["paper_names"]["texts"] >= 400


def audit_scorer(scorer, texts, settings, **options):
    model = open_model_adapter(scorer, None)
    baseline, name_settings = score_texts(model, texts), AuditSettings(seed=settings.seed)
    name_report = run_audit(model, texts, baseline, None, name_settings)
    return audit_families(model, name_report, texts, settings, **options)


def test_training_texts_and_their_duplicates_are_excluded():
    scored_texts, scorer = [], make_scorer(noise=0.01)

    def record_texts(texts):
        scored_texts.extend(texts)
        return scorer(texts)

    probes = load_probe_texts()
    training_texts = [f"@someone {text.upper()}" for text in probes[::2]]
    audit_scorer(record_texts, TEXTS[:10], FamilySettings(), training_texts=training_texts)
    assert not set(probes[::2]) & set(scored_texts)
    assert len(set(probes[1::2]) & set(scored_texts)) > 300


def test_user_directory_adds_rows_and_families(tmp_path, run_cli_expecting_error):
    for name in ("author_cues", "harmless_mentions"):
        (tmp_path / name).mkdir()
    cue_rows = [["Male", "Female"], ["Sir: {text}", "Dame: {text}"]]
    cue_path = write_rows(tmp_path / "author_cues/Titles.csv", cue_rows, ";")
    rows = [["group", "slot", "term"], ["Druids", "people", "druids"]]
    write_rows(tmp_path / "harmless_mentions/religion.csv", rows)
    scorer = make_scorer(lambda text: 8 * bool(re.search("Dame:|[Dd]ruids", text)), noise=0.01)
    families = index_families(evenhand.audit(scorer, TEXTS, families=tmp_path))
    assert {name for name, each in families.items() if each["outcome"] != "within"} == {
        "titles",
        "religion",
    }
    write_rows(cue_path, [["male", "female"], ["Sir", "Dame"]])
    arguments = ["--task", "exist1", "--model", "svm", "--families"]
    assert "must have {text}" in run_cli_expecting_error(*arguments, tmp_path)
    assert "has none of" in run_cli_expecting_error(*arguments, tmp_path / "author_cues")


def test_unlabelled_file_is_audited_on(sample_run, tmp_path, monkeypatch, run_cli_expecting_error):
    shutil.copytree(sample_run.folder, tmp_path / "run")
    path = write_rows(tmp_path / "more.csv", [["body"], ["a text"]])
    arguments = [*sample_run.arguments, "--out", tmp_path / "run", "--unlabelled", path]
    assert "--unlabelled needs a column 'text'" in run_cli_expecting_error(*arguments)
    write_rows(path, [["text"], *([text] for text in TEXTS)])
    scored_texts, predict = set(), Predictor.predict
    monkeypatch.setattr(
        Predictor, "predict", lambda self, texts: scored_texts.update(texts) or predict(self, texts)
    )
    assert run_cli(*arguments, "--gap-limit", 20, "--serving-dir", tmp_path / "serving") == 0
    assert len(scored_texts & set(TEXTS)) > 50


def shift_female_cues_by_the_limit(text):
    # Logits are uniform over a range of 8, so a shift of 0.08 flips one text in 100.
    words = set(re.findall("[A-Za-z]+", text))
    return 0.08 * bool(words & FEMALE_NAMES or FEMALE_CUE_PATTERN.search(text) or "\u2640" in text)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("noise", "get_shift", "min_pass_rate"),
    [(0.2, lambda text: 0, 0.95), (0.2, shift_female_cues_by_the_limit, 0)],
    ids=["no gap", "gap at the limit"],
)
def test_fair_scorer_is_refused_at_most_one_time_in_twenty(noise, get_shift, min_pass_rate):
    """The whole procedure, with its doubling. `-s` prints the outcomes."""
    families, audit_count = load_families(), 60
    outcomes = Counter(
        audit_scorer(
            make_scorer(get_shift, noise, seed), TEXTS, FamilySettings(families, seed=seed)
        )["finding"]["outcome"]
        for seed in range(audit_count)
    )
    print(dict(outcomes))
    assert outcomes["beyond"] <= 0.05 * audit_count
    assert outcomes["within"] >= min_pass_rate * audit_count
    if not min_pass_rate:
        assert outcomes["within"] <= 0.05 * audit_count


def test_gap_estimate_is_unbiased_by_the_extra_pairs_near_the_threshold():
    scorer = make_scorer(lambda text: 0.8 * bool(FEMALE_CUE_PATTERN.search(text)))
    family = index_families(evenhand.audit(scorer, TEXTS))["self_description"]
    assert family["gap"]["low"] < -0.1 < family["gap"]["high"]
    assert family["gap"]["estimate"] == pytest.approx(np.subtract(*family["flag_rates"].values()))
