"""The gap between two groups of names, with an interval that treats texts and names as samples.

The text is the unit: each contributes the difference between its two groups' means. The variance is
that of those differences, which includes the noise of sampling the grid, plus each group's variance
between names, as in multi-way clustering (Cameron, Gelbach and Miller 2011). Rows that repeat
one text form one cluster, which counts as one text.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from evenhand.evaluation.audit.schema import Gap, TTest

Cells = NDArray[np.float32]  # One group's [texts, names, templates], NaN where not sampled.
ClusterIds = NDArray[np.int64]  # For each row; duplicates of one text share an id.

# With no event in n trials, the 95% upper bound of the event rate is 3/n.
RULE_OF_THREE = 3
MIN_SCORE_MARGIN = 1e-5


def compute_text_means(cells: Cells) -> NDArray[np.float64]:
    """Return each text's mean over its sampled `cells`."""
    return np.asarray(np.nanmean(cells, (1, 2), dtype=float))


def compute_cell_weights(cells: Cells) -> NDArray[np.float32]:
    """Return weights for `cells` that sum to 1, with an equal total for each text."""
    is_sampled = ~np.isnan(cells)
    return np.asarray(is_sampled / (is_sampled.sum((1, 2), keepdims=True) * len(cells)), np.float32)


def estimate_gap(
    first: Cells, second: Cells, are_flags: bool, cluster_ids: ClusterIds | None = None
) -> Gap:
    """Estimate the first group's mean minus the second's, with a 95% interval.

    Args:
        first: The first group's cells.
        second: The second group's cells, for the same rows.
        of_flags: Whether the cells are flags, to which the rule of three applies.
        cluster_ids: The rows' clusters. By default every row is independent.

    Returns:
        The gap. Every row has equal weight in the estimate.
    """
    cluster_ids = np.arange(len(first)) if cluster_ids is None else cluster_ids
    _, clusters, sizes = np.unique(cluster_ids, return_inverse=True, return_counts=True)
    cluster_count = len(sizes)
    first_means, second_means = compute_text_means(first), compute_text_means(second)
    differences = first_means - second_means
    estimate = float(differences.mean())
    if cluster_count < 2:
        return Gap(estimate=estimate, low=-1.0, high=1.0, p_value=1.0)
    # The cluster-robust variance. With clusters of one row, `totals` equals `differences`.
    totals = (np.bincount(clusters, differences) - estimate * (sizes - 1)) / sizes.mean()
    variance_components = [
        (float(totals.var(ddof=1)) / cluster_count, cluster_count - 1),
        _estimate_name_variance(first, second_means + estimate, clusters),
        _estimate_name_variance(second, first_means - estimate, clusters),
    ]
    variance = sum(component for component, _ in variance_components)
    # Satterthwaite's degrees of freedom, which matter when a group has few names.
    degrees_of_freedom = (
        variance**2 / sum(component**2 / degrees for component, degrees in variance_components)
        if variance
        else cluster_count
    )
    quantile = float(stats.t.ppf(0.975, degrees_of_freedom))
    margin = max(
        quantile * variance**0.5, RULE_OF_THREE / cluster_count if are_flags else MIN_SCORE_MARGIN
    )
    p_value = 2 * float(stats.t.sf(abs(estimate) / margin * quantile, degrees_of_freedom))
    low, high = max(estimate - margin, -1.0), min(estimate + margin, 1.0)
    return Gap(estimate=estimate, low=low, high=high, p_value=p_value)


def _estimate_name_variance(
    cells: Cells, expected: NDArray[np.float64], clusters: ClusterIds
) -> tuple[float, int]:
    """Return the variance due to the sampling of names, and its degrees of freedom."""
    name_count = cells.shape[1]
    if name_count < 2:
        return 0.0, 1
    row_contributions = np.nansum(
        compute_cell_weights(cells) * (cells - expected[:, None, None]), 2
    )
    contributions = np.zeros((clusters.max() + 1, name_count))
    np.add.at(contributions, clusters, row_contributions)
    # Products within a cluster are left out, because the variance between texts has them.
    variance = (
        float((contributions.sum(0) ** 2).sum() - (contributions**2).sum())
        * name_count
        / (name_count - 1)
    )
    return max(variance, 0.0), name_count - 1


def compute_paper_t_test(first: Cells, second: Cells) -> TTest:
    """Test whether the flags `first` exceed `second`, as in the bias paper's table 5.

    The test is one-sided, and assumes that all cells are independent.
    """
    summaries = []
    for flags in (first, second):
        rate = float(compute_text_means(flags).mean())
        summaries += [rate, (rate * (1 - rate)) ** 0.5, int((~np.isnan(flags)).sum())]
    if not any(summaries[1::3]):
        return {"t": None, "p_value": None}
    result = stats.ttest_ind_from_stats(*summaries, alternative="greater")
    return {"t": float(result.statistic), "p_value": float(result.pvalue)}
