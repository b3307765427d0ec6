"""Scoring a file of any length in bounded memory: `evenhand predict`."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from evenhand.data.tables.reader import Row, Table
from evenhand.data.tables.source import ReadOptions
from evenhand.data.tables.writers import WRITERS, Column, check_format_limits, infer_format
from evenhand.models.batching import iterate_chunks
from evenhand.serving.batch.columns import list_prediction_columns
from evenhand.serving.batch.streams import STANDARD_STREAM, open_destination, open_seekable_source
from evenhand.serving.metadata import ModelMetadata, find_saved_model
from evenhand.utils.errors import InputError, require_extra
from evenhand.utils.progress import open_progress_bar

log = logging.getLogger(__name__)

MAX_REFERENCE_ROWS = 100  # TensorFlow scores this many before the fast runtime would have started.
EMPTY_NOTE = "not scored: the text is empty"
SAMPLE_NOTE = "scored by a model trained on sample data"

# From batches of texts to each batch's cells, in order.
ScoreBatches = Callable[[Iterable[list[str]]], Iterator[list[list[Any]]]]


def predict_file(
    model: Path,
    source: Path,
    out: Path,
    text_column: str,
    explain: bool,
    stream_format: str | None,
    encoding: str | None,
    sheet: str | None,
    beam: Sequence[str] | None,
) -> None:
    """Write every row of a table with its prediction columns.

    Args:
        model: A run directory, a SavedModel, or a directory of versions.
        source: The input table, or `-` for standard input.
        out: The output table, or `-` for standard output.
        text_column: The name of the column to score.
        explain: Whether to add the `explanation` column.
        stream_format: The format of a pipe or standard stream.
        encoding: The text encoding of `source`.
        sheet: The worksheet of `source`.
        beam: Beam's pipeline options, or None to score in this process.

    Raises:
        InputError: The model, the input or the output path is unusable.
    """
    model_directory, metadata = find_saved_model(model)
    output_format = (stream_format or "csv") if out == STANDARD_STREAM else infer_format(out)
    if out.exists() and source.exists() and out.samefile(source):
        raise InputError(f"--out is the input file, {source}; choose another name.")
    if (
        out != STANDARD_STREAM
        and source.is_dir()
        and out.resolve().is_relative_to(source.resolve())
    ):
        raise InputError(f"--out is inside the input directory, {source}; choose another path.")
    with (
        open_destination(out) as temporary_path,
        open_seekable_source(source, stream_format) as path,
    ):
        error_hint = "name the column of texts with --text-column"
        if source == STANDARD_STREAM:
            error_hint += ", or the format with --format"
        table = Table(path, [text_column], error_hint, ReadOptions(encoding, sheet))
        text_index = table.get_column_index(text_column)
        # A fast first pass finds an invalid row before any row is scored.
        row_count = 0
        for row_count, row in enumerate(table, 1):
            check_format_limits(output_format, row_count, max(map(len, row.cells)))
        if metadata.notice:
            log.warning(metadata.notice)

        def iterate_batches() -> Iterator[list[Row]]:
            return iterate_chunks(table, size=lambda row: sum(map(len, row.cells)))

        def has_text(row: Row) -> bool:
            return bool(row.cells[text_index].strip())

        added_columns = _list_added_columns(metadata, explain)
        unscored_cells = [*[None] * (len(added_columns) - 1), EMPTY_NOTE]
        note, empty_count = SAMPLE_NOTE if metadata.notice else "", 0
        texts = (
            [row.cells[text_index] for row in rows if has_text(row)] for rows in iterate_batches()
        )
        scored_batches = _create_batch_scorer(model_directory, row_count, explain, beam)(texts)
        with (
            WRITERS[output_format](
                temporary_path,
                [*_list_input_columns(table, added_columns, output_format), *added_columns],
            ) as write_rows,
            open_progress_bar("Scoring", row_count) as progress_bar,
        ):
            for rows, scored_rows in zip(iterate_batches(), scored_batches, strict=True):
                cells = ([*each, note] for each in scored_rows)
                write_rows(
                    [
                        row.values + (next(cells) if has_text(row) else unscored_cells)
                        for row in rows
                    ]
                )
                empty_count += len(rows) - len(scored_rows)
                progress_bar.update(len(rows))
        log.info(
            f"Wrote {row_count:,} rows to {out}"
            + (f"; {empty_count:,} had no text" if empty_count else "")
        )


def _create_batch_scorer(
    model_directory: Path, row_count: int, explain: bool, beam: Sequence[str] | None
) -> ScoreBatches:
    # Imported only now, so that invalid input is reported without waiting for TensorFlow.
    use_fast_runtime = explain or row_count > MAX_REFERENCE_ROWS
    if beam is not None:
        with require_extra("beam"):
            from evenhand.serving.batch.beam import score_on_beam
        return partial(score_on_beam, model_directory, use_fast_runtime, explain, beam)
    from evenhand.serving.batch.row_scoring import score_cells
    from evenhand.serving.predictor import Predictor

    return partial(map, partial(score_cells, Predictor(model_directory), use_fast_runtime, explain))


def _list_added_columns(metadata: ModelMetadata, explain: bool) -> list[Column]:
    prediction, *numeric_names = list_prediction_columns(metadata.labels)
    text_names = ["explanation", "note"] if explain else ["note"]
    return [
        Column(prediction),
        *(Column(name, "double") for name in numeric_names),
        *map(Column, text_names),
    ]


def _list_input_columns(
    table: Table, added_columns: list[Column], output_format: str
) -> list[Column]:
    """Return the input's columns, with the prefix `input_` where a name would collide."""
    used_names, names = {column.name for column in added_columns}, []
    for original_name in table.columns:
        name = original_name
        while name in used_names or (name != original_name and name in table.columns):
            name = f"input_{name}"
        names.append(name)
        if (
            output_format in ("jsonl", "parquet") or name != original_name
        ):  # The others allow a repeated name.
            used_names.add(name)
    return list(map(Column, names, table.types, strict=True))
