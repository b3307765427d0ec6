"""The scores of a table's finished runs, stored apart from their large run directories."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from evenhand.utils.atomic import write_json
from evenhand.utils.errors import InputError


@dataclass(frozen=True)
class RunResult:
    """One run's scores. The field names are the stored JSON keys."""

    model: str
    seed: int
    recipe: str  # From `compute_result_hash`.
    accuracy: float
    macro_f1: float
    macro_f1_interval: list[float]
    validation_macro_f1: float
    seconds: int
    glove_cut: str | None  # The GloVe file's name, if it holds only part of a release.


def read_results(path: Path) -> list[RunResult]:
    """Return the results in `path`; none if it doesn't exist.

    Raises:
        InputError: If the file is corrupt.
    """
    try:
        return (
            [RunResult(**entry) for entry in json.loads(path.read_text())] if path.exists() else []
        )
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged; restore it, or delete it to start over.") from error


def add_result(path: Path, result: RunResult) -> None:
    """Store `result` in `path`, replacing any with the same model and seed."""
    results = {(entry.model, entry.seed): entry for entry in [*read_results(path), result]}
    write_json(path, [asdict(results[key]) for key in sorted(results)])
