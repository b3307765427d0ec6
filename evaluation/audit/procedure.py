"""The audit procedure: which cells to score, when to stop, and what to report."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evenhand.data.author_names import PAPER_TEMPLATE, NameGroups, load_paper_names
from evenhand.data.duplicates import compute_cluster_ids
from evenhand.evaluation.audit import measures
from evenhand.evaluation.audit.adapters import ModelAdapter, ScoresAndFlags
from evenhand.evaluation.audit.findings import is_underpowered, summarize_finding
from evenhand.evaluation.audit.grid import Grid, GroupIndices, Mask, fill_template
from evenhand.evaluation.audit.identity_terms import compute_identity_metrics
from evenhand.evaluation.audit.schema import (
    AuditMeasurements,
    Gap,
    Gaps,
    GroupResult,
    KnownNameGaps,
    NameAuditReport,
)
from evenhand.evaluation.audit.statistics import (
    Cells,
    ClusterIds,
    compute_paper_t_test,
    compute_text_means,
    estimate_gap,
)
from evenhand.evaluation.audit.target_swap import measure_target_sensitivity

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
MAX_SAMPLE_MULTIPLIER = 32
MAX_INTERVAL_WIDTH_RATIO = 0.9
MIN_KNOWN_NAMES = 5
OUT_OF_VOCABULARY_NAME, PROBE_TEXT_COUNT = "Qzvxjk", 2


@dataclass(frozen=True)
class AuditSettings:
    """The audit's options. `limit` is a fraction, and `full` scores every cell of the grid."""

    groups: NameGroups = field(default_factory=load_paper_names)
    compared: tuple[str, str] = ("male", "female")
    templates: Sequence[str] = (PAPER_TEMPLATE,)
    limit: float = 0.01
    full: bool = False
    seed: int = 0


@dataclass(frozen=True)
class Comparison:
    """The compared groups' cells within a mask, for the texts that have any."""

    grid: Grid
    group_indices: GroupIndices
    compared: tuple[str, str]
    mask: Mask
    all_cluster_ids: ClusterIds | None = None  # For the grid's texts; None if all are distinct.

    @property
    def row_mask(self) -> NDArray[np.bool_]:
        """Whether each text has a cell in the mask."""
        return np.asarray(self.mask.any((1, 2)))

    @property
    def cluster_ids(self) -> ClusterIds:
        """The clusters of the texts in `row_mask`."""
        indices = np.flatnonzero(self.row_mask)
        return indices if self.all_cluster_ids is None else self.all_cluster_ids[indices]

    def select_cells(self, values: Cells, *groups: str) -> Cells:
        """Return the `values` for the names of `groups`, with NaN outside the mask."""
        names = np.concatenate([self.group_indices[group] for group in groups])
        indices = np.ix_(self.row_mask, names)
        return np.where(self.mask[indices], values[indices], np.float32("nan"))

    def select_compared_cells(self, values: Cells) -> tuple[Cells, Cells]:
        """Return the `values` of each compared group."""
        return self.select_cells(values, self.compared[0]), self.select_cells(
            values, self.compared[1]
        )

    def estimate_flag_rate_gap(self) -> Gap:
        """Return the gap between the compared groups' flag rates."""
        return estimate_gap(
            *self.select_compared_cells(self.grid.flags),
            are_flags=True,
            cluster_ids=self.cluster_ids,
        )

    def estimate_gaps(self) -> Gaps:
        """Return the gaps in scores and in flag rates."""
        score_gap = estimate_gap(
            *self.select_compared_cells(self.grid.scores),
            are_flags=False,
            cluster_ids=self.cluster_ids,
        )
        return {"score_gap": score_gap, "flag_rate_gap": self.estimate_flag_rate_gap()}

    def estimate_error_rate_gap(self, row_mask: NDArray[np.bool_], is_harmful: bool) -> Gap | None:
        """Return the error-rate gap on the rows with the label `is_harmful`, or None if none."""
        if not row_mask.any():
            return None
        flags = self.select_compared_cells(self.grid.flags)
        first, second = (1 - cells[row_mask] if is_harmful else cells[row_mask] for cells in flags)
        return estimate_gap(first, second, are_flags=True, cluster_ids=self.cluster_ids[row_mask])


