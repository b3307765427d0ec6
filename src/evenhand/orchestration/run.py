"""One whole run: the checks before it, the pipeline on a runner, and its results."""

import logging
import tempfile
from dataclasses import dataclass
from pathlib import Path

from evenhand.components.artifacts import BiasAudit, Evaluation, PushedModel
from evenhand.components.base import Pipeline
from evenhand.components.ingest import find_input_files, ingest_dataset
from evenhand.config.options import RunOptions
from evenhand.config.pipeline_config import build_pipeline_config, build_teacher_options
from evenhand.config.toml_file import write_config
from evenhand.data.schema import SAMPLE_NOTICE
from evenhand.evaluation.audit.schema import AuditReport
from evenhand.evaluation.schema import RunMetrics
from evenhand.evaluation.verdict import Verdict
from evenhand.orchestration.local_runner import run_locally
from evenhand.orchestration.run_directory import archive_sample_run, open_run_directory
from evenhand.pipeline import build_pipeline
from evenhand.utils.atomic import convert_write_errors
from evenhand.utils.errors import InputError, require_extra
from evenhand.utils.run_files import RUN_CONFIG_FILE

log = logging.getLogger(__name__)

EXIST_DOWNLOAD_HINT = (
    "For a real model, ask the organisers for EXIST 2021 (nlp.uned.es/exist2021), and put their "
    "files in data/raw/exist2021/ or pass --data DIRECTORY."
)


@dataclass(frozen=True)
class Run:
    """A finished run.

    Attributes:
        folder: The run directory.
        metrics: The contents of `metrics.json`.
        audit: The contents of `audit.json`, or None for a run without an audit.
        verdict: The gate's verdict, or None for a run without an audit.
    """

    folder: Path
    metrics: RunMetrics
    audit: AuditReport | None
    verdict: Verdict | None

    @property
    def refused(self) -> bool:
        """Whether the gate blocked the push."""
        return self.verdict is not None and not self.verdict.may_push


def run_pipeline(options: RunOptions) -> Run:
    """Run the pipeline, after the teacher's if the model needs one and none is given.

    Args:
        options: The user's options.

    Returns:
        The run, whatever the gate decided.

    Raises:
        EvenhandError: If an option or input is invalid, or a step fails.
    """
    pipeline, path = prepare_pipeline(options), options.run_directory
    if options.out is None and not uses_sample_data(pipeline):
        archive_sample_run(path)
    with open_run_directory(path, _list_result_names(pipeline), options.overwrite) as run_directory:
        if options.audit and options.serving_dir:
            _check_writable(options.serving_dir)
        if options.model_spec.teacher and options.teacher is None:
            log.info(f"First the teacher, {options.model_spec.teacher}")
            teacher_path = run_pipeline(build_teacher_options(options)).folder
            pipeline = build_pipeline({**pipeline.config, "teacher": teacher_path})
        if options.runner == "kfp":
            with require_extra("kubeflow"):
                from evenhand.orchestration.kubeflow.local_runner import run_on_kfp
            outputs = run_on_kfp(pipeline, run_directory)
        else:
            outputs = run_locally(pipeline.steps, run_directory)
        run_directory.publish(outputs)
        write_config(path / RUN_CONFIG_FILE, options)
        metrics = Evaluation(path).metrics.read()
        if not options.audit:
            return Run(path, metrics, None, None)
        return Run(path, metrics, BiasAudit(path).report.read(), PushedModel(path).verdict.read())


def prepare_pipeline(options: RunOptions) -> Pipeline:
    """Build the pipeline and locate every external file, so that a missing one fails early.

    Raises:
        InputError: If an option is invalid, a file is missing, or the run would replace its data.
    """
    pipeline = build_pipeline(build_pipeline_config(options))
    if uses_sample_data(pipeline):
        log_sample_warning()
    results = {(options.run_directory / name).resolve() for name in _list_result_names(pipeline)}
    for path in ingest_dataset.find_sources(pipeline.get_step(ingest_dataset).config):
        if path.resolve() in results:
            raise InputError(f"The run would replace its own data, {path}; choose another --out.")
    for step in pipeline.steps:
        step.component.find_sources(step.config)
    return pipeline


def uses_sample_data(pipeline: Pipeline) -> bool:
    """Return whether the pipeline reads the bundled sample."""
    return find_input_files(pipeline.get_step(ingest_dataset).config).sample


def log_sample_warning() -> None:
    """Warn that the data is the bundled sample, and say how to get EXIST."""
    log.warning("%s %s", SAMPLE_NOTICE, EXIST_DOWNLOAD_HINT)


def _list_result_names(pipeline: Pipeline) -> list[str]:
    # Of the full graph, so that a run without an audit removes an earlier run's report.
    steps = build_pipeline({**pipeline.config, "audit": True}).steps
    return [name for step in steps for name in step.component.output_type.list_published_names()]


def _check_writable(directory: Path) -> None:
    with convert_write_errors(directory):
        existing = next(path for path in (directory, *directory.parents) if path.exists())
        tempfile.TemporaryFile(dir=existing).close()
