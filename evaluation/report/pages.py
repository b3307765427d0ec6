"""Rendering the HTML reports of a run and of a standalone audit."""

from collections.abc import Callable
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from evenhand.evaluation.audit import wording
from evenhand.evaluation.audit.findings import format_gap
from evenhand.evaluation.audit.schema import AuditReport
from evenhand.evaluation.report.audit_plots import plot_audit_figures
from evenhand.evaluation.report.plot_style import encode_data_url, use_plot_style
from evenhand.evaluation.report.run_plots import plot_run_figures
from evenhand.evaluation.schema import RunMetrics
from evenhand.utils.atomic import atomic_write
from evenhand.utils.resources import get_resource_path


def _make_formatter(format_spec: str) -> Callable[[float | None], str]:
    return lambda value: "\u2013" if value is None else format(value, format_spec)


TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(get_resource_path("evaluation/report/templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)
TEMPLATES.filters |= {
    "gap": format_gap,
    "short_gap": wording.format_short_gap,
    "family_name": wording.format_family_name,
    "example": wording.describe_example,
    "score": _make_formatter(".3f"),
    "signed": _make_formatter("+.4f"),
    "percent": _make_formatter(".1%"),
    "precise_percent": _make_formatter(".2%"),
    "count": _make_formatter(","),
}
TEMPLATES.globals["headlines"] = wording.HEADLINES


def write_audit_page(path: Path, audit: AuditReport) -> None:
    """Write the report of a standalone `audit` to `path`."""
    with use_plot_style():
        _render_page(path, "audit.html", plot_audit_figures(audit), audit=audit)


def write_run_page(path: Path, metrics: RunMetrics, audit: AuditReport, **context: object) -> None:
    """Write a run's report.

    Args:
        path: The HTML file.
        metrics: The contents of `metrics.json`.
        audit: The contents of `audit.json`.
        **context: The template's `dataset_info`, `splits`, `verdict` and `train_manifest`.
    """
    with use_plot_style():
        figures = plot_run_figures(metrics) | plot_audit_figures(audit)
        _render_page(path, "run.html", figures, metrics=metrics, audit=audit, **context)


def _render_page(
    path: Path, template_name: str, figures: dict[str, Figure], **context: object
) -> None:
    plots = {name: encode_data_url(figure) for name, figure in figures.items()}
    with atomic_write(path) as temporary_path:
        page = TEMPLATES.get_template(template_name).render(plots=plots, **context)
        temporary_path.write_text(page, encoding="utf-8", errors="replace")
