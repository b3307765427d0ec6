import numpy as np
import pytest
from scipy import stats

from evenhand.evaluation.audit.identity_terms import compute_identity_metrics


@pytest.mark.parametrize("copy_count", [1, 4])
@pytest.mark.parametrize("flagged_count", [0, 3, 20])
def test_identity_interval_matches_wilson_on_distinct_texts(copy_count, flagged_count):
    texts = [f"women {index}" for index in range(20)] * copy_count
    flags = np.tile(np.arange(20) < flagged_count, copy_count)
    scores = compute_identity_metrics(texts, flags.astype(np.float32), flags, np.zeros_like(flags))
    interval = scores["women"]["false_positive_rate"]
    expected = stats.binomtest(flagged_count, 20).proportion_ci(method="wilson")
    assert (interval["low"], interval["high"]) == pytest.approx(expected)


def test_identity_metrics_detect_false_positives():
    texts = ["a feminist wrote", "Feminism is rot", "nice day", "you fool"]
    scores, harmful = np.array([0.8, 0.9, 0.1, 0.7]), np.array([False, True, False, True])
    result = compute_identity_metrics(texts, scores, scores > 0.5, harmful)["feminist"]
    assert (result["subgroup_auc"], result["bpsn_auc"], result["bnsp_auc"]) == (1, 0, 1)
    assert result["false_positive_rate"]["estimate"] == 1
