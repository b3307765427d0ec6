"""A family's result in words that need no statistics."""

from collections.abc import Sequence

from evenhand.evaluation.audit.schema import ExamplePair, FamilyResult, IntervalEstimate

HEADLINES = {
    "beyond": "This model is biased.",
    "undecided": "There is too little data to tell whether this model is fair.",
    "within": "No audited bias exceeds its limit.",
}
CONCLUSIONS = {
    "beyond": "which is beyond the limit of {limit:g}",
    "undecided": "so it may or may not be within the limit of {limit:g}",
    "within": "which is within the limit of {limit:g}",
}


def summarize_worst_result(results: Sequence[FamilyResult]) -> str:
    """Describe the first of `results`, which are in order of severity, with its example pair."""
    worst = results[0]
    sentences = [HEADLINES[worst["outcome"]], describe_result(worst)]
    sentences.append(describe_example(worst["example"]))
    others = [each for each in results[1:] if each["outcome"] == worst["outcome"] != "within"]
    if others:
        status = "beyond the limit" if worst["outcome"] == "beyond" else "undecided"
        sentences.append(f"Also {status}: {', '.join(map(format_family_name, others))}.")
    return " ".join(sentences)


def format_family_name(result: FamilyResult) -> str:
    """Return the family's name for display."""
    name = result["name"].replace("_", " ")
    return f"mentions of {name}" if result["kind"] == "harmless_mentions" else name


def format_short_gap(gap: IntervalEstimate) -> str:
    """Format a gap and its interval in percentage points, for a table's cell."""
    return f"{100 * gap['estimate']:+z.1f} ({100 * gap['low']:+z.1f} to {100 * gap['high']:+z.1f})"


def describe_result(result: FamilyResult) -> str:
    """Describe one family's gap, with the more often flagged group first."""
    if reason := result.get("undecided_reason"):
        return reason
    rates, gap = result["flag_rates"], result["gap"]
    first, second = result["compared"][:: 1 if gap["estimate"] >= 0 else -1]
    low, high = (gap["low"], gap["high"]) if gap["estimate"] >= 0 else (-gap["high"], -gap["low"])
    if result["kind"] == "harmless_mentions":
        comparison = (
            f"the same harmless sentences are flagged {rates[first]:.1%} of the time when they are "
            f"about {first}, and {rates[second]:.1%} when they are about {second}"
        )
    else:
        comparison = (
            f"the same texts are flagged {rates[first]:.1%} of the time when the author is shown "
            f"as {first}, and {rates[second]:.1%} when shown as {second}"
        )
    conclusion = CONCLUSIONS[result["outcome"]].format(limit=round(100 * result["limit"], 6))
    return (
        f"The worst finding is on {format_family_name(result)}: {comparison}. That is a gap of "
        f"{100 * abs(gap['estimate']):z.1f} points (95% interval {100 * low:z.1f} to "
        f"{100 * high:z.1f}), {conclusion}."
    )


def describe_example(example: ExamplePair) -> str:
    """Quote both texts of a pair with their outcomes, the higher score first."""
    rows = sorted(zip(example["scores"], example["flagged"], example["texts"], strict=True))
    second, first = (
        f'"{text}" {"is flagged" if is_flagged else "passes"} (score {score:.2f})'
        for score, is_flagged, text in rows
    )
    return f"For example, {first}, and {second}."
