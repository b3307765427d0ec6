"""The location of the files that ship inside the package."""

from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).parents[1]


def get_resource_path(relative_path: str) -> Path:
    """Locate a shipped file or directory.

    Args:
        relative_path: Relative to the package, as in `data/names`. Pass a string literal: the
            cache key finds these calls in the source, and hashes the files that they name.

    Returns:
        The absolute path.
    """
    return (PACKAGE_DIRECTORY / relative_path).resolve()
