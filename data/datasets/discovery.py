"""Finding a task's files: `--data`, $EVENHAND_DATA, data/raw, then a download or the sample."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from evenhand.data.assets import SAMPLE_DIRECTORY
from evenhand.data.datasets.registry import DATASETS, TASKS
from evenhand.data.datasets.spec import FileLayout
from evenhand.data.downloads import RAW_DATA_DIRECTORY, download_file
from evenhand.utils.errors import InputError


@dataclass(frozen=True)
class DatasetFiles:
    """A task's files by role, and whether they are the bundled sample."""

    files: dict[str, Path]
    sample: bool = False


def find_dataset_files(task_name: str, path: Path | None) -> DatasetFiles:
    """Locate a task's files, downloading them if necessary.

    Args:
        task_name: A key of `TASKS`.
        path: The value of `--data`, or None to search the default directories.

    Returns:
        The files of the task's first complete layout, or of all its parts.

    Raises:
        InputError: If a file is missing and can't be downloaded.
    """
    task = TASKS[task_name]
    if task.parts:
        return _find_parts(task_name, path)
    if path is not None:
        return _match_path(path, task.layouts)
    return _search_or_download(task_name, task.layouts)


def _find_parts(task_name: str, path: Path | None) -> DatasetFiles:
    parts = TASKS[task_name].parts
    files: dict[str, Path] = {}
    if path is not None:
        names = [part.directory_name for part in parts]
        if missing := [f"{name}/" for name in names if not (path / name).is_dir()]:
            raise InputError(
                f"--data {path} lacks {', '.join(missing)}; give the directory that holds a "
                "subdirectory for each source, or leave out --data to download them."
            )
    for part in parts:
        if path is None:
            found = _search_or_download(task_name, [part])
        else:
            found = _match_directory(path / part.directory_name, [part])
        files |= {part.qualify_role(role): file for role, file in found.files.items()}
    return DatasetFiles(files)


def _search_or_download(task_name: str, layouts: Sequence[FileLayout]) -> DatasetFiles:
    for root in list_search_directories():
        for layout in layouts:
            if not layout.is_sample and (root / layout.directory_name).is_dir():
                return _match_directory(root / layout.directory_name, layouts)
    fallback = layouts[-1]
    if fallback.is_sample:
        return _match_directory(SAMPLE_DIRECTORY, [fallback])
    if remote := fallback.remote:
        return DatasetFiles(
            {role: download_file(remote, names[0]) for role, names in fallback.file_names.items()}
        )
    title = DATASETS[TASKS[task_name].dataset_name].title
    raise InputError(
        f"The task {task_name} needs {title}, which only its authors "
        f"distribute; put {_format_file_names(fallback)} in "
        f"{RAW_DATA_DIRECTORY / fallback.directory_name}/, or pass --data DIRECTORY."
    )


def list_search_directories() -> list[Path]:
    """Return the directories that hold data sets, in order of preference.

    Raises:
        InputError: If $EVENHAND_DATA is set and isn't a directory.
    """
    root = os.environ.get("EVENHAND_DATA")
    if root and not Path(root).is_dir():
        raise InputError(f"EVENHAND_DATA is {root}, which isn't a directory; correct or unset it.")
    return [Path(root), RAW_DATA_DIRECTORY] if root else [RAW_DATA_DIRECTORY]


def _match_path(path: Path, layouts: Sequence[FileLayout]) -> DatasetFiles:
    if path.is_dir():
        return _match_directory(path, layouts)
    if path.is_file() and len(layouts[0].file_names) == 1:
        return DatasetFiles(dict.fromkeys(layouts[0].file_names, path))
    problem = "is a file" if path.exists() else "doesn't exist"
    raise InputError(
        f"--data {path} {problem}; give the directory that holds {_format_file_names(layouts[0])}."
    )


def _match_directory(directory: Path, layouts: Sequence[FileLayout]) -> DatasetFiles:
    # Subdirectories are searched too: an archive may unpack into training/ and test/.
    paths = [*sorted(directory.glob("*/*"), reverse=True), *directory.glob("*")]
    paths_by_name = {path.name.casefold(): path for path in paths}

    def find_file(names: Sequence[str]) -> Path | None:
        return next(filter(None, (paths_by_name.get(name.casefold()) for name in names)), None)

    for layout in layouts:
        file_names = layout.file_names
        files = {role: path for role, names in file_names.items() if (path := find_file(names))}
        if len(files) == len(file_names):
            return DatasetFiles(files, layout.is_sample)
    missing = [names[0] for names in layouts[0].file_names.values() if not find_file(names)]
    raise InputError(
        f"{directory} lacks {' and '.join(missing)}; add what is missing, or pass another --data."
    )


def _format_file_names(layout: FileLayout) -> str:
    return " and ".join(names[0] for names in layout.file_names.values())
