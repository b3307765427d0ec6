"""A step's cache key: the settings, files, code and libraries that can change its result."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from evenhand.components.base import Artifact, CacheKey, Component
from evenhand.orchestration.code_dependencies import PACKAGE_NAME, find_code_dependencies
from evenhand.utils.hashing import hash_path, hash_value
from evenhand.utils.resources import PACKAGE_DIRECTORY

# The libraries whose release can change a result, as distributions by import name.
DISTRIBUTIONS = {
    "sklearn": "scikit-learn",
    "tensorflow_text": "tensorflow-text",
    **{name: name for name in ("tensorflow", "keras", "openvino", "transformers", "nltk")},
    **{name: name for name in ("numpy", "scipy", "pandas", "emoji", "nlpaug", "matplotlib")},
    **{name: name for name in ("jinja2", "chardet", "openpyxl", "pyarrow")},
}
_get_version = cache(version)


def compute_cache_key(
    component: Component, config: Any, inputs: Mapping[str, Artifact] | None = None
) -> CacheKey:
    """Compute a step's cache key.

    Args:
        component: What the step runs.
        config: The step's config, or None.
        inputs: The step's input artifacts, or None if they don't exist yet.

    Returns:
        The key, which is also the first part of the step's manifest.

    Raises:
        InputError: If one of the step's external files is missing or unusable.
    """
    settings = config and asdict(config)
    for name in component.location_fields:
        del settings[name]
    code_hash, packages = hash_component_code(component)
    key: CacheKey = {
        "config": json.loads(json.dumps(settings, default=str)),
        "sources": list(map(hash_path, component.find_sources(config))),
        "code": code_hash,
        "packages": {name: _get_version(name) for name in (PACKAGE_NAME, *packages)},
    }
    if inputs is not None:
        key["inputs"] = {name: each.manifest.read()["output"] for name, each in inputs.items()}
    return key


def hash_component_code(
    component: Component, package_directory: Path = PACKAGE_DIRECTORY
) -> tuple[str, list[str]]:
    """Return the hash of a component's code and shipped files, and the distributions it uses."""
    function = component.function
    found = find_code_dependencies(function.__module__, function.__name__, package_directory)
    resources = {name: hash_path(package_directory / name) for name in found.resources}
    packages = sorted(DISTRIBUTIONS[name] for name in found.libraries & DISTRIBUTIONS.keys())
    return hash_value([sorted(found.definitions), resources]), packages


def hash_key_parts(key: CacheKey) -> dict[str, str]:
    """Hash each part of a key. Evenhand's version number is left out, since its code is in."""
    libraries = {name: each for name, each in key["packages"].items() if name != PACKAGE_NAME}
    parts = {**key, "packages": libraries}
    return {name: hash_value(parts[name]) for name in CacheKey.__annotations__ if name in parts}
