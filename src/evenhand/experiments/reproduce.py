"""`evenhand reproduce`: train the rows of a paper's table, and compare the scores with its own."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from evenhand.config.options import RunOptions
from evenhand.data.datasets.discovery import find_dataset_files
from evenhand.data.datasets.registry import read_dataset
from evenhand.data.schema import Splits
from evenhand.evaluation.paper_results import PAPER_TABLES, get_best_row
from evenhand.experiments.bias_tables import audit_models, write_audit_page
from evenhand.experiments.config_hashes import compute_result_hash
from evenhand.experiments.isolation import run_in_subprocess
from evenhand.experiments.options import ReproduceOptions
from evenhand.experiments.result_store import RunResult, add_result, read_results
from evenhand.experiments.result_tables import write_tables
from evenhand.experiments.table_specs import TABLE_SPECS
from evenhand.experiments.time_estimate import estimate_seconds
from evenhand.orchestration.run import EXIST_DOWNLOAD_HINT, run_pipeline
from evenhand.utils.errors import EvenhandError, InputError
from evenhand.utils.hashing import hash_path
from evenhand.utils.run_files import RUN_RECORD_FILE

log = logging.getLogger(__name__)

BEST_ROW_SEED_COUNT = 3


def reproduce_table(options: ReproduceOptions) -> None:
    """Train the runs that have no stored result, and write the table.

    Args:
        options: The table, its rows and the output directories.

    Raises:
        InputError: If the data is the sample, or a row isn't in the table.
        EvenhandError: If a run fails. The other runs finish first.
    """
    task = options.task
    dataset_files = find_dataset_files(task, options.data)
    if dataset_files.sample:
        raise InputError(f"The sample can't reproduce a paper. {EXIST_DOWNLOAD_HINT}")
    data_hashes = [hash_path(path) for path in dataset_files.files.values()]
    table_stem = (options.tables or options.out) / f"{task}-{options.protocol}"
    results_path = table_stem.with_suffix(".json")
    shared_options = options.build_run_options()
    result_hashes = {
        row.model: compute_result_hash(replace(shared_options, model=row.model), data_hashes)
        for row in PAPER_TABLES[task]
    }

    def read_current_results() -> list[RunResult]:
        results = read_results(results_path)
        return [result for result in results if result.recipe == result_hashes.get(result.model)]

    # A result from a partial GloVe file counts only while `--glove` names the same file.
    glove_name = options.glove and options.glove.name
    finished = {
        (result.model, result.seed)
        for result in read_current_results()
        if result.glove_cut in (None, glove_name)
    }
    runs = _list_runs(options)
    pending_runs = [run for run in runs if (run.model, run.seed) not in finished]
    _, splits = read_dataset(task, dataset_files)
    _log_time_estimate(pending_runs, splits)

    failures = []
    for number, run in enumerate([] if options.dry_run else pending_runs, 1):
        log.info(f"\nRun {number} of {len(pending_runs)}: {run.model}, seed {run.seed}")
        try:
            add_result(results_path, _execute_run(run, result_hashes[run.model]))
        except EvenhandError as error:  # One row's missing file must not stop the other rows.
            log.warning(f"  Failed: {error}")
            failures.append((run.model, error))
        write_tables(task, read_current_results(), table_stem)
    results = read_current_results()
    markdown = write_tables(task, results, table_stem)
    log.info(f"\n{markdown}\n\nWritten to {table_stem}.md, .csv and .tex")
    if TABLE_SPECS[task].has_bias_audit:
        _update_audits(options, runs, results, table_stem.with_name(f"{table_stem.name}-audit"))
    if failures:
        models = ", ".join(dict.fromkeys(model for model, _ in failures))
        first_error = failures[0][1]
        raise type(first_error)(f"Not finished: {models}. {first_error}")


def _list_runs(options: ReproduceOptions) -> list[RunOptions]:
    models = [row.model for row in PAPER_TABLES[options.task]]
    for name in options.rows:
        if name not in models:
            raise InputError(
                f"{name} isn't a row of {options.task}; choose from {', '.join(models)}."
            )
    runs = []
    for model in dict.fromkeys(options.rows or models):
        row_options = replace(options.build_run_options(), model=model)
        spec = row_options.model_spec
        runs += [
            replace(
                row_options,
                seed=seed,
                out=options.out / f"{options.task}-{options.protocol}" / f"{model}-seed{seed}",
                overwrite=True,  # A finished run is repeated only if its result hash has changed.
                audit=False,
                calibrate=False,  # The papers predict the most probable class.
                glove=options.glove if spec.glove else None,
                checkpoint=options.checkpoint if spec.checkpoint else None,
            )
            for seed in range(options.seeds or _get_default_seed_count(row_options))
        ]
    return runs


def _get_default_seed_count(run: RunOptions) -> int:
    if run.protocol == "paper":
        return TABLE_SPECS[run.task].runs_per_row
    return BEST_ROW_SEED_COUNT if run.model == get_best_row(run.task).model else 1


def _log_time_estimate(runs: Sequence[RunOptions], splits: Splits) -> None:
    minutes = sum(estimate_seconds(run, splits) for run in runs) / 60
    duration = f"{minutes:.0f} minutes" if minutes < 120 else f"{minutes / 60:,.1f} hours"
    log.info(f"{len(runs)} runs to do: roughly {duration} here, less where training stops early")


def _execute_run(run: RunOptions, result_hash: str) -> RunResult:
    metrics = run_in_subprocess(run_pipeline, run).metrics
    steps = json.loads((run.run_directory / RUN_RECORD_FILE).read_text())["steps"]
    test, glove = metrics["test"], metrics["training"]["glove"]
    interval = test["intervals"]["macro_f1"]
    return RunResult(
        model=run.model,
        seed=run.seed,
        recipe=result_hash,
        accuracy=round(test["accuracy"], 4),
        macro_f1=round(test["macro_f1"], 4),
        macro_f1_interval=[round(interval["low"], 4), round(interval["high"], 4)],
        validation_macro_f1=round(metrics["validation"]["macro_f1"], 4),
        seconds=round(sum(step["seconds"] for step in steps.values())),
        glove_cut=glove["file"] if glove and glove["partial"] else None,
    )


def _update_audits(
    options: ReproduceOptions,
    runs: Sequence[RunOptions],
    results: Sequence[RunResult],
    output_directory: Path,
) -> None:
    if options.grid != "none" and not options.dry_run:
        by_model = {result.model: result for result in results if result.seed == 0}
        pairs = [
            (run, by_model[run.model]) for run in runs if run.seed == 0 and run.model in by_model
        ]
        audit_models(pairs, options.grid == "full", output_directory)
    write_audit_page(results, output_directory)
