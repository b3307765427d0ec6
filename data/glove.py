"""GloVe vectors (Pennington et al. 2014), streamed from Stanford's text or zip files."""

import zipfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from evenhand.data.datasets.discovery import list_search_directories
from evenhand.data.downloads import Remote, download_file
from evenhand.utils.errors import InputError

# The smallest complete release, 6B, has this many words.
FULL_RELEASE_WORD_COUNT = 400_000
ZIP_MEMBER_SUFFIX = ".100d.txt"
BASE_URL = "https://downloads.cs.stanford.edu/nlp/data"
SHA256_BY_RELEASE = {
    "6B": "617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb",
    "twitter.27B": "792af52f795d1a32c9842a3240f5f3fe5e941a8ff6df5eb0f9d668092ebc019c",
}


@dataclass(frozen=True)
class WordVectors:
    """The requested words' vectors, and the size of the file's vocabulary."""

    by_word: dict[str, NDArray[np.float32]]
    vocabulary_size: int


def find_glove(release: str, path: Path | None) -> Path:
    """Return the path of a GloVe file, downloading it if necessary.

    Args:
        release: A key of `SHA256_BY_RELEASE`.
        path: The value of `--glove`, or None to search the default directories.

    Raises:
        InputError: If `path` isn't a file, or the download fails.
    """
    if path is not None:
        if not path.is_file():
            raise InputError(f"--glove {path} isn't a file; give a GloVe .txt or .zip file.")
        return path
    archive_name = f"glove.{release}.zip"
    for root in list_search_directories():
        for name in (f"glove.{release}{ZIP_MEMBER_SUFFIX}", archive_name):
            if (root / "glove" / name).is_file():
                return root / "glove" / name
    return download_file(
        Remote("glove", BASE_URL, {archive_name: SHA256_BY_RELEASE[release]}), archive_name
    )


def read_glove(path: Path, words: Collection[str]) -> WordVectors:
    """Return the vectors that the text or zip file at `path` has for `words`.

    Raises:
        InputError: If the file is malformed or has none of the words.
    """
    encoded_words = {word.encode() for word in words}
    by_word = {}
    dimension = line_number = 0
    try:
        for line_number, line in enumerate(_read_lines(path), 1):
            word, _, values = line.partition(b" ")
            if line_number == 1 or word in encoded_words:
                vector = np.array(values.split(), np.float32)
                dimension = dimension or len(vector)
                if len(vector) != dimension or dimension < 2 or not np.isfinite(vector).all():
                    raise ValueError("not a word followed by its vector")
                if word in encoded_words:
                    by_word[word.decode()] = vector
    except (ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} isn't in GloVe's format at line {line_number} ({error}); "
            "give --glove a .txt or .zip file as Stanford publishes it."
        ) from error
    if not by_word:
        raise InputError(
            f"{path} has no vector for any training word; give --glove English vectors."
        )
    return WordVectors(by_word, line_number)


def _read_lines(path: Path) -> Iterator[bytes]:
    if path.suffix.lower() != ".zip":
        with path.open("rb") as file:
            yield from file
        return
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".txt")]
        names = [name for name in names if name.endswith(ZIP_MEMBER_SUFFIX)] or names
        if len(names) != 1:
            raise ValueError(f"no single *{ZIP_MEMBER_SUFFIX} in the archive")
        with archive.open(names[0]) as member:
            yield from member
