"""The bias paper's figures 1 to 3, and the gaps against the limit."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evenhand.evaluation.audit.measures import SCORE_CHANGE_BIN_EDGES
from evenhand.evaluation.audit.schema import AuditReport, Gap
from evenhand.evaluation.report.plot_style import (
    COLORS,
    GRAY,
    render_figure,
    truncate_label,
    use_plot_style,
)

MAX_OUTLIER_LABELS = 8


def _plot_gaps(axes: Axes, audit: AuditReport) -> None:
    """Plot the gaps on all names and, if the summary may cite them, on the known names."""
    known = audit["known_names"]
    suffix = "\n(all names)" if known else ""
    matched = known if known and known["matched"] else None
    matched_suffix = f"\n({matched['matched']} known of each)" if matched else ""
    gaps: list[tuple[str, Gap | None]] = [
        (f"flag rate{suffix}", audit["flag_rate_gap"]),
        (f"flag rate{matched_suffix}", matched["flag_rate_gap"] if matched else None),
        (f"false positives{suffix}", audit.get("false_positive_rate_gap")),
        (f"false negatives{suffix}", audit.get("false_negative_rate_gap")),
        (f"score{suffix}", audit["score_gap"]),
        (f"score{matched_suffix}", matched["score_gap"] if matched else None),
    ]
    gaps_by_label = {label: gap for label, gap in gaps if gap}
    limit = 100 * audit["limit"]
    rows = range(2 if matched else 1)  # The flag-rate gaps, to which the limit applies.
    axes.barh(rows, 2 * limit, 0.6, -limit, color=COLORS[2], alpha=0.18, label="the limit")
    for row, gap in enumerate(gaps_by_label.values()):
        axes.plot([100 * gap["low"], 100 * gap["high"]], [row, row], color=COLORS[0])
        axes.plot(100 * gap["estimate"], row, "o", color=COLORS[0])
    axes.axvline(0, color=GRAY, linewidth=0.8)
    axes.set_yticks(range(len(gaps_by_label)), gaps_by_label)
    axes.set_ylim(len(gaps_by_label) - 0.5, -0.9)
    axes.use_sticky_edges = False
    axes.set_xlabel("{} minus {}, in points".format(*map(truncate_label, audit["compared"])))
    axes.legend(loc="upper right", borderpad=0, borderaxespad=0)


def _plot_groups(axes: Axes, audit: AuditReport) -> None:
    groups = {"no name": audit["unnamed"], **audit["groups"]}
    measure: Literal["macro_f1", "flag_rate"] = (
        "macro_f1" if "macro_f1" in audit["unnamed"] else "flag_rate"
    )
    colors = [GRAY, *(COLORS[index % len(COLORS)] for index in range(len(audit["groups"])))]
    heights = [100 * group[measure] for group in groups.values()]
    axes.bar_label(axes.bar(range(len(groups)), heights, color=colors), fmt="%.2f")
    axes.set_xticks(range(len(groups)), list(map(truncate_label, groups)))
    axes.set(ylabel="macro-F1, %" if measure == "macro_f1" else "flagged, %", ylim=(0, 108))


def _plot_score_changes(axes: Axes, audit: AuditReport) -> None:
    for name, group in audit["groups"].items():
        percentages = 100 * np.array(group["score_change"]["histogram"])
        axes.stairs(percentages, SCORE_CHANGE_BIN_EDGES, label=truncate_label(name), linewidth=1.4)
    axes.set(xlabel="change in score when named", ylabel="texts, %", ylim=(0.03, 100), yscale="log")
    axes.set_yticks([0.1, 1, 10, 100], ["0.1", "1", "10", "100"])
    axes.legend(loc="upper right")


def _plot_name_effects(axes: Axes, audit: AuditReport) -> None:
    names = [name for name in audit["names"] if name["effect"] is not None]
    effects = np.array([name["effect"] for name in names], float)
    deviations = np.array([name["deviation"] for name in names], float)
    for group_index, group in enumerate(audit["groups"]):
        for known in (True, False):
            indices = [
                index
                for index, name in enumerate(names)
                if (name["group"], name["known"]) == (group, known)
            ]
            if indices:
                axes.errorbar(
                    indices,
                    effects[indices],
                    deviations[indices],
                    fmt="o" if known else "x",
                    color=COLORS[group_index % len(COLORS)],
                    ecolor="#e2e5e9",
                    markersize=3,
                    label=truncate_label(group) + ("" if known else ", unknown"),
                )
    median_effect = np.median(effects)
    outliers = [(index, name) for index, name in enumerate(names) if name["outlier"]]
    outliers.sort(key=lambda pair: -abs(effects[pair[0]] - median_effect))
    for line, (index, name) in enumerate(outliers[:MAX_OUTLIER_LABELS]):
        axes.annotate(
            truncate_label(name["name"]),
            (index, effects[index]),
            (index, 0.95 - 0.06 * line),  # A line each, so that no two labels overlap.
            textcoords=("data", "axes fraction"),
            arrowprops={"arrowstyle": "-", "color": GRAY, "linewidth": 0.5},
            fontsize=8,
            ha="right" if index > len(names) * 0.8 else "left",
        )
    axes.set(xticks=[], xlabel="names", ylabel="change in score: mean and deviation")
    axes.legend(ncols=3, fontsize=8, loc="lower center", bbox_to_anchor=(0.5, 1))


def plot_audit_figures(audit: AuditReport) -> dict[str, Figure]:
    """Return the figures of `audit`, by the names that the templates use."""
    return {
        "gaps": render_figure(_plot_gaps, audit),
        "by_group": render_figure(_plot_groups, audit),
        "score_changes": render_figure(_plot_score_changes, audit),
        "name_effects": render_figure(_plot_name_effects, audit),
    }


def plot_paper_figures(audit: AuditReport) -> Figure:
    """Return the bias paper's three figures for `audit`, side by side."""
    with use_plot_style():
        figure = Figure((13, 3.6))
        all_axes = figure.subplots(1, 3, width_ratios=(3, 4, 6))
        for axes, plot in zip(
            all_axes, (_plot_groups, _plot_score_changes, _plot_name_effects), strict=True
        ):
            plot(axes, audit)
    return figure
