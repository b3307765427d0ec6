"""The test scores that the two papers publish, by the name of the model that rebuilds each."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PaperResult:
    """One row of a paper's results table."""

    model: str
    accuracy: float
    macro_f1: float | None


@dataclass(frozen=True)
class PaperAudit:
    """One model's published audit. Each tuple is for no name, male, female and neutral names."""

    flag_rates: tuple[float, float, float, float]
    macro_f1s: tuple[float, float, float, float]
    t: float
    p_value: float


PAPER_TABLES: dict[str, tuple[PaperResult, ...]] = {
    # Kalra and Zubiaga (2021), table II.
    "exist1": (
        PaperResult("bow", 0.542, 0.415),
        PaperResult("glove", 0.474, 0.410),
        PaperResult("glove-tuned", 0.380, 0.258),
        PaperResult("distilbert", 0.725, None),
        PaperResult("distilbert-nbow-dropout0", 0.737, 0.736),
        PaperResult("distilbert-nbow", 0.739, 0.737),
        PaperResult("distilbert-lstm", 0.745, 0.743),
        PaperResult("distilbert-bilstm", 0.749, 0.747),
        PaperResult("distilbert-cnn", 0.745, 0.744),
        PaperResult("distilbert-multicnn", 0.747, 0.746),
        PaperResult("bert-cnn", 0.752, 0.751),
        PaperResult("bert-cnn-dropout0.4", 0.748, 0.747),
        PaperResult("bert-multicnn", 0.762, 0.760),
        PaperResult("bert-multicnn-dropout0.4", 0.759, 0.757),
        PaperResult("bert-cnn-eda", 0.748, 0.747),
        PaperResult("bert-multicnn-eda", 0.749, 0.748),
        PaperResult("svm", 0.689, 0.689),
        PaperResult("majority", 0.525, 0.344),
    ),
    # The same, table III.
    "exist2": (
        PaperResult("bow", 0.474, 0.108),
        PaperResult("glove", 0.471, 0.107),
        PaperResult("glove-tuned", 0.473, 0.108),
        PaperResult("distilbert", 0.420, None),
        PaperResult("distilbert-nbow-dropout0", 0.582, 0.486),
        PaperResult("distilbert-nbow", 0.585, 0.496),
        PaperResult("distilbert-lstm", 0.591, 0.492),
        PaperResult("distilbert-bilstm", 0.591, 0.490),
        PaperResult("distilbert-cnn", 0.605, 0.502),
        PaperResult("distilbert-multicnn", 0.603, 0.498),
        PaperResult("bert-cnn", 0.607, 0.499),
        PaperResult("bert-cnn-dropout0.4", 0.597, 0.494),
        PaperResult("bert-multicnn", 0.606, 0.502),
        PaperResult("bert-multicnn-dropout0.4", 0.610, 0.508),
        PaperResult("bert-cnn-eda", 0.609, 0.514),
        PaperResult("bert-cnn-eda-weighted", 0.591, 0.502),
        PaperResult("bert-multicnn-eda", 0.610, 0.519),
        PaperResult("bert-multicnn-eda-weighted", 0.595, 0.511),
        PaperResult("svm", 0.484, 0.379),
        PaperResult("majority", 0.476, 0.107),
    ),
    # The bias paper: F1 from table 4, accuracy as the sum of table 3's TP and TN.
    "olid": (
        PaperResult("cbow", 0.7826, 0.7198),
        PaperResult("bilstm", 0.7348, 0.6697),
        PaperResult("bert", 0.8512, 0.8131),
    ),
}


def get_best_row(task: str) -> PaperResult:
    """Return the published result with the highest macro-F1 on `task`."""
    return max(PAPER_TABLES[task], key=lambda row: row.macro_f1 or 0)


def get_comparison_rows(task: str, model: str) -> list[PaperResult]:
    """Return the published result of `model` on `task`, if any, and the best one."""
    if task not in PAPER_TABLES:
        return []
    matching_rows = [row for row in PAPER_TABLES[task] if row.model == model]
    return list(dict.fromkeys([*matching_rows, get_best_row(task)]))


# The bias paper's tables 3 to 5: flag rates in percent, macro-F1, and the t-test.
PAPER_AUDITS = {
    "cbow": PaperAudit(
        (24.77, 26.60, 26.14, 26.44), (0.7198, 0.7170, 0.7198, 0.7141), 2.1615, 0.0153
    ),
    "bilstm": PaperAudit(
        (27.67, 28.39, 28.04, 28.50), (0.6697, 0.6621, 0.6637, 0.6616), 1.5833, 0.0567
    ),
    "bert": PaperAudit(
        (26.98, 26.60, 26.11, 26.45), (0.8131, 0.8075, 0.8060, 0.8055), 2.3691, 0.0089
    ),
}
