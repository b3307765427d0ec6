"""Cached downloads of published files, each pinned by its hash."""

import logging
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from evenhand.utils.errors import InputError

log = logging.getLogger(__name__)

GITHUB_RAW_URL = "https://raw.githubusercontent.com"
RAW_DATA_DIRECTORY = Path("data/raw")


@dataclass(frozen=True)
class Remote:
    """Files that are downloaded from one URL and used together.

    Attributes:
        directory_name: Their subdirectory in the cache and in `RAW_DATA_DIRECTORY`.
        base_url: The URL without the file name.
        sha256: Each file's hash by its name.
    """

    directory_name: str
    base_url: str
    sha256: Mapping[str, str]


def download_file(remote: Remote, file_name: str) -> Path:
    """Download `file_name` from `remote` unless it is cached, and return its path.

    Raises:
        InputError: If the request fails or the hash differs.
    """
    import pooch  # Slow to import, and most runs download nothing.

    from evenhand.utils.network_errors import describe_network_error

    pooch.get_logger().setLevel("WARNING")
    url = f"{remote.base_url}/{quote(file_name)}"
    cache_directory = pooch.os_cache("evenhand") / remote.directory_name
    if not (cache_directory / file_name).exists():
        log.info("Downloading %s", url)
    try:
        path = pooch.retrieve(
            url,
            remote.sha256[file_name],
            file_name,
            cache_directory,
            progressbar=sys.stderr.isatty(),
        )
    except (OSError, ValueError) as error:
        cause = "its hash is wrong" if type(error) is ValueError else describe_network_error(error)
        raise InputError(
            f"Can't download {url} ({cause}); download {', '.join(remote.sha256)} "
            f"manually into {RAW_DATA_DIRECTORY / remote.directory_name}/."
        ) from error
    return Path(path)
