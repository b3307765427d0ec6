"""The serving directory, in TF Serving's `<name>/<version>` layout."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from filelock import FileLock

from evenhand.utils.atomic import convert_write_errors, write_json
from evenhand.utils.errors import EvenhandError

LINEAGE_FILE = Path("assets.extra/lineage.json")
STAGING_DIRECTORY = ".pushing"  # Outside the model directory, which the server watches.


@dataclass(frozen=True)
class Lineage:
    """What the gate needs to compare a later model with this one. It contains no text."""

    model: str  # The SavedModel's hash.
    data: str  # The hash of the labels and the validation split.
    # These three are None in versions that 0.4.1 or earlier pushed.
    weights: str | None = None  # The trained weights' hash, which no threshold changes.
    trained_at: float | None = None  # In seconds since the epoch.
    training_hashes: list[int] | None = None  # Of the training texts' duplicate keys.

    def write(self, path: Path) -> None:
        """Write the lineage to `path` as JSON."""
        path.write_text(json.dumps(asdict(self)))

    @classmethod
    def read(cls, path: Path) -> Lineage:
        """Read the lineage in `path`.

        Raises:
            EvenhandError: The file is damaged.
        """
        try:
            stored = json.loads(path.read_text())
            return cls(
                **{each.name: stored[each.name] for each in fields(cls) if each.name in stored}
            )
        except (ValueError, TypeError) as error:
            raise EvenhandError(
                f"{path} is damaged, so no model can be compared with it; restore or delete it."
            ) from error


def list_versions(model_directory: Path) -> dict[int, Path]:
    """Return the path of each version in `model_directory` by number, newest first."""
    versions = {
        int(path.name): path
        for path in model_directory.glob("*")
        if re.fullmatch("[0-9]+", path.name)
    }
    return dict(sorted(versions.items(), reverse=True))


def get_live_version(model_directory: Path) -> int | None:
    """Return the number of the newest version, or None if there is none."""
    return max(list_versions(model_directory), default=None)


def read_lineages(model_directory: Path) -> dict[int, Lineage]:
    """Return the lineage of each version in `model_directory` that has one, newest first."""
    lineage_paths = {
        number: path / LINEAGE_FILE for number, path in list_versions(model_directory).items()
    }
    return {number: Lineage.read(file) for number, file in lineage_paths.items() if file.exists()}


@contextmanager
def lock_model_directory(model_directory: Path) -> Iterator[None]:
    """Serialize pushes to `model_directory`, so that each sees the earlier versions."""
    with convert_write_errors(model_directory.parent):
        (model_directory.parent / STAGING_DIRECTORY).mkdir(parents=True, exist_ok=True)
    with FileLock(model_directory.parent / STAGING_DIRECTORY / f"{model_directory.name}.lock"):
        yield


def _reserve_version_number(model_directory: Path) -> int:
    """Never reuse a number after a rollback: servers and logs identify a model by it."""
    counter_path = (
        model_directory.parent / STAGING_DIRECTORY / f"{model_directory.name}.last-version"
    )
    last_number = int(counter_path.read_text()) if counter_path.exists() else 0
    number = max(last_number, get_live_version(model_directory) or 0) + 1
    write_json(counter_path, number)
    return number


def add_version(model_directory: Path, saved_model: Path, lineage: Lineage) -> Path:
    """Publish a new version atomically. The caller must hold `lock_model_directory`.

    Args:
        model_directory: The directory of the model's versions.
        saved_model: The SavedModel to copy.
        lineage: Stored inside the copy.

    Returns:
        The new version's directory.
    """
    staging_path = model_directory.parent / STAGING_DIRECTORY / f"{model_directory.name}.partial"
    shutil.rmtree(staging_path, ignore_errors=True)
    try:
        shutil.copytree(saved_model, staging_path)
        lineage.write(staging_path / LINEAGE_FILE)
        for path in filter(Path.is_file, staging_path.rglob("*")):
            with path.open("rb") as file:
                os.fsync(file.fileno())
        model_directory.mkdir(exist_ok=True)
        return staging_path.rename(model_directory / str(_reserve_version_number(model_directory)))
    finally:
        shutil.rmtree(staging_path, ignore_errors=True)
