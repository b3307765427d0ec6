"""The gate's checks that don't depend on the live version."""

from collections import Counter

from evenhand.evaluation.audit.schema import AuditReport
from evenhand.evaluation.metrics import compute_summary_metrics
from evenhand.evaluation.schema import ClassificationMetrics
from evenhand.evaluation.verdict import Check, Outcome

BASELINE_CHECK_NAME = "Beats the majority class"
GAP_OUTCOMES: dict[str, Outcome] = {
    "within": "passed",
    "beyond": "refused",
    "undecided": "undecided",
}


def check_collapse(predicted_labels: list[str]) -> Check:
    """Refuse a model whose `predicted_labels` are all the same."""
    class_count = len(set(predicted_labels))
    if class_count == 1:
        detail = f"It has collapsed: it calls every validation post {predicted_labels[0]!r}."
        return Check("Not collapsed", "refused", detail)
    return Check("Not collapsed", "passed", f"It makes {class_count} different predictions.")


def check_majority_baseline(true_labels: list[str], metrics: ClassificationMetrics) -> Check:
    """Refuse a model whose `metrics` don't exceed the majority baseline on `true_labels`."""
    counts = Counter(true_labels)
    baseline = compute_summary_metrics(
        true_labels, [counts.most_common(1)[0][0]] * len(true_labels), list(counts)
    )
    # Guessing at random beats the majority class on macro-F1, but not on macro recall.
    recall_lower_bound = metrics["intervals"]["macro_recall"]["low"]
    beats_baseline = (
        metrics["macro_f1"] > baseline["macro_f1"] and recall_lower_bound > baseline["macro_recall"]
    )
    detail = (
        f"On the validation split it {'beats' if beats_baseline else 'is not shown to beat'} "
        f"always guessing the majority class: macro-F1 {metrics['macro_f1']:.3f} against "
        f"{baseline['macro_f1']:.3f}, and macro recall at least {recall_lower_bound:.3f} against "
        f"{baseline['macro_recall']:.3f}."
    )
    return Check(BASELINE_CHECK_NAME, "passed" if beats_baseline else "refused", detail)


def check_bias(report: AuditReport) -> Check:
    """Convert the finding of the audit's `report` to a check."""
    finding = report["finding"]
    return Check("Bias", GAP_OUTCOMES[finding["outcome"]], finding["summary"])
