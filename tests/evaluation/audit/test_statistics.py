"""The audit's statistics, on seeded simulations with known parameters."""

import numpy as np
import pytest
from scipy import special, stats

from evenhand.evaluation.audit import measures
from evenhand.evaluation.audit.adapters import ModelAdapter
from evenhand.evaluation.audit.grid import Grid
from evenhand.evaluation.audit.procedure import Comparison
from evenhand.evaluation.audit.statistics import compute_paper_t_test, estimate_gap

TEXT_COUNT, NAME_COUNT, TRIAL_COUNT = 500, 60, 400
GROUP_INDICES = {"male": np.arange(NAME_COUNT), "female": np.arange(NAME_COUNT, 2 * NAME_COUNT)}
GROUPS = tuple(GROUP_INDICES)


def simulate_scores(seed, injected_effect=0.0, name_spread=0.15, text_count=TEXT_COUNT):
    """Simulate scores with a text effect, a name effect and their interaction."""
    random = np.random.default_rng(seed)
    baseline = random.normal(-1, 2, text_count)
    name_effects = random.normal(0, name_spread, 2 * NAME_COUNT) + injected_effect * (
        np.arange(2 * NAME_COUNT) < NAME_COUNT
    )
    logits = baseline[:, None] + name_effects + random.normal(0, 0.2, (text_count, 2 * NAME_COUNT))
    return special.expit(baseline).astype(np.float32), special.expit(logits)[:, :, None]


def simulate_comparison(seed, full, **settings):
    baseline, scores = simulate_scores(seed, **settings)
    baseline_predictions = baseline, baseline >= 0.5
    grid = Grid(
        ModelAdapter("", None), [""] * TEXT_COUNT, baseline_predictions, [""] * 2 * NAME_COUNT, [""]
    )
    grid._cells[:] = scores, (scores >= 0.5) + 1
    mask = np.ones(grid.shape, bool) if full else grid.sample_cells(GROUP_INDICES, GROUPS, 1, seed)
    return Comparison(grid, GROUP_INDICES, GROUPS, mask)


def is_rate_at_most(rate, outcomes):
    """Return False only if the rate of `outcomes` is significantly above `rate`."""
    return stats.binomtest(sum(outcomes), len(outcomes), rate, "greater").pvalue > 0.05


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("name_spread", [0, 0.3])
def test_false_positive_rate_is_at_most_five_percent(full, name_spread):
    gaps = [
        simulate_comparison(seed, full, name_spread=name_spread).estimate_gaps()
        for seed in range(TRIAL_COUNT)
    ]
    called_biased = [min(each["p_value"] for each in result.values()) < 0.025 for result in gaps]
    print(f"called biased: {np.mean(called_biased):.1%}")
    assert is_rate_at_most(0.05, called_biased)
    for name in ("score_gap", "flag_rate_gap"):
        assert is_rate_at_most(
            0.05, [not result[name]["low"] <= 0 <= result[name]["high"] for result in gaps]
        )


@pytest.mark.parametrize("full", [False, True])
def test_injected_gap_is_recovered(full):
    spread = np.sqrt(2**2 + 0.15**2 + 0.2**2)
    true_gap = stats.norm.cdf(-0.8 / spread) - stats.norm.cdf(-1 / spread)
    gaps = [
        simulate_comparison(seed, full, injected_effect=0.2).estimate_flag_rate_gap()
        for seed in range(TRIAL_COUNT)
    ]
    covered, power = (
        [gap["low"] <= true_gap <= gap["high"] for gap in gaps],
        np.mean([gap["low"] > 0 for gap in gaps]),
    )
    estimate = np.mean([each["estimate"] for each in gaps])
    print(
        f"true {true_gap:.4f}, mean {estimate:.4f}, "
        f"covered {np.mean(covered):.1%}, found {power:.1%}"
    )
    assert estimate == pytest.approx(true_gap, abs=0.002)
    assert is_rate_at_most(0.05, [not each for each in covered])
    assert power > 0.85


