"""Loading the served model, and replacing it when a version is pushed or withdrawn."""

import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from google.protobuf.json_format import MessageToDict

from evenhand.serving.export import WARM_UP_BATCHES
from evenhand.serving.graph_loader import read_meta_graph
from evenhand.serving.predictor import Predictor
from evenhand.serving.registry import list_versions
from evenhand.serving.server.rest import Signatures
from evenhand.utils.errors import EvenhandError

log = logging.getLogger(__name__)

# Each file's inode, size and change time. A copy preserves the modification time, but not these.
FileStats = dict[Path, tuple[int, int, int]]


@dataclass(frozen=True)
class LoadedModel:
    """A version that has passed its warm-up."""

    version: int
    predictor: Predictor
    signatures: Signatures
    file_stats: FileStats

    def is_withdrawn(self) -> bool:
        """Return whether a file of this version was removed or replaced since it was loaded."""
        return _stat_files(self.file_stats) != self.file_stats


class ModelManager:
    """Loads one model, or the newest usable one in a directory of versions.

    Attributes:
        versions_directory: The watched directory, or None for a single model.
        loaded_model: The loaded version, or None if every usable version has been withdrawn.
        failures: The error message of each version that failed to load.
    """

    def __init__(self, path: Path) -> None:
        self.versions_directory = path if list_versions(path) else None
        self.failures: dict[int, str] = {}
        self.loaded_model: LoadedModel | None = None
        self._path = path
        self._attempted_file_stats: dict[int, FileStats] = {}
        if self.versions_directory:
            self.refresh_model()
        elif path.name.isdecimal():
            self.loaded_model = _load_model(int(path.name), path, _stat_directory(path))
        else:  # A run's model is not watched: its replacement may not have passed the gate.
            self.loaded_model = _load_model(1, path, {})

    def refresh_model(self) -> None:
        """Unload a withdrawn version, and switch to the newest version that works."""
        if self.loaded_model and self.loaded_model.is_withdrawn():
            log.warning(f"Version {self.loaded_model.version} was removed or replaced")
            self.loaded_model = None
        versions = self._list_versions()
        self.failures = {
            version: failure for version, failure in self.failures.items() if version in versions
        }
        for number, path in versions.items():
            if self.loaded_model and number == self.loaded_model.version:
                return
            try:
                # A failed version may be a partial copy, so it is retried when its files change.
                file_stats = _stat_directory(path)
                if number in self.failures and self._attempted_file_stats.get(number) == file_stats:
                    continue
                self._attempted_file_stats[number] = file_stats
                self.loaded_model = _load_model(number, path, file_stats)
            except Exception as error:  # After any load error, an older version may be usable.
                self.failures = self.failures | {number: " ".join(str(error).split())[:300]}
                log.warning(f"Version {number} is not served: {self.failures[number]}")
            else:
                self.failures = {
                    version: each for version, each in self.failures.items() if version != number
                }
                log.info(f"Serving version {number}")
                return

    def _list_versions(self) -> dict[int, Path]:
        if self.versions_directory:
            return list_versions(self.versions_directory)
        is_version = self._path.name.isdecimal() and self._path.exists()
        return {int(self._path.name): self._path} if is_version else {}


def _stat_directory(directory: Path) -> FileStats:
    return _stat_files(filter(Path.is_file, directory.rglob("*")))


def _stat_files(paths: Iterable[Path]) -> FileStats:
    file_stats = {}
    for path in paths:
        with suppress(OSError):
            stat = path.stat()
            file_stats[path] = (stat.st_ino, stat.st_size, stat.st_ctime_ns)
    return file_stats


def _load_model(version: int, path: Path, file_stats: FileStats) -> LoadedModel:
    predictor = Predictor(path)
    for texts in WARM_UP_BATCHES:
        if not np.isfinite(predictor.predict(texts).probabilities).all():
            raise EvenhandError(f"The model in {path} returns scores that are not finite.")
    signatures = {
        name: MessageToDict(
            signature, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
        for name, signature in read_meta_graph(predictor.directory).signature_def.items()
    }
    return LoadedModel(version, predictor, signatures, file_stats)
