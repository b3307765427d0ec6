"""`--runner kfp`: the compiled pipeline on Kubeflow's local runner, one process for each step."""

import json
import shutil
import warnings
from pathlib import Path

from kfp import components, local

from evenhand.components.base import Artifact, Pipeline
from evenhand.config.options import ClusterConfig
from evenhand.orchestration.cache_key import compute_cache_key
from evenhand.orchestration.kubeflow.compiler import compile_pipeline
from evenhand.orchestration.kubeflow.executor import ERROR_FILE
from evenhand.orchestration.run_directory import RunDirectory
from evenhand.utils.errors import EvenhandError, InputError


def run_on_kfp(pipeline: Pipeline, run_directory: RunDirectory) -> list[Artifact]:
    """Compile and run every step, and move the outputs into the run directory.

    Returns:
        Each step's output.

    Raises:
        EvenhandError: If a step fails, or the run would replace a different finished one.
    """
    for step in pipeline.steps:
        run_directory.check_overwrite(
            step.component, compute_cache_key(step.component, step.config)
        )
    pipeline_root = run_directory.steps_path.absolute() / "kubeflow"
    shutil.rmtree(pipeline_root, ignore_errors=True)
    compile_pipeline(pipeline, ClusterConfig(), pipeline_root / "pipeline.yaml")
    run_compiled_pipeline(pipeline_root / "pipeline.yaml", pipeline_root)
    outputs = []
    for component in (step.component for step in pipeline.steps):
        (source_path,) = pipeline_root.glob(f"*/{component.name}/out")
        step_path = run_directory.get_step_path(
            component.name, Artifact(source_path).manifest.read()
        )
        shutil.rmtree(step_path, ignore_errors=True)
        outputs.append(component.output_type(source_path.rename(step_path)))
    shutil.rmtree(pipeline_root)
    return outputs


def run_compiled_pipeline(yaml_path: Path, pipeline_root: Path) -> None:
    """Run compiled YAML, writing its artifacts under `pipeline_root`.

    Raises:
        EvenhandError: With the message and exit status of the step that failed.
    """
    local.init(local.SubprocessRunner(use_venv=False), pipeline_root=str(pipeline_root))
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="kfp")  # About the image and the resources.
            components.load_component_from_file(str(yaml_path))()
    except RuntimeError as error:
        for error_path in pipeline_root.glob(f"*/*/out/{ERROR_FILE}"):
            failure = json.loads(error_path.read_text())
            error_type = (
                InputError if failure["status"] == InputError.exit_status else EvenhandError
            )
            raise error_type(failure["message"]) from error
        raise EvenhandError("A step failed on Kubeflow's runner; its log is above.") from error
