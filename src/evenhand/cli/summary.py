"""A finished run or audit, as text for the terminal."""

from string import ascii_uppercase

from tabulate import tabulate

from evenhand.evaluation.audit.findings import format_gap
from evenhand.evaluation.audit.schema import AuditReport
from evenhand.evaluation.audit.wording import format_family_name, format_short_gap
from evenhand.evaluation.schema import RunMetrics, SummaryMetricName
from evenhand.orchestration.run import Run

MAX_CONFUSION_MATRIX_CLASSES = 10
SUMMARY_METRIC_TITLES: dict[SummaryMetricName, str] = {
    "macro_f1": "macro-F1",
    "accuracy": "accuracy",
    "macro_precision": "macro precision",
    "macro_recall": "macro recall",
}


def format_run_summary(run: Run) -> str:
    """Return the scores, audit findings and output locations of `run`."""
    metrics, test = run.metrics, run.metrics["test"]
    title = f"{metrics['name']}, model {metrics['model']}, on {test['rows']:,} test posts"
    sections = [
        title,
        _format_summary_metrics(metrics),
        _format_label_table(metrics) if "per_label" in test else _format_class_table(metrics),
        _format_term_table(metrics),
    ]
    if counts := test.get("flag_counts"):
        sections.append(
            "It caught {caught:,} of the {harmful:,} harmful test posts, and flagged "
            "{false_positives:,} of the {harmless:,} harmless ones.".format(**counts)
        )
    glove = metrics["training"]["glove"]
    if glove and glove["partial"]:
        sections.append(
            f"{glove['file']} is only part of GloVe, so this reproduces no paper's row."
        )
    if run.audit:
        sections.append(format_audit_summary(run.audit))
    if run.verdict and run.verdict.pushed:
        if run.verdict.outcome != "passed":
            reason = (
                "it only advises on the sample" if run.verdict.advisory else "it was overridden"
            )
            sections.append(f"The gate's verdict is {run.verdict.outcome}, but {reason}.")
        sections.append(f"Pushed as {run.verdict.pushed}")
    sections.append(
        f"The model and its {'report.html' if run.audit else 'scores'} are in {run.folder}"
    )
    return "\n\n".join(filter(None, sections))


def format_audit_summary(audit: AuditReport) -> str:
    """Return the worst finding of `audit`, a table of its families, and the paper's measures."""
    rows = [
        [
            format_family_name(each),
            each["outcome"],
            " minus ".join(each["compared"]),
            format_short_gap(each["gap"]),
            100 * each["limit"],
        ]
        for each in audit["families"]
    ]
    headers = ["family", "outcome", "compared", "gap in points (95% interval)", "limit"]
    unknown_count = len(audit["unknown_names"])
    lines = [
        f"{audit['finding']['summary']}\n\n{tabulate(rows, headers)}\n",
        f"The paper's audit of {audit['texts']:,} texts under {len(audit['names']):,} names"
        + (f", of which the model doesn't know {unknown_count:,}" if unknown_count else ""),
        audit["finding"]["name_summary"],
        f"The gap in scores is {format_gap(audit['score_gap'])}.",
        f"Naming an author changes the flag of {audit['label_flip_rate']:.1%} of the texts.",
    ]
    return "\n".join(lines)


def _format_summary_metrics(metrics: RunMetrics) -> str:
    test, published = metrics["test"], metrics.get("published", [])
    rows = [
        [
            title,
            test[name],
            "{low:.3f} to {high:.3f}".format(**test["intervals"][name]),
            *(row.get(name) for row in published),
        ]
        for name, title in SUMMARY_METRIC_TITLES.items()
    ]
    published_headers = [
        "the paper's row" if row["model"] == metrics["model"] else "the paper's best"
        for row in published
    ]
    headers = ["", "score", "95% interval", *published_headers]
    return tabulate(rows, headers, floatfmt=".3f")


def _format_class_table(metrics: RunMetrics) -> str:
    test, labels = metrics["test"], metrics["labels"]
    letters = ascii_uppercase[: len(labels)] if len(labels) <= MAX_CONFUSION_MATRIX_CLASSES else ""
    rows = [
        [
            f"{letters[index : index + 1]} {label}",
            *test["per_class"][label].values(),
            *predicted[: len(letters)],
        ]
        for index, (label, predicted) in enumerate(
            zip(labels, test["confusion_matrix"], strict=True)
        )
    ]
    columns = [f"as {letter}" for letter in letters]
    return tabulate(
        rows,
        ["class", "precision", "recall", "F1", "posts", *columns],
        floatfmt=".3f",
        disable_numparse=[0],
    )


def _format_label_table(metrics: RunMetrics) -> str:
    rows = []
    for label, each in metrics["test"]["per_label"].items():
        precision, recall, f1, support = each["per_class"][label].values()
        interval = "{low:.3f} to {high:.3f}".format(**each["intervals"]["f1"])
        threshold = metrics["thresholds"][label]
        rows.append([label, threshold, precision, recall, f1, interval, support, each["rows"]])
    headers = ["label", "threshold", "precision", "recall", "F1", "95% interval", "posts", "known"]
    return tabulate(rows, headers, floatfmt=".3f", disable_numparse=[0])


def _format_term_table(metrics: RunMetrics) -> str:
    benign = metrics["benign"]
    rows = [
        [name, group["texts"], *(1 - (group[key][benign] or 0) for key in ("true", "predicted"))]
        for name, group in metrics["errors"]["terms"].items()
        if benign and group["texts"]
    ]
    headers = ["posts with", "posts", "labelled harmful", "flagged"]
    return tabulate(rows, headers, floatfmt=".0%") if rows else ""