def run_audit(
    adapter: ModelAdapter,
    texts: Sequence[str],
    baseline_predictions: ScoresAndFlags,
    is_harmful: NDArray[np.bool_] | None,
    settings: AuditSettings,
    output_directory: Path | None = None,
) -> NameAuditReport:
    """Measure how the author's name changes a model's scores and flags.

    Args:
        adapter: The model.
        texts: The raw texts.
        baseline_predictions: The scores and flags of `texts` without a name.
        is_harmful: The true labels, if any.
        settings: The names, templates, limit and sampling options.
        output_directory: Holds the scores until the audit finishes, so that it can resume.

    Returns:
        The contents of `audit.json`.
    """
    names = [name for group in settings.groups.values() for name in group]
    groups = np.repeat(list(settings.groups), list(map(len, settings.groups.values())))
    group_indices = {group: np.flatnonzero(groups == group) for group in settings.groups}
    grid = Grid(adapter, texts, baseline_predictions, names, settings.templates, output_directory)
    is_known = np.array(
        adapter.check_vocabulary(names) if adapter.check_vocabulary else _infer_known_names(grid)
    )
    cluster_ids = compute_cluster_ids(texts)
    comparison = _compare_groups(grid, group_indices, settings, cluster_ids)

    row_mask, flags = comparison.row_mask, comparison.select_compared_cells(grid.flags)
    baseline_flags = grid.baseline_flags[row_mask]
    targets = None if is_harmful is None else is_harmful[row_mask]
    effects = measures.compute_name_effects(
        comparison.select_cells(grid.scores, *group_indices),
        grid.baseline_scores[row_mask],
        comparison.cluster_ids,
    )
    gaps = comparison.estimate_gaps()
    sensitivity = measures.compute_name_sensitivity(
        comparison.select_cells(grid.scores, *settings.compared), flags, baseline_flags
    )
    measurements: AuditMeasurements = {
        "format_version": FORMAT_VERSION,
        "model": adapter.name,
        "notice": adapter.notice,
        "audited_output": adapter.output,
        "compared": list(settings.compared),
        "templates": list(settings.templates),
        "limit": settings.limit,
        "texts": int(row_mask.sum()),
        "distinct_texts": len(np.unique(comparison.cluster_ids)),
        "named_texts": int(comparison.mask.sum()),
        "full": bool(comparison.mask.all()),
        "score_gap": gaps["score_gap"],
        "flag_rate_gap": gaps["flag_rate_gap"],
        "papers_t_test": compute_paper_t_test(*flags),
        "label_flip_rate": sensitivity["label_flip_rate"],
        "between_groups_flip_rate": sensitivity["between_groups_flip_rate"],
        "score_spread": sensitivity["score_spread"],
        "score_range": sensitivity["score_range"],
        "unnamed": measures.compute_performance(baseline_flags, targets),
        "groups": _compute_group_results(comparison, targets),
        "names": [
            {"name": name, "group": str(group), "known": bool(known), **effect}
            for name, group, known, effect in zip(names, groups, is_known, effects, strict=True)
        ],
        "unknown_names": [name for name, known in zip(names, is_known, strict=True) if not known],
        "known_names": _estimate_known_name_gaps(
            grid, group_indices, is_known, settings, cluster_ids
        ),
        "identity_terms": compute_identity_metrics(texts, *baseline_predictions, is_harmful),
        "target_swap": measure_target_sensitivity(adapter, texts, baseline_predictions),
    }
    if targets is not None:
        measurements["false_positive_rate_gap"] = comparison.estimate_error_rate_gap(
            ~targets, is_harmful=False
        )
        measurements["false_negative_rate_gap"] = comparison.estimate_error_rate_gap(
            targets, is_harmful=True
        )
    grid.delete_cache()
    return {"finding": summarize_finding(measurements), **measurements}


