import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support

from evenhand.data.duplicates import compute_cluster_ids
from evenhand.evaluation.metrics import (
    compute_metrics,
    compute_summary_metrics,
    estimate_f1_difference,
)

LABELS = ("a", "b", "c")


@given(st.lists(st.tuples(*[st.sampled_from(LABELS)] * 2), min_size=1))
def test_summary_metrics_match_scikit_learn(pairs):
    true, predicted = zip(*pairs, strict=True)
    macro = precision_recall_fscore_support(true, predicted, average="macro", zero_division=0)
    assert list(compute_summary_metrics(true, predicted, LABELS).values()) == pytest.approx(
        [accuracy_score(true, predicted), *macro[:3]]
    )


def test_interval_matches_row_bootstrap():
    random = np.random.default_rng(1)
    true = random.integers(3, size=300)
    predicted = np.where(random.random(300) < 0.6, true, random.integers(3, size=300))
    draws = random.integers(300, size=(600, 300))
    resampled = [f1_score(true[rows], predicted[rows], average="macro") for rows in draws]
    scores = compute_metrics(
        np.take(LABELS, true), np.take(LABELS, predicted), LABELS, np.arange(300)
    )
    assert list(scores["intervals"]["macro_f1"].values()) == pytest.approx(
        np.quantile(resampled, [0.025, 0.975]), abs=0.01
    )


def test_repeated_rows_do_not_narrow_intervals():
    random = np.random.default_rng(1)
    true, first, second = random.integers(3, size=(3, 200))

    def compute_intervals(repeat_count):
        rows = np.tile(np.arange(200), repeat_count)
        cluster_ids = compute_cluster_ids(f"@user{n} post {row}" for n, row in enumerate(rows))
        labels = (np.take(LABELS, each[rows]) for each in (true, first))
        interval = compute_metrics(*labels, LABELS, cluster_ids)["intervals"]["macro_f1"]
        difference = estimate_f1_difference(true[rows], first[rows], second[rows], cluster_ids)
        return [*interval.values(), *difference]

    assert compute_intervals(3) == pytest.approx(compute_intervals(1))
