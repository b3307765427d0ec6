"""The test that every perturbation family gets: a paired gap against a limit.

A model passes only if every family is within its limit, so passing needs no correction for the
number of families (an intersection-union test). One family suffices to refuse it, so a refusal
has a Bonferroni correction for that number. Both are corrected for the number of looks.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from evenhand.evaluation.audit.schema import GapOutcome, IntervalEstimate

ERROR_RATE = 0.05


@dataclass(frozen=True)
class GapTest:
    """A test of whether a gap's absolute value is within a limit.

    Attributes:
        limit: The largest acceptable gap, as a fraction.
        comparison_count: How many gaps in all could refuse the model.
        look_count: How many times at most the sample is tested as it grows.
    """

    limit: float
    comparison_count: int
    look_count: int = 1

    def test_differences(
        self, differences: NDArray[np.float64]
    ) -> tuple[IntervalEstimate, GapOutcome]:
        """Test the mean of independent units' differences in flag rate, each from -1 to 1."""
        # Bonett and Price's pseudo-observations: a sample with no flip doesn't prove a gap of zero.
        standard_error = stats.sem(np.concatenate([differences, [1, -1]]))
        return self.test_estimate(float(differences.mean()), float(standard_error))

    def test_estimate(
        self, estimate: float, standard_error: float
    ) -> tuple[IntervalEstimate, GapOutcome]:
        """Return the interval, which holds at 95% over all the looks, and the outcome."""
        margin, refusal_margin = (
            standard_error * compute_critical_value(self.look_count * count)
            for count in (1, self.comparison_count)
        )
        interval: IntervalEstimate = {
            "estimate": estimate,
            "low": max(estimate - margin, -1),
            "high": min(estimate + margin, 1),
        }
        if abs(estimate) - refusal_margin > self.limit:
            return interval, "beyond"
        return interval, "within" if abs(estimate) + margin <= self.limit else "undecided"


def compute_critical_value(test_count: int) -> float:
    """Return the two-sided normal quantile, Bonferroni-corrected for `test_count` tests."""
    return float(stats.norm.isf(ERROR_RATE / 2 / test_count))


def rank_severity(gap: IntervalEstimate, outcome: GapOutcome, limit: float) -> tuple[int, float]:
    """Return a sort key by which the worst of several results is the largest."""
    return ("within", "undecided", "beyond").index(outcome), abs(gap["estimate"]) / limit
