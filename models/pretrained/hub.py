"""Locating a checkpoint: in a directory, in the Hugging Face cache, or on the hub."""

import sys
from contextlib import nullcontext
from http import HTTPStatus
from pathlib import Path

from evenhand.models.pretrained.checkpoint import (
    CONFIG_FILE,
    TOKENIZER_FILES,
    UNSUPPORTED_HINT,
    VOCABULARY_FILES,
    WEIGHTS_FILE,
    open_checkpoint,
    read_encoder_config,
)
from evenhand.utils.errors import InputError

# The commit of each checkpoint that a preset or task names, so that no upload changes a result.
PINNED_REVISIONS = {
    "distilbert/distilbert-base-uncased": "12040accade4e8a0f71eabdb258fecc2e7e948be",
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "intfloat/e5-base-v2": "f52bf8ec8c7124536f0efb74aca902b2995e5bcd",
    "intfloat/e5-small-v2": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "unitary/toxic-bert": "4d6c22e74ba2fdd26bc4f7238f50766b045a0d94",
}
# A checkpoint needs one file of each group.
REQUIRED_FILES = ((CONFIG_FILE,), VOCABULARY_FILES, (WEIGHTS_FILE,))


def resolve_checkpoint(name: str) -> Path:
    """Locate a checkpoint, and download it if necessary. A cached one needs no network.

    Args:
        name: A directory, a hub name, or `name@revision` with a branch, a tag or a commit hash.

    Returns:
        The directory that holds the checkpoint's files.

    Raises:
        InputError: If the download fails, the model is unsupported, or a file is missing.
    """
    directory = Path(name).expanduser()
    if not directory.is_dir():
        directory = _fetch_checkpoint(name)
    _require_files(directory, name, REQUIRED_FILES)
    return directory


def _fetch_checkpoint(name: str) -> Path:
    from evenhand.models.pretrained.libraries import disable_progress_bars, huggingface_hub
    from evenhand.utils.network_errors import describe_network_error

    repository, _, revision = name.partition("@")
    revision = revision or PINNED_REVISIONS.get(repository, "main")
    try:
        cached = huggingface_hub.try_to_load_from_cache(repository, CONFIG_FILE, revision=revision)
        if isinstance(cached, str) and not _list_missing_files(Path(cached).parent, REQUIRED_FILES):
            return Path(cached).parent
        with nullcontext() if sys.stderr.isatty() else disable_progress_bars():
            return _download_checkpoint(name, repository, revision)
    except InputError:
        raise
    except Exception as error:  # The hub's client propagates its HTTP library's errors.
        raise InputError(
            f"Can't fetch the checkpoint {name} ({describe_network_error(error)}); check the name "
            "and the network, or copy it to a directory and pass that as --checkpoint."
        ) from error


def _download_checkpoint(name: str, repository: str, revision: str) -> Path:
    """Download the weights last, after the config and the tokenizer have been validated."""
    from evenhand.models.pretrained.libraries import HfHubHTTPError, huggingface_hub

    # File by file, because some mirrors lack the listing API that `snapshot_download` calls.
    config_path = huggingface_hub.hf_hub_download(repository, CONFIG_FILE, revision=revision)
    directory = Path(config_path).parent  # Named after the commit that `revision` resolved to.

    def download_if_present(file_name: str) -> None:
        try:
            huggingface_hub.hf_hub_download(repository, file_name, revision=directory.name)
        except Exception as error:
            # The client wraps a 404 that lacks the hub's error code header, as a mirror's does.
            cause = error if isinstance(error, HfHubHTTPError) else error.__cause__
            status_code = cause.response.status_code if isinstance(cause, HfHubHTTPError) else None
            if status_code != HTTPStatus.NOT_FOUND:
                raise

    read_encoder_config(directory, name)
    for file_name in TOKENIZER_FILES:
        download_if_present(file_name)
    _require_files(directory, name, (VOCABULARY_FILES,))
    open_checkpoint(directory, name)
    download_if_present(WEIGHTS_FILE)
    return directory


def _list_missing_files(directory: Path, groups: tuple[tuple[str, ...], ...]) -> list[str]:
    return [
        " or ".join(group)
        for group in groups
        if not any((directory / file_name).is_file() for file_name in group)
    ]


def _require_files(directory: Path, name: str, groups: tuple[tuple[str, ...], ...]) -> None:
    if missing := _list_missing_files(directory, groups):
        raise InputError(f"The checkpoint {name} lacks {', '.join(missing)}; {UNSUPPORTED_HINT}")
