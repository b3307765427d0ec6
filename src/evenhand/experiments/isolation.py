"""One process for each run, because TensorFlow never frees the memory of a traced graph."""

import multiprocessing
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from evenhand.config.options import RunOptions
from evenhand.utils.errors import EvenhandError
from evenhand.utils.progress import configure_logging
from evenhand.utils.termination import raise_on_termination


def run_in_subprocess[T](function: Callable[[RunOptions], T], options: RunOptions) -> T:
    """Call `function(options)` in a child process, which an interruption terminates too.

    Args:
        function: A picklable function.
        options: Its argument.

    Returns:
        The function's result. Its exception is raised again in this process.

    Raises:
        EvenhandError: If the child process exits without a result.
    """
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_run_child, args=(function, options, sender))
    process.start()
    result: T
    try:
        sender.close()
        result, error = receiver.recv()
    except EOFError:
        process.join()
        raise EvenhandError(
            f"The child process exited with code {process.exitcode} and no result (-9 usually "
            "means out of memory); repeat the command to resume."
        ) from None
    except BaseException:
        process.terminate()
        raise
    finally:
        receiver.close()
        process.join()  # Its cleanup must finish before this process releases its locks.
    if error is not None:
        raise error
    return result


def _run_child(
    function: Callable[[RunOptions], Any], options: RunOptions, sender: Connection
) -> None:
    configure_logging()
    with suppress(BrokenPipeError, KeyboardInterrupt), raise_on_termination():
        try:
            outcome = function(options)
        except BaseException as error:
            error.add_note(traceback.format_exc())  # Pickling drops the traceback.
            sender.send((None, error))
        else:
            sender.send((outcome, None))
