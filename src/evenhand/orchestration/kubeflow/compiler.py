"""Compiles a pipeline's steps to Kubeflow YAML."""

from pathlib import Path
from typing import Any

from kfp import compiler, dsl, kubernetes
from pydantic import TypeAdapter

from evenhand.components.base import CachePolicy, Pipeline, Step
from evenhand.config.options import ClusterConfig
from evenhand.orchestration.kubeflow.tasks import create_kfp_component
from evenhand.utils.atomic import atomic_write

VOLUME_MOUNT_PATH = Path("/mnt/evenhand")
CPUS_AND_GIBIBYTES = {"light": (1, 2), "scoring": (2, 4)}


def compile_pipeline(pipeline: Pipeline, cluster: ClusterConfig, output_path: Path) -> None:
    """Write a Kubeflow pipeline with one task for each step.

    Args:
        pipeline: The steps.
        cluster: The image, the volume and the training step's resources.
        output_path: The YAML file.

    Raises:
        InputError: If the file can't be written.
    """

    def add_tasks() -> None:
        outputs: dict[Step, Any] = {}
        for step in pipeline.steps:
            inputs = {name: outputs[producer] for name, producer in step.inputs.items()}
            outputs[step] = _add_task(step, inputs, cluster).outputs["out"]

    description = "Train {model} on {task}, audit it, and push it.".format_map(pipeline.config)
    kfp_pipeline = dsl.pipeline(add_tasks, name="evenhand", description=description)
    with atomic_write(output_path) as temporary_path:
        compiler.Compiler().compile(kfp_pipeline, str(temporary_path))


def _add_task(step: Step, inputs: dict[str, Any], cluster: ClusterConfig) -> Any:
    component = step.component
    if step.config is not None:
        inputs["config"] = TypeAdapter(component.config_type).dump_json(step.config).decode()
    task = create_kfp_component(component, cluster.image)(**inputs)
    # Kubeflow's cache identifies a file by its path, and would miss new data or a new push.
    task.set_caching_options(False)
    cpus, memory = CPUS_AND_GIBIBYTES.get(component.workload, (cluster.cpus, cluster.memory))
    task.set_cpu_request(str(cpus)).set_memory_request(f"{memory}Gi")
    if component.workload == "training" and cluster.gpus:
        task.set_accelerator_type("nvidia.com/gpu").set_accelerator_limit(cluster.gpus)
    uses_external_files = (
        component.location_fields or component.cache_policy is CachePolicy.NEVER_CACHE
    )
    if cluster.volume and uses_external_files:
        kubernetes.mount_pvc(task, cluster.volume, str(VOLUME_MOUNT_PATH))
    return task
