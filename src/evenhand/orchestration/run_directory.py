"""A run directory: its step outputs, its published results, and their protection."""

import json
import logging
import os
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from evenhand.components.base import Artifact, CacheKey, CachePolicy, Component, StepManifest
from evenhand.orchestration.cache_key import hash_key_parts
from evenhand.orchestration.execution import FORMAT_VERSION
from evenhand.utils.atomic import lock_directory, write_json
from evenhand.utils.errors import InputError
from evenhand.utils.hashing import hash_path, hash_value
from evenhand.utils.run_files import RUN_CONFIG_FILE, RUN_RECORD_FILE

log = logging.getLogger(__name__)

STEP_DIRECTORY_PATTERN = re.compile(r"[a-z_]+-[0-9a-f]{12}(\.partial)?")
_CONFIG_CHANGES = {"sources": "other data or weights", "config": "other settings"}
# For each policy, the parts of the cache key that need `--overwrite` to change.
PROTECTED_PARTS = {
    CachePolicy.PROTECT_CONFIG: _CONFIG_CHANGES,
    CachePolicy.PROTECT_AND_RESUME: _CONFIG_CHANGES
    | dict.fromkeys(("inputs", "code", "packages"), "another version of the code"),
}


class RunDirectory:
    """A locked run directory. Create one with `open_run_directory`."""

    def __init__(self, path: Path, result_names: Collection[str], overwrite: bool) -> None:
        self.path, self.steps_path, self.result_names = path, path / "steps", result_names
        self._protected_steps = {} if overwrite else _read_finished_steps(path)

    def get_step_path(self, name: str, cache_key: CacheKey) -> Path:
        """Return the directory of the step with this name and key."""
        return self.steps_path / f"{name}-{hash_value(hash_key_parts(cache_key))[:12]}"

    def check_overwrite(self, component: Component, cache_key: CacheKey) -> None:
        """Check that a step with this key doesn't replace a different finished run.

        Raises:
            InputError: If a part of the key that the component's policy protects has changed.
        """
        if (finished := self._protected_steps.get(component.name)) is None:
            return
        old_parts, new_parts = hash_key_parts(finished), hash_key_parts(cache_key)
        release = finished["packages"]["evenhand"]
        for part, reason in PROTECTED_PARTS.get(component.cache_policy, {}).items():
            if part in new_parts and old_parts[part] != new_parts[part]:
                if release != cache_key["packages"]["evenhand"]:
                    reason = f"Evenhand {release}"
                raise InputError(
                    f"{self.path} holds a finished run made with {reason} (at the {component.name} "
                    "step); pass --overwrite to replace it, or choose another --out."
                )

    def publish(self, outputs: Sequence[Artifact]) -> None:
        """Copy the outputs' results to the top level, and remove those of earlier runs."""
        results = {
            name: each.path / name for each in outputs for name in each.list_published_names()
        }
        staging_path = self.steps_path / "publishing"
        shutil.rmtree(staging_path, ignore_errors=True)
        staging_path.mkdir()
        changed = [name for name, path in results.items() if not _is_equal(path, self.path / name)]
        for name in changed:
            if results[name].is_dir():
                shutil.copytree(results[name], staging_path / name, copy_function=_link_or_copy)
            else:
                shutil.copy2(results[name], staging_path / name)
        manifests = {f"steps/{each.path.name}": each.manifest.read() for each in outputs}
        steps = {each["step"]: {"folder": path, **each} for path, each in manifests.items()}
        notice = next(iter(manifests.values()))["notice"]
        record = {"format_version": FORMAT_VERSION, "notice": notice, "steps": steps}
        write_json(self.path / RUN_RECORD_FILE, record)
        # Every old result is removed first, so that the directory never mixes two models.
        for name in self.result_names:
            if (name in changed or name not in results) and (self.path / name).exists():
                (self.path / name).rename(staging_path / f"old-{name}")
        for name in changed:
            (staging_path / name).rename(self.path / name)
        shutil.rmtree(staging_path)
        for path in set(self.steps_path.iterdir()) - {each.path for each in outputs}:
            if STEP_DIRECTORY_PATTERN.fullmatch(path.name):
                shutil.rmtree(path)


@contextmanager
def open_run_directory(
    path: Path, result_names: Collection[str], overwrite: bool
) -> Iterator[RunDirectory]:
    """Create and lock a run directory.

    Args:
        path: The directory.
        result_names: The top-level files that any run may publish, and so replace or remove.
        overwrite: Whether a different finished run may be replaced.

    Raises:
        InputError: If the directory is locked, or holds such a file that no run wrote.
    """
    existing = [name for name in (*result_names, RUN_CONFIG_FILE) if (path / name).exists()]
    if existing and not overwrite and not (path / RUN_RECORD_FILE).exists():
        raise InputError(
            f"{path} holds {existing[0]}, which no run made; choose another --out, "
            "or pass --overwrite to replace it."
        )
    with lock_directory(path, "run"):
        (path / "steps").mkdir(exist_ok=True)
        yield RunDirectory(path, result_names, overwrite)


def archive_sample_run(path: Path) -> None:
    """Rename a finished run on the sample to `<path>-sample`, before a run on real data."""
    archive_path = path.with_name(f"{path.name}-sample")
    with suppress(InputError):  # `open_run_directory` reports a damaged record.
        is_sample_run = any(step["notice"] for step in _read_finished_steps(path).values())
        if is_sample_run and not archive_path.exists():
            path.rename(archive_path)
            log.info("Moved the earlier run on sample data to %s", archive_path)


def _read_finished_steps(path: Path) -> dict[str, StepManifest]:
    record_path = path / RUN_RECORD_FILE
    try:
        return dict(json.loads(record_path.read_text())["steps"]) if record_path.exists() else {}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{record_path} is damaged; pass --overwrite to rebuild the run, or another --out."
        ) from error


def _is_equal(result: Path, published: Path) -> bool:
    return published.exists() and hash_path(published) == hash_path(result)


def _link_or_copy(source: str, target: str) -> None:
    """A hard link stores the weights once, but some file systems don't support it."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)
