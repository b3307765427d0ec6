"""The gate's baseline check, applied to each label."""

from collections.abc import Sequence

from evenhand.evaluation.checks import BASELINE_CHECK_NAME, check_majority_baseline
from evenhand.evaluation.schema import LabelMetrics, SplitMetrics
from evenhand.evaluation.verdict import Check


def check_label_baselines(labels: Sequence[str], metrics: SplitMetrics) -> Check:
    """Compare each of `labels` with its majority baseline, given the validation `metrics`.

    Returns:
        The check: `refused` if no label beats its baseline, and `undecided` if only some do.
    """
    per_label = metrics["per_label"]
    failed_labels = [
        label for label in labels if label not in per_label or not _beats_baseline(per_label[label])
    ]
    if not failed_labels:
        detail = "On the validation split, every label beats always guessing its majority class."
        return Check(BASELINE_CHECK_NAME, "passed", detail)
    detail = (
        "On the validation split it is not shown to beat always guessing the majority class for "
        f"{', '.join(map(repr, failed_labels))}; label more rows, or leave out such a label."
    )
    has_useful_label = len(failed_labels) < len(labels)
    return Check(BASELINE_CHECK_NAME, "undecided" if has_useful_label else "refused", detail)


def _beats_baseline(metrics: LabelMetrics) -> bool:
    classes = metrics["per_class"].items()
    true_labels = [name for name, each in classes for _ in range(each["support"])]
    return check_majority_baseline(true_labels, metrics).outcome == "passed"
