"""Train sexism and offensive-language classifiers, audit them for bias, and ship them.

Importing this package loads no heavy dependency; each function imports what it needs.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evenhand.utils.errors import EvenhandError, InputError

if TYPE_CHECKING:
    from evenhand.evaluation.audit.schema import AuditReport
    from evenhand.orchestration.run import Run
    from evenhand.serving.predictor import Predictor

__all__ = ["EvenhandError", "InputError", "audit", "load", "run"]


def load(path: str | Path) -> "Predictor":
    """Load a trained model.

    Args:
        path: A run directory or a SavedModel.

    Returns:
        A predictor, whose `predict(texts)` gives one row for each text.

    Raises:
        InputError: If `path` holds no usable model.
    """
    from evenhand.serving.predictor import Predictor

    return Predictor(Path(path).expanduser())


def run(
    task: str | None = None, **options: str | Path | float | bool | Sequence[str] | None
) -> "Run":
    """Run the pipeline.

    Args:
        task: The task's name. It can be left out if the `config` file gives it.
        **options: The command's flags, as in `target_recall=0.9`. A repeated flag is a list.

    Returns:
        The run. A refusal by the gate raises nothing: see its `refused` and `verdict`.

    Raises:
        InputError: If an option or input is invalid.
        EvenhandError: If a step fails.
    """
    from evenhand.config.options import RunOptions
    from evenhand.config.toml_file import load_options
    from evenhand.orchestration.run import run_pipeline

    return run_pipeline(load_options(RunOptions, {"task": task, **options}))


def audit(
    model: str | Path | Callable[[list[str]], Any],
    data: str | Path | Iterable[str],
    out: str | Path | None = None,
    **options: str | Path | float | bool | Sequence[str] | None,
) -> "AuditReport":
    """Measure how an author's name affects a model.

    Args:
        model: A run directory, a SavedModel, a TF Serving URL, `module:function`, or a function
            from a list of texts to their probabilities of being harmful.
        data: A file of texts, or the texts themselves.
        out: The directory for `audit.json` and `report.html`. None keeps no files.
        **options: The flags of `evenhand audit`, with `templates` for `--template`.

    Returns:
        The contents of `audit.json`.

    Raises:
        InputError: If an option or input is invalid.
    """
    from evenhand.orchestration.audit_api import audit_model

    return audit_model(model, data, out, options)
