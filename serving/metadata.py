"""The metadata file of an exported model, and locating a model on disk."""

import json
import os
import stat
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from evenhand.serving.read_errors import convert_read_error
from evenhand.serving.registry import list_versions
from evenhand.utils.errors import InputError

# Only a multi-label model needs version 3, so earlier releases still open the others.
FORMAT_VERSION, MULTI_LABEL_FORMAT_VERSION = 2, 3
METADATA_FILE = Path("assets.extra/evenhand.json")


@dataclass(frozen=True)
class ModelMetadata:
    """The contents of `METADATA_FILE`."""

    name: str
    task: str
    model: str
    labels: list[str]  # In the order of the `probabilities` output.
    benign: str | None
    notice: str | None
    fast_runtime: bool  # Whether OpenVINO agreed with this SavedModel when it was exported.
    threshold: float | None = None  # A copy of the graph's. If None, the label is the argmax.
    vocabulary_from_raw_text: bool = False  # If so, it has the data's handles and URLs.
    format_version: int = FORMAT_VERSION
    thresholds: dict[str, float] | None = None  # Only a multi-label model has them, by label.

    def write(self, directory: Path) -> None:
        """Write the metadata into the SavedModel in `directory`."""
        stored = asdict(self)
        if self.thresholds is None:
            del stored["thresholds"]
        else:
            stored["format_version"] = MULTI_LABEL_FORMAT_VERSION
        (directory / METADATA_FILE).parent.mkdir(exist_ok=True)
        (directory / METADATA_FILE).write_text(json.dumps(stored, indent=2))


def find_saved_model(path: Path) -> tuple[Path, ModelMetadata]:
    """Locate an exported model.

    Args:
        path: A SavedModel, a run directory, or a directory of versions (to use the newest).

    Returns:
        The SavedModel's directory and its metadata.

    Raises:
        InputError: There is no model, it is unreadable, or its format version is too new.
    """
    try:
        directory = _find_graph_directory(path)
    except OSError as error:
        raise convert_read_error(error) from error
    try:
        stored = json.loads((directory / METADATA_FILE).read_text())
        if stored["format_version"] > MULTI_LABEL_FORMAT_VERSION:
            raise InputError(f"{directory} was exported by a later Evenhand; upgrade to open it.")
        return directory, ModelMetadata(**stored)
    except PermissionError as error:
        raise convert_read_error(error) from error
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{directory} has no readable {METADATA_FILE}; "
            "pass a complete model that Evenhand exported."
        ) from error


def _find_graph_directory(path: Path) -> Path:
    # `Path.is_file` and `Path.glob` hide permission errors, but `stat` and `scandir` raise them.
    for directory in (path, path / "saved_model", *list_versions(path).values()):
        with suppress(FileNotFoundError, NotADirectoryError):
            if stat.S_ISREG((directory / "saved_model.pb").stat().st_mode):
                return directory
    with suppress(FileNotFoundError, NotADirectoryError):
        os.scandir(path).close()
    problem = "holds no finished model" if path.exists() else "doesn't exist"
    raise InputError(f"{path} {problem}; pass a finished run's directory or its saved_model.")
