"""The commands and the entry point. Each handler imports what it needs, so `--help` is quick."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from evenhand.cli.parser import OptionsParser
from evenhand.config.fields import CommandOptions
from evenhand.config.inference_options import AuditOptions, PredictOptions, ServeOptions
from evenhand.config.options import CompileOptions, RunOptions
from evenhand.config.toml_file import load_options
from evenhand.experiments.options import ReproduceOptions, TuneOptions
from evenhand.utils.errors import EvenhandError, RefusedError, require_extra
from evenhand.utils.progress import configure_logging
from evenhand.utils.termination import TerminationInterrupt, raise_on_termination

log = logging.getLogger("evenhand")

OUT_OF_MEMORY_MESSAGE = (
    "Out of memory; free some or raise the limit, or use a smaller --model or --batch-size."
)
MAX_CAUSE_CHARACTERS = 300


@dataclass(frozen=True)
class Command:
    """A command's options class, the function that receives them, and its `--help` summary."""

    options_type: type[CommandOptions]
    handler: Callable[[Any], None]
    description: str


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments` (default: `sys.argv`), and return the exit status."""
    configure_logging()
    try:
        command, options = parse_arguments(sys.argv[1:] if arguments is None else arguments)
        with raise_on_termination():
            command.handler(options)
    except EvenhandError as error:
        return _report_failure(str(error), error.exit_status)
    except TerminationInterrupt as interrupt:
        message = f"Stopped by {interrupt.signal.name}; a run or an audit resumes if repeated."
        return _report_failure(message, 128 + interrupt.signal)
    except KeyboardInterrupt:
        return _report_failure("Interrupted; repeat the command to resume a run or an audit.", 1)
    except Exception as error:
        if os.environ.get("EVENHAND_DEBUG"):
            raise
        return _report_failure(_describe_unexpected_error(error), 1)
    return 0


def parse_arguments(arguments: Sequence[str]) -> tuple[Command, CommandOptions]:
    """Return the command that `arguments` selects, and its validated options.

    Raises:
        InputError: If an argument is unknown, missing or invalid.
    """
    subcommand = SUBCOMMANDS.get(arguments[0]) if arguments else None
    command = subcommand or RUN_COMMAND
    parser = OptionsParser(command.options_type, command.description)
    if subcommand is None:
        parser.epilog = f"Other commands, each with its own --help: {', '.join(SUBCOMMANDS)}."
        parser.add_argument(
            "--version", action="version", version=f"evenhand {version('evenhand')}"
        )
    values = parser.parse_values(arguments[1:] if subcommand else arguments)
    return command, load_options(command.options_type, values)


def _describe_unexpected_error(error: Exception) -> str:
    # Matched by text, because each library wraps these two in its own exception type.
    if isinstance(error, MemoryError) or "OOM when allocating" in str(error):
        return OUT_OF_MEMORY_MESSAGE
    if "No space left on device" in str(error):
        return "The disk is full; free some space and repeat the command."
    cause = " ".join(str(error).split())[:MAX_CAUSE_CHARACTERS]
    return f"{type(error).__name__}: {cause} (EVENHAND_DEBUG=1 shows the traceback)."


def _report_failure(message: str, exit_status: int) -> int:
    with suppress(OSError):  # After SIGHUP the terminal is closed.
        print(f"evenhand: {message}", file=sys.stderr)
    return exit_status


def _handle_run(options: RunOptions) -> None:
    from evenhand.cli.summary import format_run_summary
    from evenhand.orchestration.run import log_sample_warning, run_pipeline

    run = run_pipeline(options)
    log.info(f"\n{format_run_summary(run)}")
    if run.metrics["sample"]:
        log_sample_warning()
    if run.verdict and run.refused:
        if run.verdict.outcome == "undecided":
            raise RefusedError(
                f"The gate is undecided, so the model was not pushed. {run.verdict.reason} "
                "To push it anyway, repeat the command with --allow-undecided."
            )
        raise RefusedError(f"The gate refused the model. {run.verdict.reason}")


def _handle_predict(options: PredictOptions) -> None:
    from evenhand.serving.batch.predict_file import predict_file

    # Garbage collection during TensorFlow's import and exit takes a seventh of a short job.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    predict_file(**vars(options))


def _handle_audit(options: AuditOptions) -> None:
    from evenhand.cli.summary import format_audit_summary
    from evenhand.evaluation.standalone_audit import audit_file

    report = audit_file(**vars(options))
    log.info(f"\n{format_audit_summary(report)}\n\nThe report is in {options.out}")


def _handle_serve(options: ServeOptions) -> None:
    from evenhand.serving.server.command import serve_model

    serve_model(**vars(options))


def _handle_compile(options: CompileOptions) -> None:
    with require_extra("kubeflow"):
        from evenhand.orchestration.kubeflow.command import compile_and_submit

    compile_and_submit(options)


def _handle_reproduce(options: ReproduceOptions) -> None:
    from evenhand.experiments.reproduce import reproduce_table

    reproduce_table(options)


def _handle_tune(options: TuneOptions) -> None:
    from evenhand.experiments.tune import tune_hyperparameters

    tune_hyperparameters(options)


RUN_COMMAND = Command(
    RunOptions,
    _handle_run,
    "Train a classifier, audit it for bias, and push it if it passes.",
)
SUBCOMMANDS = {
    "predict": Command(PredictOptions, _handle_predict, "Score every row of a table."),
    "audit": Command(
        AuditOptions, _handle_audit, "Measure how an author's name affects any model."
    ),
    "serve": Command(ServeOptions, _handle_serve, "Serve a model over TF Serving's REST protocol."),
    "compile": Command(
        CompileOptions, _handle_compile, "Write the pipeline as Kubeflow YAML, and submit it."
    ),
    "reproduce": Command(
        ReproduceOptions, _handle_reproduce, "Rebuild a paper's table. Run it again to resume."
    ),
    "tune": Command(
        TuneOptions, _handle_tune, "Search the bias paper's grid. Run it again to resume."
    ),
}
