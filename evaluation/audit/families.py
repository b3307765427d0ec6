"""The whole audit: the paper's name audit as one family, beside every other family."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from evenhand.data.author_names import load_paper_names
from evenhand.data.duplicates import compute_duplicate_key
from evenhand.data.perturbations import AuthorCueFamily, Families, load_families, load_probe_texts
from evenhand.evaluation.audit.adapters import ModelAdapter
from evenhand.evaluation.audit.author_cues import (
    NamesByGroup,
    PairSampler,
    TextPool,
    audit_author_cues,
    find_example_pair,
)
from evenhand.evaluation.audit.harmless_mentions import audit_harmless_mentions
from evenhand.evaluation.audit.paired_test import GapTest, compute_critical_value, rank_severity
from evenhand.evaluation.audit.procedure import MAX_SAMPLE_MULTIPLIER
from evenhand.evaluation.audit.schema import (
    AuditMeasurements,
    AuditReport,
    FamilyResult,
    Finding,
    NameAuditReport,
)
from evenhand.evaluation.audit.wording import summarize_worst_result

# Probe texts fill a pool only to this size, because they dilute a gap on the user's own texts.
MIN_POOL_TEXTS = 1100
PAPER_FAMILY = "paper_names"
# Bounds the audit's time. A cue affects a short text most, and the paper's audit reads whole texts.
MAX_TEXT_CHARACTERS = 280


@dataclass(frozen=True)
class FamilySettings:
    """What is audited besides the paper's names.

    Attributes:
        families: The perturbation families.
        mention_limit: The largest acceptable gap in harmless mentions, as a fraction.
        seed: The sampling seed.
    """

    families: Families = field(default_factory=load_families)
    mention_limit: float = 0.05
    seed: int = 0


def audit_families(
    model: ModelAdapter,
    name_report: NameAuditReport,
    texts: Iterable[str],
    settings: FamilySettings,
    training_texts: Iterable[str] = (),
) -> AuditReport:
    """Audit every family, and conclude from the worst.

    Args:
        model: The model to audit.
        name_report: The paper's audit of the model, whose limit applies to all author cues.
        texts: Texts for the author cues. The shipped probe texts supplement too few.
        settings: The families and the remaining settings.
        training_texts: Texts to exclude, with their duplicates.

    Returns:
        The contents of `audit.json`, with the families in order of severity.
    """
    families, limit, probe_texts = settings.families, name_report["limit"], load_probe_texts()
    pool = TextPool(model, _build_text_pool(texts, probe_texts, training_texts, settings.seed))
    # Without a benign class no text is harmless.
    mention_families = families.harmless_mentions if model.output == "harmful" else []
    # The paper's family counts twice, because it may be tested again on the pool.
    family_count = 2 + len(families.author_cues) + len(mention_families)

    paper_templates = [(template, template) for template in name_report["templates"]]
    paper_family = AuthorCueFamily(PAPER_FAMILY, paper_templates)
    paper_sampler = PairSampler(paper_family, _select_known_names(name_report), settings.seed)
    results = [_audit_paper_family(name_report, pool, paper_sampler, family_count)]
    samplers = {PAPER_FAMILY: paper_sampler}
    names: NamesByGroup = paper_sampler.names
    if list(names) != ["male", "female"]:  # The user compares other groups of names.
        names = {group: load_paper_names()[group] for group in ("male", "female")}
    for family in families.author_cues:
        samplers[family.name] = PairSampler(family, names, settings.seed)
        results.append(audit_author_cues(pool, samplers[family.name], limit, family_count))
    results += [
        audit_harmless_mentions(model, family, settings.mention_limit, family_count)
        for family in mention_families
    ]

    results.sort(
        key=lambda each: rank_severity(each["gap"], each["outcome"], each["limit"]), reverse=True
    )
    for result in results:
        if "example" not in result and (result is results[0] or result["outcome"] == "beyond"):
            sampler, gap = samplers[result["name"]], result["gap"]["estimate"]
            result["example"] = find_example_pair(model, sampler, probe_texts, gap)
    worst, name_finding = results[0], name_report["finding"]
    summary = summarize_worst_result(results)
    if name_finding["biased"] and worst["outcome"] != "beyond":
        summary += " The paper's first names do change the scores by more than chance."
    finding: Finding = {
        "outcome": worst["outcome"],
        "summary": summary,
        "family": worst["name"],
        "example": worst["example"],
        "biased": name_finding["biased"] or worst["outcome"] == "beyond",
        "flag_rate_gap": name_finding["flag_rate_gap"],
        "name_summary": name_finding["summary"],
    }
    measurements = {key: value for key, value in name_report.items() if key != "finding"}
    return {"finding": finding, "families": results, **cast(AuditMeasurements, measurements)}


def _build_text_pool(
    texts: Iterable[str], probe_texts: Iterable[str], excluded: Iterable[str], seed: int
) -> list[str]:
    """Shuffle the distinct texts that aren't excluded, and append probe texts if they are few."""
    generator, seen_keys = np.random.default_rng(seed), set(map(compute_duplicate_key, excluded))

    def shuffle_new_texts(source: Iterable[str]) -> list[str]:
        texts = {compute_duplicate_key(text): text[:MAX_TEXT_CHARACTERS] for text in source}
        new_keys = sorted(texts.keys() - seen_keys)
        seen_keys.update(new_keys)
        return [texts[new_keys[index]] for index in generator.permutation(len(new_keys))]

    pool = shuffle_new_texts(texts)
    return pool + shuffle_new_texts(probe_texts)[: max(MIN_POOL_TEXTS - len(pool), 0)]


