"""`evenhand serve`: TF Serving's REST protocol, without Docker."""

import logging
import os
import signal
import socket
from pathlib import Path

import uvicorn

from evenhand.serving.metadata import find_saved_model
from evenhand.serving.registry import list_versions
from evenhand.serving.server.http_protocol import ReadTimeoutProtocol
from evenhand.utils.errors import InputError

log = logging.getLogger(__name__)

# Bounds the wait for accepted requests at shutdown.
SHUTDOWN_TIMEOUT_SECONDS = 120
# TensorFlow's default is one for each core, and tokenizing long texts can occupy them for seconds.
INTER_OP_THREAD_COUNT = 16


def serve_model(
    model: Path,
    name: str | None,
    port: int,
    host: str,
    max_queue: int,
) -> None:
    """Serve a model until SIGTERM or SIGINT.

    Args:
        model: A run directory, a SavedModel, a directory of versions, or a serving directory.
        name: The model's name in URLs. It also selects a model in a serving directory.
        port: The TCP port, or 0 for any free one.
        host: The address to listen on.
        max_queue: The cost limit of each request queue.

    Raises:
        InputError: There is no usable model, or the address cannot be bound.
    """
    model = _resolve_model_directory(model, name)
    with socket.socket(
        socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP
    ) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((host, port))
        except OSError as error:
            raise InputError(
                f"Can't listen on {host}, port {port} ({error.strerror}); try another --port."
            ) from error

        os.environ.setdefault("TF_NUM_INTEROP_THREADS", str(INTER_OP_THREAD_COUNT))
        # Imported here, so that an error above is reported without waiting for TensorFlow.
        from evenhand.serving.server.app import ModelApi
        from evenhand.serving.server.model_manager import ModelManager

        manager = ModelManager(model)
        if manager.loaded_model is None:
            cause = next(iter(manager.failures.values()), "It has no versions; push one.")
            raise InputError(f"No version in {model} can be served. {cause}")
        metadata = manager.loaded_model.predictor.metadata
        name = name or (model.resolve().name if manager.versions_directory else metadata.name)
        config = uvicorn.Config(
            ModelApi(manager, name, max_queue).build_application(),
            http=ReadTimeoutProtocol,
            log_level="warning",
            access_log=False,
            timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
            timeout_keep_alive=75,
        )
        server = uvicorn.Server(config)
        # Uvicorn raises the signal again once it has drained, which must exit with status 0.
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(signal_number, server.handle_exit)
        listener.listen(config.backlog)
        if metadata.notice:
            log.warning(metadata.notice)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        log.info(f"Serving {address}/v1/models/{name}; try it at {address}/")
        server.run([listener])


def _resolve_model_directory(path: Path, name: str | None) -> Path:
    """Return the directory to serve. In a serving directory, select `name` or the only model."""
    if list_versions(path):
        return path
    model_directories = {each.name: each for each in sorted(path.glob("*")) if list_versions(each)}
    if not model_directories or (path / "saved_model").exists():
        return find_saved_model(path)[0]
    if name in model_directories or len(model_directories) == 1:
        return model_directories.get(name or "") or next(iter(model_directories.values()))
    raise InputError(
        f"{path} holds the models {', '.join(model_directories)}; choose one with --name."
    )