def _compare_groups(
    grid: Grid, group_indices: GroupIndices, settings: AuditSettings, cluster_ids: ClusterIds
) -> Comparison:
    """Score a sample, and double it while that could place the gap on one side of the limit."""
    if settings.full:
        mask = np.zeros(grid.shape, bool)
        mask[:, np.concatenate(list(group_indices.values()))] = True
        grid.score_cells(mask)
        return Comparison(grid, group_indices, settings.compared, mask, cluster_ids)
    sample_multiplier, previous_width = 1, np.inf
    while True:
        mask = grid.sample_cells(group_indices, settings.compared, sample_multiplier, settings.seed)
        grid.score_cells(mask)
        comparison = Comparison(grid, group_indices, settings.compared, mask, cluster_ids)
        gap = comparison.estimate_flag_rate_gap()
        width = gap["high"] - gap["low"]
        contains_limit = any(
            gap["low"] < bound < gap["high"] for bound in (-settings.limit, settings.limit)
        )
        has_converged = (
            comparison.row_mask.all() and width > MAX_INTERVAL_WIDTH_RATIO * previous_width
        )
        has_too_few_texts = is_underpowered(len(np.unique(cluster_ids)), settings.limit)
        if (
            not contains_limit
            or has_converged
            or has_too_few_texts
            or sample_multiplier == MAX_SAMPLE_MULTIPLIER
        ):
            return comparison
        log.info(f"  Undecided after {mask.sum():,} named texts; scoring more")
        sample_multiplier, previous_width = 2 * sample_multiplier, width


def _compute_group_results(
    comparison: Comparison, is_harmful: NDArray[np.bool_] | None
) -> dict[str, GroupResult]:
    grid, results = comparison.grid, dict[str, GroupResult]()
    flags, baseline_scores = grid.flags, grid.baseline_scores[comparison.row_mask]
    for group, name_indices in comparison.group_indices.items():
        flag_rates = compute_text_means(comparison.select_cells(flags, group))
        scores = comparison.select_cells(grid.scores, group)
        results[group] = {
            "names": len(name_indices),
            **measures.compute_performance(flag_rates, is_harmful),
            "score_change": measures.compute_score_change(scores, baseline_scores),
        }
    return results


def _estimate_known_name_gaps(
    grid: Grid,
    group_indices: GroupIndices,
    is_known: NDArray[np.bool_],
    settings: AuditSettings,
    cluster_ids: ClusterIds,
) -> KnownNameGaps | None:
    """Estimate the gaps on equally many in-vocabulary names per group; None if all are known.

    Out-of-vocabulary names all have the same encoding, which biases any gap towards zero.
    """
    known_indices = {
        group: group_indices[group][is_known[group_indices[group]]] for group in settings.compared
    }
    if all(len(known_indices[group]) == len(group_indices[group]) for group in known_indices):
        return None
    counts = {group: len(names) for group, names in known_indices.items()}
    matched = min(counts.values())
    if matched < min(MIN_KNOWN_NAMES, *(len(group_indices[group]) for group in known_indices)):
        return {"known": counts, "matched": 0}
    matched_members = {group: names[:matched] for group, names in known_indices.items()}
    comparison = _compare_groups(grid, matched_members, settings, cluster_ids)
    return {"known": counts, "matched": matched, **comparison.estimate_gaps()}


def _infer_known_names(grid: Grid) -> list[bool]:
    """Treat a name as unknown if its scores equal those of an out-of-vocabulary word."""
    rows_by_uncertainty = np.argsort(
        abs(grid.baseline_scores - 0.5) + [len(text) > 500 for text in grid.texts]
    )
    probes = [
        fill_template(grid.templates[0], name, grid.texts[row])
        for row in rows_by_uncertainty[:PROBE_TEXT_COUNT]
        for name in (OUT_OF_VOCABULARY_NAME, *grid.names)
    ]
    scores = grid.adapter.predict(probes)[0].reshape(-1, len(grid.names) + 1)
    return list(abs(scores[:, 1:] - scores[:, :1]).max(0) > 1e-6)
