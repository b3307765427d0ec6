"""The implementation of `evenhand.audit`, whose texts and results needn't be in files."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from evenhand.config.fields import validate_options
from evenhand.config.inference_options import AuditOptions
from evenhand.data.tables.writers import WRITERS, Column
from evenhand.evaluation.audit.schema import AuditReport
from evenhand.evaluation.standalone_audit import audit_file


def audit_model(
    model: object,
    data: str | Path | Iterable[str],
    out: str | Path | None,
    values: Mapping[str, object],
) -> AuditReport:
    """Validate the option `values`, and run the audit. See `evenhand.audit` for the rest."""
    with tempfile.TemporaryDirectory(prefix="evenhand-") as temporary_directory:
        is_file = isinstance(data, str | Path)
        locations = {
            "model": model,
            "data": data if is_file else Path(temporary_directory) / "texts.jsonl",
            "out": temporary_directory if out is None else out,
        }
        options = validate_options(AuditOptions, {**values, **locations})
        if not isinstance(data, str | Path):
            with WRITERS["jsonl"](options.data, [Column(options.text_column)]) as write_rows:
                write_rows([[text] for text in data])
        return audit_file(**vars(options))
