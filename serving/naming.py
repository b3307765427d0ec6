"""The default name under which a model trained on custom data is pushed."""

import re
from pathlib import Path

from evenhand.utils.hashing import hash_value

MAX_SLUG_LENGTH = 60
# A file or directory name made of these words alone doesn't identify a data set.
GENERIC_NAME_PATTERN = re.compile(
    r"(?:(?:train(?:ing)?|dev|val|test|data(?:sets?)?|label(?:s|l?ed)?|posts|comments|tweets|texts?"
    r"|messages|export|input|output|raw|clean(?:ed)?|processed|final|all|full|samples?|split|set"
    r"|part|book|sheet|untitled|csv|parquet|v)?\d*+(?:-|$))+"
)


def derive_model_name(data_path: Path) -> str:
    """Name a model after its data file, so that models of unrelated files get different names.

    Args:
        data_path: The training file or directory.

    Returns:
        The file's stem, preceded by its directories up to the first one with a specific name if
        the stem is generic, as in `forum-train`. A hash replaces characters outside ASCII.
    """
    path = data_path.absolute()
    parts = [Path(re.sub(r"(?i)\.gz$", "", path.name)).stem]
    for parent in path.parents:
        if not parts[0].isascii() or not GENERIC_NAME_PATTERN.fullmatch(_slugify(parts[0])):
            break
        parts.insert(0, parent.name)
    name = " ".join(parts)
    slug = _slugify(name)[:MAX_SLUG_LENGTH] or "custom"
    return slug if name.isascii() else f"{slug}-{hash_value(name)[:8]}"


def _slugify(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")
