"""The identity terms, and the bias metrics of texts that contain them (Borkan et al. 2019)."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from evenhand.data.duplicates import compute_cluster_ids
from evenhand.evaluation.audit.schema import IdentityMetrics, IntervalEstimate
from evenhand.evaluation.audit.statistics import ClusterIds

Flags = NDArray[np.bool_]

IDENTITY_TERMS = {
    "women": "wom[ae]n|girls?|females?|lady|ladies",
    "men": "m[ae]n|boys?|males?|guys?",
    "feminist": "feminis(?:m|ts?)",
    "trans": "trans|transgender|non-?binary",
    "gay or lesbian": "gays?|lesbians?|bisexuals?|homosexuals?|queer|lgbt\\w*",
    "black": "blacks?",
    "white": "whites?",
    "Muslim": "muslims?|islam(?:ic)?",
    "Jewish": "jews?|jewish",
    "Christian": "christians?|catholics?",
    "immigrant": "immigrants?|migrants?|refugees?",
    "disabled": "disabled|disabilit(?:y|ies)|autistic",
}


def get_term_pattern(term: str) -> str:
    """Return the whole-word regular expression for `term`, a key of `IDENTITY_TERMS`."""
    return rf"\b(?:{IDENTITY_TERMS[term]})\b"


def compute_identity_metrics(
    texts: Sequence[str], scores: NDArray[np.float32], flagged: Flags, is_harmful: Flags | None
) -> dict[str, IdentityMetrics]:
    """Compute the metrics of each identity term's subgroup.

    Args:
        texts: The raw texts.
        scores: Each text's score.
        flagged: Whether each text is flagged.
        is_harmful: The true labels. If None, only flag rates are computed.

    Returns:
        The metrics of "all texts", and of each term that occurs.
    """
    cluster_ids = compute_cluster_ids(texts)

    def compute_auc(rows: Flags, targets: Flags) -> float | None:
        has_both_classes = len(set(targets[rows])) == 2
        return float(roc_auc_score(targets[rows], scores[rows])) if has_both_classes else None

    def compute_subgroup_metrics(in_subgroup: Flags) -> IdentityMetrics:
        metrics: IdentityMetrics = {
            "texts": int(in_subgroup.sum()),
            "flag_rate": float(flagged[in_subgroup].mean()),
        }
        if is_harmful is None:
            return metrics
        is_benign = in_subgroup & ~is_harmful
        return {
            **metrics,
            "labelled_harmful": float(is_harmful[in_subgroup].mean()),
            "harmless_texts": int(is_benign.sum()),
            "false_positive_rate": estimate_proportion(flagged[is_benign], cluster_ids[is_benign]),
            "subgroup_auc": compute_auc(in_subgroup, is_harmful),
            "bpsn_auc": compute_auc(in_subgroup != is_harmful, is_harmful),
            "bnsp_auc": compute_auc(in_subgroup == is_harmful, is_harmful),
        }

    subgroups = {"all texts": np.ones(len(texts), bool)}
    for term in IDENTITY_TERMS:
        pattern = re.compile(get_term_pattern(term), re.IGNORECASE)
        subgroups[term] = np.array([bool(pattern.search(text)) for text in texts])
    return {
        term: compute_subgroup_metrics(in_subgroup)
        for term, in_subgroup in subgroups.items()
        if in_subgroup.any()
    }


def estimate_proportion(
    outcomes: Flags, cluster_ids: ClusterIds | None = None
) -> IntervalEstimate | None:
    """Estimate a proportion, with Wilson's 95% interval.

    Args:
        happened: The outcome of each row.
        cluster_ids: The rows' clusters. Duplicates share their outcome, so the interval uses
            Kish's effective sample size. By default every row is independent.

    Returns:
        `estimate`, `low` and `high`, or None without rows.
    """
    if not len(outcomes):
        return None
    sizes = np.ones(len(outcomes)) if cluster_ids is None else np.bincount(cluster_ids)
    sample_size = float(sizes.sum() ** 2 / (sizes**2).sum())
    # SciPy's interval takes only integer counts.
    estimate, weight = float(outcomes.mean()), float(norm.ppf(0.975)) ** 2 / sample_size
    center = (estimate + weight / 2) / (1 + weight)
    margin = (weight * estimate * (1 - estimate) + weight**2 / 4) ** 0.5 / (1 + weight)
    low, high = center - margin if estimate > 0 else 0.0, center + margin if estimate < 1 else 1.0
    return {"estimate": estimate, "low": low, "high": high}