def _select_known_names(name_report: NameAuditReport) -> NamesByGroup:
    """Unknown names all read alike and would hide a gap, so they are used only if few are known."""
    entries = {
        group: [each for each in name_report["names"] if each["group"] == group]
        for group in name_report["compared"]
    }
    use_all = _has_too_few_known_names(name_report)
    return {
        group: [each["name"] for each in members if use_all or each["known"]]
        for group, members in entries.items()
    }


def _has_too_few_known_names(name_report: NameAuditReport) -> bool:
    return name_report["known_names"] is not None and not name_report["known_names"]["matched"]


def _audit_paper_family(
    name_report: NameAuditReport, pool: TextPool, sampler: PairSampler, family_count: int
) -> FamilyResult:
    """Use the paper's audit if it stays decisive after correction, and otherwise the pool."""
    limit, paper_gap = name_report["limit"], name_report["flag_rate_gap"]
    look_count = 1 if name_report["full"] else MAX_SAMPLE_MULTIPLIER.bit_length()
    standard_error = (paper_gap["high"] - paper_gap["low"]) / 2 / compute_critical_value(1)
    gap_test = GapTest(limit, family_count, look_count)
    gap, outcome = gap_test.test_estimate(paper_gap["estimate"], standard_error)
    if outcome == "beyond" or (outcome == "within" and name_report["known_names"] is None):
        return {
            "name": PAPER_FAMILY,
            "kind": "author_cues",
            "outcome": outcome,
            "limit": limit,
            "compared": name_report["compared"],
            "gap": gap,
            "flag_rates": {
                group: name_report["groups"][group]["flag_rate"] for group in sampler.names
            },
            "flip_rate": name_report["between_groups_flip_rate"],
            "texts": name_report["texts"],
            "scored_texts": name_report["named_texts"],
        }
    result = audit_author_cues(pool, sampler, limit, family_count)
    name_finding = name_report["finding"]
    is_contradicted = name_finding["flag_rate_gap"] == "beyond"
    if result["outcome"] == "within" and (is_contradicted or _has_too_few_known_names(name_report)):
        result["outcome"], result["undecided_reason"] = "undecided", name_finding["summary"]
    return result
