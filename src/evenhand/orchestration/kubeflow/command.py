"""`evenhand compile`."""

import logging
from dataclasses import replace
from pathlib import Path

import kfp

from evenhand.config.options import CompileOptions
from evenhand.config.pipeline_config import build_pipeline_config
from evenhand.orchestration.kubeflow.compiler import VOLUME_MOUNT_PATH, compile_pipeline
from evenhand.pipeline import build_pipeline
from evenhand.utils.errors import EvenhandError, InputError

log = logging.getLogger(__name__)


def compile_and_submit(options: CompileOptions) -> None:
    """Write the pipeline to `options.out`, and start it if `options.submit` is a URL.

    Raises:
        InputError: If an option is invalid on Kubeflow.
        EvenhandError: If the submission fails.
    """
    if options.out.suffix not in (".yaml", ".yml"):
        raise InputError(f"--out {options.out} should name a .yaml file.")
    if options.strategy == "multi-worker":
        raise InputError("Training is one pod on Kubeflow; use --gpus with --strategy mirrored.")
    if options.model_spec.teacher and options.teacher is None:
        raise InputError(f"On Kubeflow, {options.model} needs --teacher: a finished run directory.")
    # A container's disk is ephemeral, so without a volume the model is pushed as an artifact.
    if options.volume and options.serving_dir is None:
        options = replace(options, serving_dir=VOLUME_MOUNT_PATH / "serving")
    compile_pipeline(build_pipeline(build_pipeline_config(options)), options, options.out)
    destination = options.serving_dir or "the push step's artifact"
    log.info(
        f"Wrote {options.out}, for the image {options.image}. "
        f"A model that passes goes to {destination}."
    )
    _warn_about_unmounted_paths(options)
    if options.submit:
        _submit_run(options)


def _warn_about_unmounted_paths(options: CompileOptions) -> None:
    for name, path in vars(options).items():
        is_used_in_pod = isinstance(path, Path) and name not in ("out", "config")
        if is_used_in_pod and not (options.volume and path.is_relative_to(VOLUME_MOUNT_PATH)):
            log.warning(
                f"{path} isn't on a --volume, under {VOLUME_MOUNT_PATH}, so a pod may not have it."
            )


def _submit_run(options: CompileOptions) -> None:
    try:
        client = kfp.Client(host=options.submit, namespace=options.namespace or "kubeflow")
        run = client.create_run_from_pipeline_package(
            str(options.out),
            run_name=f"evenhand {options.task} {options.model}",
            experiment_name="evenhand",
            namespace=options.namespace,
        )
    except Exception as error:  # The client propagates its HTTP library's exceptions.
        cause = " ".join(str(error).split())[:200]
        raise EvenhandError(f"Can't start the run on {options.submit} ({cause}).") from error
    log.info(f"Started the run {run.run_id}")
