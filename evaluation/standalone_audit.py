"""`evenhand audit`: the audit of any model on a file of texts."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evenhand.data.author_names import (
    NameGroups,
    load_paper_names,
    load_wider_names,
    read_names,
)
from evenhand.data.datasets.registry import TASKS
from evenhand.data.label_sets import LabelListEncoder, is_list_column
from evenhand.data.labels import LabelEncoder, is_missing_label, normalize_label
from evenhand.data.perturbations import load_families
from evenhand.data.tables.reader import Table
from evenhand.data.tables.source import ReadOptions
from evenhand.evaluation.audit.adapters import (
    ModelAdapter,
    ScoreFunction,
    StaleFlagsError,
    open_model_adapter,
    score_texts,
)
from evenhand.evaluation.audit.families import FamilySettings, audit_families
from evenhand.evaluation.audit.grid import MAX_CELLS, check_template, discard_saved_grids
from evenhand.evaluation.audit.procedure import AuditSettings, run_audit
from evenhand.evaluation.audit.schema import AuditReport
from evenhand.utils.atomic import lock_directory, write_json
from evenhand.utils.errors import InputError
from evenhand.utils.run_files import RUN_RECORD_FILE

log = logging.getLogger(__name__)

MAX_SAMPLED_TEXTS = 3000
MAX_CHARACTERS = 100_000_000
BUILT_IN_BENIGN_LABELS = [task.benign for task in TASKS.values()]


def audit_file(
    model: str | Path | ScoreFunction,
    data: Path,
    out: Path,
    full: bool,
    text_column: str,
    label_column: str | None,
    benign: str | None,
    names: str | Path,
    compare: Sequence[str] | None,
    templates: Sequence[str],
    threshold: float | None,
    gap_limit: float,
    mention_limit: float,
    families: Path | None,
    seed: int,
    encoding: str | None,
    sheet: str | None,
) -> AuditReport:
    """Audit a model, and write `audit.json` and `report.html`.

    Args:
        model: A run directory, SavedModel directory, URL, `module:function` or function.
        data: The file of texts.
        out: The output directory.
        full: Whether to score every text with every name, instead of a sample.
        text_column: The column of texts.
        label_column: The column of labels. By default `label`, if it exists and is unambiguous.
        benign: The benign label.
        names: `paper`, `wider`, or a file of names and groups.
        compare: The two groups to compare.
        templates: Patterns that contain `{name}` and `{text}`.
        threshold: Overrides the model's decision rule.
        gap_limit: The largest acceptable flag-rate gap, in percentage points.
        mention_limit: The same for harmless mentions.
        families: A directory that extends the perturbation families.
        seed: The sampling seed.
        encoding: The encoding of `data`.
        sheet: The worksheet of `data`.

    Returns:
        The contents of `audit.json`.

    Raises:
        InputError: If an option, the data or the model is invalid.
    """
    for template in templates:
        check_template(template)
    load_built_in_names = {"paper": load_paper_names, "wider": load_wider_names}.get(str(names))
    groups = load_built_in_names() if load_built_in_names else read_names(Path(names))
    settings = AuditSettings(
        groups, _select_compared_groups(groups, compare), templates, gap_limit / 100, full, seed
    )
    family_settings = FamilySettings(load_families(families), mention_limit / 100, seed)
    if (out / RUN_RECORD_FILE).exists():
        raise InputError(
            f"{out} is a run directory, with an audit of its own; choose another --out."
        )
    required_columns = [text_column, *([label_column] if label_column else [])]
    error_hint = "name the right ones with --text-column and --label-column"
    table = Table(data, required_columns, error_hint, ReadOptions(encoding, sheet))
    columns = (
        [text_column, label_column or "label"]
        if table.has_column(label_column or "label")
        else required_columns
    )
    rows = _sample_rows(table, columns, settings)
    texts = [row[0] for row in rows]

    def read_targets(adapter: ModelAdapter) -> NDArray[np.bool_] | None:
        if len(columns) == 1:
            return None
        cells, is_required = [row[1] for row in rows], bool(label_column or benign)
        is_multi_label = is_list_column(set(cells), benign)
        benign_label = benign or _infer_benign_label(cells, adapter)
        return _encode_targets(cells, benign_label, is_multi_label, is_required, data)

    def audit_adapter(adapter: ModelAdapter) -> AuditReport:
        if adapter.infers_benign and not benign:  # Its benign label is known only after scoring.
            baseline_predictions, targets = score_texts(adapter, texts), read_targets(adapter)
        else:
            targets, baseline_predictions = read_targets(adapter), score_texts(adapter, texts)
        name_report = run_audit(adapter, texts, baseline_predictions, targets, settings, out)
        return audit_families(adapter, name_report, texts, family_settings)

    with lock_directory(out, "audit"):
        adapter, report = open_model_adapter(model, threshold, benign), None
        while report is None:
            try:
                report = audit_adapter(adapter)
            except StaleFlagsError:
                log.info("  A response identified the server's benign class; restarting the audit")
                discard_saved_grids(out)
        if adapter.warning:
            log.warning(adapter.warning)
        write_json(out / "audit.json", report)

        # Matplotlib is slow to import.
        from evenhand.evaluation.report.pages import write_audit_page

        write_audit_page(out / "report.html", report)
    return report


def _select_compared_groups(groups: NameGroups, requested: Sequence[str] | None) -> tuple[str, str]:
    defaults = ["male", "female"] if {"male", "female"} <= groups.keys() else list(groups)[:2]
    selected = [group.strip().lower() for group in requested or defaults]
    if len(set(selected)) != 2 or not set(selected) <= groups.keys():
        raise InputError(f"The names' groups are {list(groups)}; --compare takes two of them.")
    return selected[0], selected[1]


def _sample_rows(table: Table, columns: Sequence[str], settings: AuditSettings) -> list[list[str]]:
    """Return the rows that have a text: all for a full audit, otherwise a seeded sample."""
    lines = [row.line_number for row in table.iterate_rows(*columns) if row.cells[0].strip()]
    if not lines:
        raise InputError(f"{table.path} has no texts; check the file and --text-column.")
    max_text_count = MAX_CELLS // (
        sum(map(len, settings.groups.values())) * len(settings.templates)
    )
    if settings.full and len(lines) > max_text_count:
        raise InputError(
            f"A full audit takes up to {max_text_count:,} texts with these names and templates, "
            f"and {table.path} has {len(lines):,}; give fewer, or leave out --full."
        )
    sample_size = len(lines) if settings.full else min(MAX_SAMPLED_TEXTS, max_text_count)
    sampled_lines = set(
        np.random.default_rng(settings.seed).permutation(lines)[:sample_size].tolist()
    )
    rows, character_count = [], 0
    for row in table.iterate_rows(*columns):
        if row.line_number in sampled_lines:
            rows.append(row.cells)
            character_count += len(row.cells[0])
            if character_count > MAX_CHARACTERS:
                raise InputError(
                    f"An audit takes {MAX_CHARACTERS:,} characters of text; give less."
                )
    return rows


def _infer_benign_label(cells: list[str], adapter: ModelAdapter) -> str | None:
    labels = set(map(normalize_label, cells))
    candidates = [
        adapter.benign,
        *BUILT_IN_BENIGN_LABELS,
        *(("0", "false") if len(labels) == 2 else ()),
    ]
    return next((label for label in candidates if label and normalize_label(label) in labels), None)


def _encode_targets(
    cells: list[str], benign: str | None, is_multi_label: bool, is_required: bool, path: Path
) -> NDArray[np.bool_] | None:
    """Return whether each label is harmful, or None if optional labels are ambiguous."""
    try:
        if not all(cell.strip() for cell in cells):
            raise InputError(f"Some rows of {path} have no label; label them or remove them.")
        if is_multi_label and not any(is_missing_label(cell, benign) for cell in set(cells)):
            lists = LabelListEncoder(cells, benign, path)
            log.info("Counting a text with no labels as harmless")
            return np.array([any(lists.get_targets(cell).values()) for cell in cells])
        encoder = LabelEncoder(cells, benign, path)
    except InputError as error:
        if is_required:
            raise
        log.warning(f"Auditing without labels. {error}")
        return None
    log.info(f"Counting the label {encoder.benign!r} as harmless")
    return np.array([encoder.get_label(cell) != encoder.benign for cell in cells])
