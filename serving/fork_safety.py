"""Detection of a TensorFlow runtime inherited through `fork`.

A child process inherits the runtime's thread pools without their threads, so any op that is
scheduled on them blocks forever.
"""

import ctypes
import os
import sys
import weakref
from contextlib import suppress
from pathlib import Path

from evenhand.utils.errors import EvenhandError

THREAD_DIRECTORY = Path("/proc/self/task")

_runtime_owners: weakref.WeakSet[object] = weakref.WeakSet()
_is_runtime_inherited = False


def check_not_forked() -> None:
    """Raise `EvenhandError` if this process was forked after TensorFlow's runtime started."""
    if _is_runtime_inherited:
        raise EvenhandError(
            "This process was forked after TensorFlow started, and TensorFlow cannot run in it. "
            "Call evenhand.load() only in the workers (in Gunicorn, omit --preload), or start "
            "them with multiprocessing's 'spawn' method."
        )


def skip_finalizer_after_fork(owner: object) -> None:
    """Never finalize `owner` in a child process, where releasing its resources would block exit."""
    _runtime_owners.add(owner)


def _get_initialized_context() -> object | None:
    module = sys.modules.get("tensorflow.python.eager.context")
    context = module.context_safe() if module else None
    return context if context and context._initialized else None


def _are_runtime_threads_missing() -> bool:
    """Detect a fork that preceded this module's import. Only Linux lists thread names."""
    for path in THREAD_DIRECTORY.glob("*/comm"):
        with suppress(OSError):  # The thread has exited.
            if path.read_bytes().startswith(b"tf_"):
                return False
    return THREAD_DIRECTORY.is_dir()


def _record_fork() -> None:
    global _is_runtime_inherited
    if context := _get_initialized_context():
        _is_runtime_inherited = True
        for owner in (context, *_runtime_owners):
            # A Python reference would be cleared at interpreter shutdown.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(owner))


if _are_runtime_threads_missing():
    _record_fork()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_record_fork)