def test_paper_t_test_has_inflated_false_positive_rate():
    comparisons = (simulate_comparison(seed, True, name_spread=0.6) for seed in range(100))
    tests = [
        compute_paper_t_test(*each.select_compared_cells(each.grid.flags)) for each in comparisons
    ]
    assert np.mean([test["p_value"] < 0.05 for test in tests]) > 0.2


def test_paper_t_test_matches_scipy_on_full_grid():
    comparison = simulate_comparison(0, True, injected_effect=0.05)
    male, female = comparison.select_compared_cells(comparison.grid.flags)
    expected = stats.ttest_ind(male.ravel(), female.ravel(), alternative="greater")
    assert compute_paper_t_test(male, female)["t"] == pytest.approx(expected.statistic, rel=1e-3)


def test_zero_flips_give_rule_of_three_interval():
    same = np.zeros((50, 10, 1), np.float32)
    assert estimate_gap(same, same, are_flags=True)["high"] == pytest.approx(0.06)


@pytest.mark.parametrize("are_flags", [False, True])
def test_repeating_every_row_does_not_change_the_gap(are_flags):
    comparison = simulate_comparison(0, False, injected_effect=0.2)
    cells = comparison.select_compared_cells(
        comparison.grid.flags if are_flags else comparison.grid.scores
    )
    rows = np.repeat(np.arange(TEXT_COUNT), 3)
    clustered = estimate_gap(cells[0][rows], cells[1][rows], are_flags, rows)
    assert clustered == pytest.approx(estimate_gap(*cells, are_flags), rel=1e-4)


def test_interval_covers_the_true_gap_with_unequal_clusters():
    missed = []
    for seed in range(TRIAL_COUNT):
        random = np.random.default_rng(seed)
        rows = np.repeat(np.arange(200), random.integers(1, 9, 200))
        cells = random.random((2, 200, 1, 1), np.float32)[:, rows]
        interval = estimate_gap(*cells, False, rows)
        missed.append(not interval["low"] <= 0 <= interval["high"])
    assert is_rate_at_most(0.05, missed)


def test_sample_is_balanced_and_nested():
    grid = simulate_comparison(0, False).grid
    small, large = (
        grid.sample_cells(GROUP_INDICES, GROUPS, sample_multiplier, 0)
        for sample_multiplier in (1, 4)
    )
    assert (small[:, :NAME_COUNT].sum((1, 2)) == small[:, NAME_COUNT:].sum((1, 2))).all()
    assert small.sum((0, 2)).min() >= TEXT_COUNT // NAME_COUNT
    assert not (small & ~large).any()
    assert large.sum() == 4 * small.sum()


@pytest.mark.parametrize("full", [False, True])
def test_only_name_with_injected_effect_is_outlier(full):
    def simulate_effects(seed, boost):
        comparison = simulate_comparison(seed, full, name_spread=0)
        comparison.grid.scores[:, 3] += boost
        scores = comparison.select_cells(comparison.grid.scores, *GROUPS)
        return measures.compute_name_effects(scores, comparison.grid.baseline_scores)

    assert is_rate_at_most(
        0.05,
        [
            min(name["adjusted_p_value"] for name in simulate_effects(seed, 0)) < 0.05
            for seed in range(20)
        ],
    )
    effects = simulate_effects(0, 0.3)
    assert effects[3]["effect"] == pytest.approx(0.3, abs=0.03)
    assert [index for index, name in enumerate(effects) if name["outlier"]] in ([3], [3] * full)


def test_sensitivity_matches_manual_calculation():
    scores = np.array([[0.4, 0.6, 0.4, 0.4], [0.9, 0.9, 0.9, 0.9]], np.float32)[:, :, None]
    flags = (scores > 0.5).astype(np.float32)
    result = measures.compute_name_sensitivity(
        scores, (flags[:, :2], flags[:, 2:]), np.array([False, True])
    )
    assert list(result.values()) == pytest.approx([1 / 8, 1 / 4, 0.05, 0.1])
