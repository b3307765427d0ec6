"""Runs a pipeline's steps in this process, skipping those whose output is cached.

A step's directory is named after its cache key, and gets that name only when it is complete. An
earlier run's results therefore stay intact until the new ones are published.
"""

import gc
import logging
import shutil
from collections.abc import Iterable, Mapping

from evenhand.components.base import Artifact, CachePolicy, Step
from evenhand.orchestration.cache_key import compute_cache_key
from evenhand.orchestration.execution import execute_component
from evenhand.orchestration.run_directory import RunDirectory
from evenhand.utils.hashing import hash_path

log = logging.getLogger(__name__)


def run_locally(steps: Iterable[Step], run_directory: RunDirectory) -> list[Artifact]:
    """Run steps in order.

    Args:
        steps: Each step follows those that produce its inputs.
        run_directory: Where the outputs are stored and cached.

    Returns:
        Each step's output.

    Raises:
        InputError: If a step would replace a different finished run without `--overwrite`.
    """
    outputs: dict[Step, Artifact] = {}
    for step in steps:
        inputs = {name: outputs[producer] for name, producer in step.inputs.items()}
        outputs[step] = _run_step(step, inputs, run_directory)
    return list(outputs.values())


def _run_step(step: Step, inputs: Mapping[str, Artifact], run_directory: RunDirectory) -> Artifact:
    component = step.component
    cache_key = compute_cache_key(component, step.config, inputs)
    run_directory.check_overwrite(component, cache_key)
    output = component.output_type(run_directory.get_step_path(component.name, cache_key))
    if component.cache_policy is not CachePolicy.NEVER_CACHE and _is_intact(output):
        log.info("%s: unchanged, skipped", component.name)
        return output
    log.info("%s", component.name)
    partial_output = component.output_type(output.path.with_suffix(".partial"))
    is_resumable = component.cache_policy is CachePolicy.PROTECT_AND_RESUME
    shutil.rmtree(output.path, ignore_errors=True)
    if not is_resumable:  # SIGKILL may have left one.
        shutil.rmtree(partial_output.path, ignore_errors=True)
    try:
        execute_component(component, step.config, inputs, partial_output, cache_key)
        partial_output.path.rename(output.path)
    finally:
        if not is_resumable:
            shutil.rmtree(partial_output.path, ignore_errors=True)
    gc.collect()  # Weights are held in reference cycles, and the next step needs the memory.
    return output


def _is_intact(artifact: Artifact) -> bool:
    try:
        return artifact.manifest.read()["output"] == hash_path(artifact.path)
    except OSError, ValueError:
        return False
