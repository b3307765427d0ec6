"""SIGTERM and SIGHUP as an exception, so that temporary files are removed as the stack unwinds."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

TERMINATION_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


class TerminationInterrupt(KeyboardInterrupt):
    """A termination signal arrived. Libraries propagate it as they do Ctrl-C."""

    def __init__(self, signal_number: int) -> None:
        super().__init__(signal_number)
        self.signal = signal.Signals(signal_number)


@contextmanager
def raise_on_termination() -> Iterator[None]:
    """Raise `TerminationInterrupt` in the main thread when a termination signal arrives.

    A signal that is ignored, as under `nohup`, or that already has a handler is left as it is.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    for signal_number in TERMINATION_SIGNALS:
        if is_main_thread and signal.getsignal(signal_number) == signal.SIG_DFL:
            signal.signal(signal_number, _handle_signal)
    try:
        yield
    finally:
        for signal_number in TERMINATION_SIGNALS:
            if is_main_thread and signal.getsignal(signal_number) is _handle_signal:
                signal.signal(signal_number, signal.SIG_DFL)


def _handle_signal(signal_number: int, frame: FrameType | None) -> None:
    sigterm_handler = signal.getsignal(signal.SIGTERM)
    if callable(sigterm_handler) and sigterm_handler is not _handle_signal:
        sigterm_handler(signal.SIGTERM, frame)  # `serve` drains on SIGHUP too.
    elif not _is_unwinding():  # A repeated signal must not abort the cleanup.
        raise TerminationInterrupt(signal_number)


def _is_unwinding() -> bool:
    error = sys.exception()
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None
