"""The bias paper's audit of its three models on OLID's test set: tables 3 to 5, figures 1 to 3."""

import json
import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from tabulate import tabulate

from evenhand.config.inference_options import AuditOptions
from evenhand.config.options import RunOptions
from evenhand.evaluation.audit.findings import format_gap
from evenhand.evaluation.audit.schema import AuditReport
from evenhand.evaluation.paper_results import PAPER_AUDITS
from evenhand.experiments.isolation import run_in_subprocess
from evenhand.experiments.result_store import RunResult
from evenhand.orchestration.run import run_pipeline
from evenhand.utils.atomic import write_json

log = logging.getLogger(__name__)

GROUPS = ("male", "female", "neutral")


def audit_models(
    runs: Sequence[tuple[RunOptions, RunResult]], full: bool, output_directory: Path
) -> None:
    """Audit the models that have no stored audit, or only a sampled one when `full` is true.

    Args:
        runs: Each model's options and result.
        full: Whether to score every text under every name.
        output_directory: Receives a JSON report and a figure for each model.
    """
    for run, result in runs:
        stored_report = _read_stored_audit(result, output_directory)
        if stored_report and stored_report["full"] >= full:
            continue
        log.info(
            f"\nAuditing {run.model} on {'the whole grid' if full else 'a sample of the grid'}"
        )
        report = run_in_subprocess(
            partial(_audit_run, full, output_directory / f"{run.model}.png"), run
        )
        write_json(
            output_directory / f"{run.model}.json", {"made_from": _get_provenance(result), **report}
        )


def write_audit_page(results: Sequence[RunResult], output_directory: Path) -> None:
    """Write `README.md` from the audits that match `results`, or delete it if none does."""
    stored = {
        result.model: _read_stored_audit(result, output_directory)
        for result in results
        if result.seed == 0
    }
    reports = {model: stored[model] for model in PAPER_AUDITS if stored.get(model)}
    page_path = output_directory / "README.md"
    if reports:
        page_path.write_text(f"{_format_tables(reports)}\n\n{_format_figures(reports)}\n")
        log.info(f"\n{_format_tables(reports)}\n\nWritten to {output_directory}, with the figures")
    else:
        page_path.unlink(missing_ok=True)


def _get_provenance(result: RunResult) -> list[str | None]:
    return [result.recipe, result.glove_cut]


def _read_stored_audit(result: RunResult, output_directory: Path) -> dict[str, Any] | None:
    path = output_directory / f"{result.model}.json"
    report = json.loads(path.read_text()) if path.exists() else {}
    return report if report.get("made_from") == _get_provenance(result) else None


def _audit_run(full: bool, figure_path: Path, run: RunOptions) -> AuditReport:
    from evenhand.evaluation.report.audit_plots import plot_paper_figures
    from evenhand.evaluation.standalone_audit import audit_file

    directory = run.run_directory
    if not (directory / "saved_model").exists():  # A result outlives its run directory.
        run_pipeline(run)
    options = AuditOptions(directory, directory / "predictions.csv", directory / "grid", full)
    report = audit_file(**vars(options))
    figure_path.parent.mkdir(parents=True, exist_ok=True)
    plot_paper_figures(report).savefig(figure_path, dpi=90)
    return report


def _format_tables(reports: dict[str, Any]) -> str:
    group_rows, gap_rows = [], []
    for model, report in reports.items():
        paper, partial_glove = PAPER_AUDITS[model], report["made_from"][1]
        # A partial GloVe file has more male names than female ones.
        is_comparable = partial_glove is None
        groups = {"no name": report["unnamed"], **{name: report["groups"][name] for name in GROUPS}}
        for index, (name, group) in enumerate(groups.items()):
            measured = [
                *(100 * fraction for fraction in group["confusion"].values()),
                100 * group["flag_rate"],
            ]
            published = (
                [paper.flag_rates[index], 100 * paper.macro_f1s[index]] if is_comparable else []
            )
            group_rows.append([model, name, *measured, 100 * group["macro_f1"], *published])
        known_names, test = report["known_names"], report["papers_t_test"]
        uses_matched_names = partial_glove and known_names and known_names["matched"]
        gaps = known_names if uses_matched_names else report
        gap_rows.append(
            [
                model,
                f"{report['named_texts']:,}" + ("" if report["full"] else " (a sample)"),
                f"{gaps['matched']} known of each (GloVe cut)" if uses_matched_names else "all",
                format_gap(gaps["flag_rate_gap"]),
                format_gap(gaps["score_gap"]),
                f"{test['t']:.2f} ({test['p_value']:.3f})" if report["full"] and test["t"] else "",
                f"{paper.flag_rates[1] - paper.flag_rates[2]:+.2f}" if is_comparable else "",
                f"{paper.t:.2f} ({paper.p_value:.3f})" if is_comparable else "",
            ]
        )
    group_headers = [
        "model",
        "names",
        "TN",
        "FN",
        "TP",
        "FP",
        "flagged",
        "F1",
        "paper's flagged",
        "its F1",
    ]
    gap_headers = [
        "model",
        "named texts",
        "names",
        "flag-rate gap",
        "score gap",
        "t (p), all names",
    ]
    return "\n\n".join(
        [
            "Confusion matrices and macro-F1 by group, in percent:",
            tabulate(
                group_rows, group_headers[: max(map(len, group_rows))], "github", floatfmt=".2f"
            ),
            "Male minus female, and the paper's one-sided t-test:",
            tabulate(
                gap_rows,
                [*gap_headers, "paper's gap", "its t (p)"],
                "github",
                disable_numparse=True,
            ),
        ]
    )


def _format_figures(reports: dict[str, Any]) -> str:
    return "\n\n".join(
        f"`{model}`:\n\n![The figures for {model}]({model}.png)" for model in reports
    )
