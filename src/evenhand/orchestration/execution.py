"""Running one component and recording its manifest, for every runner."""

import time
from collections.abc import Mapping
from typing import Any

from evenhand.components.artifacts import Dataset
from evenhand.components.base import Artifact, CacheKey, Component
from evenhand.utils.hashing import hash_path

FORMAT_VERSION = 1


def execute_component(
    component: Component,
    config: Any,
    inputs: Mapping[str, Artifact],
    output: Artifact,
    cache_key: CacheKey,
) -> None:
    """Run a component, and then write the manifest that marks its output as complete.

    Args:
        component: What to run.
        config: Its config, or None if it takes none.
        inputs: Its input artifacts by parameter name.
        output: The artifact to write. Its directory is created if necessary.
        cache_key: The key to record.
    """
    start_time = time.monotonic()
    output.path.mkdir(parents=True, exist_ok=True)
    component.function(*([] if config is None else [config]), **inputs, output=output)
    datasets = [each for each in (*inputs.values(), output) if isinstance(each, Dataset)]
    output.manifest.write(
        {
            "format_version": FORMAT_VERSION,
            "step": component.name,
            "notice": datasets[0].info.read().notice if datasets else None,
            **cache_key,
            "output": hash_path(output.path),
            "seconds": round(time.monotonic() - start_time, 2),
            "finished_at": round(time.time(), 3),
        }
    )
