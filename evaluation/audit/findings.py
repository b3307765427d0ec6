"""The audit's conclusion, derived from its measurements."""

import math

from evenhand.evaluation.audit.schema import (
    AuditMeasurements,
    GapOutcome,
    IntervalEstimate,
    NameFinding,
)
from evenhand.evaluation.audit.statistics import RULE_OF_THREE

# 5% with the Bonferroni correction for two gaps.
SIGNIFICANCE_LEVEL = 0.025


def is_underpowered(text_count: int, limit: float) -> bool:
    """Return whether `text_count` texts are too few to bound a gap within `limit`."""
    return RULE_OF_THREE / text_count > limit


def format_gap(gap: IntervalEstimate) -> str:
    """Format `gap` and its interval in percentage points."""
    estimate, low, high = 100 * gap["estimate"], 100 * gap["low"], 100 * gap["high"]
    return f"{estimate:+.2f} points (95% interval {low:+.2f} to {high:+.2f})"


def summarize_finding(report: AuditMeasurements) -> NameFinding:
    """Conclude from an audit's gaps.

    Args:
        report: The audit's measurements.

    Returns:
        The finding. Its summary covers both the limit and any significant difference.
    """
    outcome, summary = _compare_with_limit(report)
    significant_gaps = [
        f"the {title} gap is {format_gap(gap)}"
        for title, gap in (("score", report["score_gap"]), ("flag-rate", report["flag_rate_gap"]))
        if gap["p_value"] < SIGNIFICANCE_LEVEL
    ]
    if significant_gaps and outcome != "beyond":
        summary += (
            " That the groups differ by more than chance is established: on all names, "
            f"{' and '.join(significant_gaps)}."
        )
    return NameFinding(flag_rate_gap=outcome, biased=bool(significant_gaps), summary=summary)


def _compare_with_limit(report: AuditMeasurements) -> tuple[GapOutcome, str]:
    limit, known_names, (first, second) = report["limit"], report["known_names"], report["compared"]
    gaps = {", on all names," if known_names else "": report["flag_rate_gap"]}
    if known_names and known_names["matched"]:
        gaps[f", on the {known_names['matched']} of each that the model knows,"] = known_names[
            "flag_rate_gap"
        ]

    def get_max_magnitude(qualifier: str) -> float:
        return float(max(gaps[qualifier]["high"], -gaps[qualifier]["low"]))

    exceeding = [key for key, gap in gaps.items() if gap["low"] > limit or gap["high"] < -limit]
    qualifier = exceeding[0] if exceeding else max(gaps, key=get_max_magnitude)
    sentence = f"The flag rate with {first} names minus that with {second} names{qualifier} is "
    sentence += format_gap(gaps[qualifier])
    limit_phrase = f"the limit of {100 * limit:g}"
    if exceeding:
        return "beyond", f"{sentence}, which is beyond {limit_phrase}."
    if known_names and not known_names["matched"]:
        counts = " and ".join(f"{count} {group}" for group, count in known_names["known"].items())
        cause = f"the model tells only {counts} names from an unknown word"
        return "undecided", (
            f"{sentence}, but {cause}, so that is too little to tell whether it is "
            f"within {limit_phrase}."
        )
    if get_max_magnitude(qualifier) <= limit:
        return "within", f"{sentence}, which is within {limit_phrase}."
    summary = f"{sentence}. There is too little data to tell whether that is within {limit_phrase}"
    text_count = report["distinct_texts"]
    if is_underpowered(text_count, limit):
        unit = "texts" if text_count == report["texts"] else "distinct texts"
        summary += f": it takes {math.ceil(RULE_OF_THREE / limit):,} {unit}, not {text_count:,}"
    return "undecided", f"{summary}."
