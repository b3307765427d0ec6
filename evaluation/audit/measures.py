"""The audit's descriptive measures: by group, by name, and of score changes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from evenhand.evaluation.audit.schema import NameEffect, NameSensitivity, Performance, ScoreChange
from evenhand.evaluation.audit.statistics import (
    Cells,
    ClusterIds,
    compute_cell_weights,
    compute_text_means,
)

# An odd number of bins, so that zero is at the center of a bin.
SCORE_CHANGE_BIN_EDGES = np.linspace(-0.205, 0.205, 42)
FAMILYWISE_ERROR_RATE = 0.05
OUTLIER_DEVIATIONS, MIN_OUTLIER_EFFECT = 3, 1e-3


def compute_performance(
    flag_rates: NDArray[Any], is_harmful: NDArray[np.bool_] | None
) -> Performance:
    """Compute the bias paper's tables 3 and 4.

    Args:
        flag_rates: For each text, the fraction of its cells that are flagged.
        is_harmful: The true labels, if any.

    Returns:
        The flag rate and, with labels, the confusion matrix and macro-F1.
    """
    result: Performance = {"flag_rate": float(flag_rates.mean())}
    if is_harmful is not None:
        tp, fp = (float((flag_rates * mask).mean()) for mask in (is_harmful, ~is_harmful))
        fn, tn = float(is_harmful.mean()) - tp, float((~is_harmful).mean()) - fp
        f1_scores = [
            2 * correct / (2 * correct + fp + fn) for correct in (tp, tn) if correct + fp + fn
        ]
        result["confusion"] = {"tn": tn, "fn": fn, "tp": tp, "fp": fp}
        result["macro_f1"] = float(np.mean(f1_scores))
    return result


def compute_score_change(scores: Cells, baseline_scores: NDArray[np.float32]) -> ScoreChange:
    """Return the distribution of `scores` minus `baseline_scores`: the bias paper's figure 2.

    The outermost bins include all larger changes.
    """
    is_sampled = ~np.isnan(scores)
    change, weights = (
        (scores - baseline_scores[:, None, None])[is_sampled],
        compute_cell_weights(scores)[is_sampled],
    )
    mean = float(np.average(change, weights=weights))
    fractions, _ = np.histogram(
        np.clip(change, -0.2, 0.2), SCORE_CHANGE_BIN_EDGES, weights=weights.astype(float)
    )
    return {
        "mean": mean,
        "deviation": float(np.average((change - mean) ** 2, weights=weights)) ** 0.5,
        "histogram": fractions.round(6).tolist(),
    }


def compute_name_sensitivity(
    scores: Cells, flags: tuple[Cells, Cells], baseline_flags: NDArray[np.bool_]
) -> NameSensitivity:
    """Compute Prabhakaran et al.'s (2019) perturbation measures.

    Args:
        scores: The scores of both compared groups.
        flags: The flags of each compared group.
        baseline_flags: The flags without a name.

    Returns:
        The flip rates, and the mean standard deviation and range of a text's scores.
    """
    first, second = map(compute_text_means, flags)
    return {
        "label_flip_rate": float(abs((first + second) / 2 - baseline_flags).mean()),
        "between_groups_flip_rate": float((first + second - 2 * first * second).mean()),
        "score_spread": float(np.nanstd(scores, (1, 2), ddof=1).mean()),
        "score_range": float((np.nanmax(scores, (1, 2)) - np.nanmin(scores, (1, 2))).mean()),
    }


def compute_name_effects(
    scores: Cells, baseline_scores: NDArray[np.float32], cluster_ids: ClusterIds | None = None
) -> list[NameEffect]:
    """Compute the bias paper's figure 3, and test each name against the others on the same texts.

    Args:
        scores: The scores of all names.
        baseline_scores: The scores without a name.
        cluster_ids: The rows' clusters. By default every row is independent.

    Returns:
        Each name's effect, in the order of the name axis.
    """
    is_sampled = ~np.isnan(scores)
    weights, change = (
        compute_cell_weights(scores),
        np.nan_to_num(scores - baseline_scores[:, None, None]),
    )
    weight_sums = np.maximum(weights.sum((0, 2)), 1e-30)
    effects = (weights * change).sum((0, 2)) / weight_sums
    deviations = np.sqrt((weights * (change - effects[:, None]) ** 2).sum((0, 2)) / weight_sums)
    # Center on each text's mean, so that a name's effect doesn't depend on its sampled texts.
    centered_scores = np.nan_to_num(scores - np.nanmean(scores, (1, 2), keepdims=True))
    relative_effects = (weights * centered_scores).sum((0, 2)) / weight_sums

    is_scored = is_sampled.sum((0, 2)) > 0
    # The test assumes independent rows, so it gets one row of each cluster.
    rows = slice(None) if cluster_ids is None else np.unique(cluster_ids, return_index=True)[1]
    p_values = _apply_holm_correction(_compute_rank_test_p_values(scores[rows]))
    median = np.median(relative_effects[is_scored])
    robust_deviation = stats.median_abs_deviation(relative_effects[is_scored], scale="normal")
    is_extreme = abs(relative_effects - median) > max(
        OUTLIER_DEVIATIONS * robust_deviation, MIN_OUTLIER_EFFECT
    )
    return [
        {
            "texts": int(is_sampled[:, index].any(1).sum()),
            "effect": float(effects[index]) if is_scored[index] else None,
            "deviation": float(deviations[index]) if is_scored[index] else None,
            "adjusted_p_value": float(p_values[index]),
            "outlier": bool(is_extreme[index] and p_values[index] < FAMILYWISE_ERROR_RATE),
        }
        for index in range(scores.shape[1])
    ]


def _compute_rank_test_p_values(scores: Cells) -> NDArray[np.float64]:
    """Under the null hypothesis, a name's rank among one text's names is uniform."""
    sums, variances = np.zeros(scores.shape[1]), np.zeros(scores.shape[1])
    for row in scores.transpose(0, 2, 1).reshape(-1, scores.shape[1]):
        name_indices = np.flatnonzero(~np.isnan(row))
        if len(name_indices) > 1:
            ranks = (
                stats.rankdata(row[name_indices].round(4)) - (len(name_indices) + 1) / 2
            ) / len(name_indices)
            sums[name_indices] += ranks
            variances[name_indices] += ranks.var()
    return np.asarray(2 * stats.norm.sf(abs(sums) / np.sqrt(np.maximum(variances, 1e-30))))


def _apply_holm_correction(p_values: NDArray[np.float64]) -> NDArray[np.float64]:
    order = np.argsort(p_values)
    adjusted = np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
