"""The exceptions that the command line reports as one line, without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class EvenhandError(Exception):
    """A failure whose message gives the cause and the fix."""

    exit_status = 1


class InputError(EvenhandError):
    """An option or input is invalid."""

    exit_status = 2


class DivergedError(EvenhandError):
    """The training loss became NaN or infinite."""


class RefusedError(EvenhandError):
    """The run finished, and the gate blocked the push."""

    exit_status = 3


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Convert a failed import into an `InputError` that names the optional dependency `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}; install it with: pip install 'evenhand[{extra}]'"
        ) from error
