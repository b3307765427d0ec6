"""Plots of a run's training and of its scores on the test split."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evenhand.evaluation.report.plot_style import COLORS, GRAY, render_figure, truncate_label
from evenhand.evaluation.schema import Reliability, RunMetrics, ThresholdMetrics

MAX_ANNOTATED_CLASSES = 8


def _plot_learning_curves(axes: Axes, metrics: RunMetrics) -> None:
    history = metrics["training"]["history"]
    titles = {"loss": "training loss", "macro_f1": "validation macro-F1"}
    for name, title in titles.items():
        axes.plot(range(1, len(history) + 1), [epoch[name] for epoch in history], "o-", label=title)
    if (best_epoch := metrics["training"]["best_epoch"]) is not None:
        axes.axvline(best_epoch, color=GRAY, linestyle=":", label="kept")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="epoch", ylim=(0, None))
    axes.legend()


def _plot_confusion_matrix(axes: Axes, metrics: RunMetrics) -> None:
    fractions = np.array(metrics["errors"]["normalised_confusion_matrix"])
    axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    indices, is_annotated = range(len(fractions)), len(fractions) <= MAX_ANNOTATED_CLASSES
    names = [
        f"{truncate_label(label)} {index + 1}" for index, label in enumerate(metrics["labels"])
    ]
    axes.set_yticks(indices, names, fontsize=8 if is_annotated else 4)
    axes.set_xticks(
        indices, [str(index + 1) for index in indices], fontsize=8 if is_annotated else 4
    )
    axes.set_xlabel("predicted class")
    for (row, column), fraction in np.ndenumerate(fractions) if is_annotated else ():
        color = "white" if fraction > 0.5 else "black"
        axes.text(column, row, f"{fraction:.0%}", ha="center", va="center", color=color, fontsize=8)


def _plot_precision_recall(axes: Axes, table: list[ThresholdMetrics]) -> None:
    rows = [row for row in table if None not in (row["precision"], row["recall"])]
    recalls = np.array([row["recall"] for row in rows], float)
    precisions = np.array([row["precision"] for row in rows], float)
    axes.plot(recalls, precisions)
    for row, recall, precision in zip(rows, recalls, precisions, strict=True):
        if row["chosen"]:
            label = f"the threshold, {row['threshold']:.2f}"
            axes.plot(recall, precision, "o", color=COLORS[1], label=label)
            axes.legend(loc="lower left")
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))


def _plot_reliability(axes: Axes, reliability: Reliability) -> None:
    bins = reliability["bins"]
    axes.plot([0, 1], [0, 1], color=GRAY, linestyle=":")
    axes.plot([each["predicted"] for each in bins], [each["observed"] for each in bins], "o-")
    axes.set(xlabel="predicted probability", ylabel="share of posts where it was so")


def plot_run_figures(metrics: RunMetrics) -> dict[str, Figure]:
    """Return the figures that apply to `metrics`, by the names that the templates use."""
    test, figures = metrics["test"], {}
    if metrics["training"]["history"]:
        figures["learning_curves"] = render_figure(_plot_learning_curves, metrics)
    if "per_label" in test:
        for label, each in test["per_label"].items():
            figures |= {
                f"reliability/{label}": render_figure(_plot_reliability, each["calibration"]),
                f"precision_and_recall/{label}": render_figure(
                    _plot_precision_recall, each["thresholds"]
                ),
            }
        return figures
    figures["confusion_matrix"] = render_figure(_plot_confusion_matrix, metrics)
    figures["reliability"] = render_figure(_plot_reliability, test["calibration"])
    if metrics["benign"]:
        figures["precision_and_recall"] = render_figure(_plot_precision_recall, test["thresholds"])
    return figures
