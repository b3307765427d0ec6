"""SHA-256 digests of values, files and directories."""

import hashlib
import json
from pathlib import Path

MANIFEST_FILE = "manifest.json"


def hash_value(value: object) -> str:
    """Return the hexadecimal digest of a JSON-serializable value, ignoring key order."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def hash_path(path: Path) -> str:
    """Return the hexadecimal digest of a file, or of a directory without its step manifest."""
    if path.is_dir():
        children = (child for child in path.iterdir() if child.name != MANIFEST_FILE)
        return hash_value({child.name: hash_path(child) for child in children})
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
