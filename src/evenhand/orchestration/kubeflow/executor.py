"""The entry point of a step's container."""

import importlib
import shutil
import sys
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from evenhand.components.base import Component, MetricsArtifact
from evenhand.orchestration.cache_key import compute_cache_key
from evenhand.orchestration.execution import execute_component
from evenhand.utils.atomic import write_json
from evenhand.utils.errors import EvenhandError
from evenhand.utils.progress import configure_logging

ERROR_FILE = "error.json"


def execute_task(
    module_name: str, function_name: str, config: str | None = None, **artifacts: Any
) -> None:
    """Run one component on Kubeflow's artifacts, and exit with its message if it fails.

    Args:
        module_name: The component's module.
        function_name: Its name in that module.
        config: Its config as JSON, if it has one.
        **artifacts: The inputs by parameter name, `out`, and optionally `metrics` and `page`.
    """
    configure_logging()
    component: Component = getattr(importlib.import_module(module_name), function_name)
    parsed_config = TypeAdapter(component.config_type).validate_json(config) if config else None
    inputs = {
        name: each(Path(artifacts[name].path)) for name, each in component.input_types.items()
    }
    output = component.output_type(Path(artifacts["out"].path))
    try:
        cache_key = compute_cache_key(component, parsed_config, inputs)
        execute_component(component, parsed_config, inputs, output, cache_key)
    except EvenhandError as error:
        write_json(output.path / ERROR_FILE, {"message": str(error), "status": error.exit_status})
        sys.exit(f"evenhand: {error}")
    if isinstance(output, MetricsArtifact):
        for name, value in output.read_scalar_metrics().items():
            artifacts["metrics"].log_metric(name, value)
    if "page" in artifacts:
        shutil.copy(next(output.path.glob("*.html")), artifacts["page"].path)
