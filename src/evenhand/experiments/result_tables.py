"""A paper's table with our results beside its figures, as Markdown, CSV and LaTeX."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from tabulate import tabulate

from evenhand.data.tables.formula_escaping import open_row_writer
from evenhand.evaluation.paper_results import PAPER_TABLES
from evenhand.experiments.result_store import RunResult
from evenhand.utils.atomic import atomic_write

HEADERS = (
    *("model", "runs", "macro-F1", "spread", "95% interval", "paper's F1"),
    *("accuracy", "paper's accuracy", "minutes a run", "note"),
)


def write_tables(task: str, results: Sequence[RunResult], stem: Path) -> str:
    """Write `task`'s table of `results` to `stem`.md, .csv and .tex, and return the Markdown."""
    rows = []
    for published in PAPER_TABLES[task]:
        runs = [result for result in results if result.model == published.model]
        f1_scores = [run.macro_f1 for run in runs]
        bounds = zip(*(run.macro_f1_interval for run in runs), strict=True)
        partial_glove_files = sorted({run.glove_cut for run in runs if run.glove_cut})
        note = f"GloVe cut ({', '.join(partial_glove_files)})" if partial_glove_files else ""
        rows.append(
            [
                published.model,
                str(len(runs)),
                _format_mean(f1_scores),
                f"{statistics.stdev(f1_scores):.3f}" if len(f1_scores) > 1 else "",
                " to ".join(map(_format_mean, bounds)),
                _format_mean([published.macro_f1] if published.macro_f1 else []),
                _format_mean([run.accuracy for run in runs]),
                _format_mean([published.accuracy]),
                _format_mean([run.seconds / 60 for run in runs], digits=1),
                note if runs else "not run",
            ]
        )
    markdown = tabulate(rows, HEADERS, "github", disable_numparse=True)
    latex = tabulate(rows, HEADERS, "latex_booktabs", disable_numparse=True)
    for suffix, text in ((".md", markdown), (".tex", latex)):
        with atomic_write(stem.with_suffix(suffix)) as temporary_path:
            temporary_path.write_text(text + "\n")
    with (
        atomic_write(stem.with_suffix(".csv")) as temporary_path,
        open_row_writer(temporary_path) as write_row,
    ):
        for row in (HEADERS, *rows):
            write_row(row)
    return markdown


def _format_mean(values: Sequence[float], digits: int = 3) -> str:
    return f"{statistics.mean(values):.{digits}f}" if values else ""
