"""A Kubeflow component, derived from an Evenhand component's declaration."""

import runpy
import tempfile
from pathlib import Path
from typing import Any

from kfp import dsl

from evenhand.components.base import Component, MetricsArtifact

SOURCE_TEMPLATE = """\
from kfp.dsl import *
def {name}({parameters}):
    from evenhand.orchestration.kubeflow.executor import execute_task
    execute_task("{module}", "{function}", {arguments})
"""


def create_kfp_component(component: Component, image: str) -> Any:
    """Create a lightweight Python component with the same typed inputs and output.

    Args:
        component: The declaration.
        image: The container image, which has Evenhand installed.

    Returns:
        A callable that adds the task to the Kubeflow pipeline being built.
    """
    # The config is a JSON string, because Kubeflow converts a dict's integers to floats.
    types = {"config": "str"} if component.config_type else {}
    types |= {name: f"Input[{each.KIND}]" for name, each in component.input_types.items()}
    types["out"] = f"Output[{component.output_type.KIND}]"
    if issubclass(component.output_type, MetricsArtifact):
        types["metrics"] = "Output[Metrics]"
    if any(name.endswith(".html") for name in component.output_type.list_published_names()):
        types["page"] = "Output[HTML]"
    source = SOURCE_TEMPLATE.format(
        name=component.name,
        parameters=", ".join(f"{name}: {annotation}" for name, annotation in types.items()),
        module=component.function.__module__,
        function=component.function.__name__,
        arguments=", ".join(f"{name}={name}" for name in types),
    )
    # Kubeflow copies the function's source into the YAML, and reads it from a file.
    with tempfile.TemporaryDirectory(prefix="evenhand-") as directory:
        (path := Path(directory) / "task.py").write_text(source)
        function = runpy.run_path(str(path))[component.name]
        return dsl.component(function, base_image=image, install_kfp_package=False)
