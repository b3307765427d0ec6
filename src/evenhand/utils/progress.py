"""The progress bar that every long step shows on standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from tqdm import tqdm

PERCENTAGE_BAR_FORMAT = "{l_bar}{bar}| {elapsed} gone, {remaining} left"
LOG_INTERVAL_SECONDS = 60


class LineProgressBar(tqdm):  # type: ignore[type-arg]
    """For a redirected stderr: one whole line per `LOG_INTERVAL_SECONDS`, no carriage returns."""

    def __init__(self, **options: Any) -> None:
        self._last_line_time = time.monotonic()
        super().__init__(**options)

    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None and time.monotonic() - self._last_line_time >= LOG_INTERVAL_SECONDS:
            self._last_line_time = time.monotonic()
            print(self, file=sys.stderr, flush=True)


@contextmanager
def open_progress_bar(
    title: str, total: float | None = None, initial: float = 0, fractional: bool = False
) -> Iterator[tqdm[Any]]:
    """Yield a progress bar that suits a terminal or a redirected stderr.

    Args:
        title: The label before the bar.
        total: The count at completion, if known.
        initial: The count at the start.
        fractional: Whether to show only a percentage, without counts of texts.
    """
    bar_class = tqdm if sys.stderr.isatty() else LineProgressBar
    with bar_class(
        desc=title,
        total=total,
        initial=initial,
        unit=" texts",
        bar_format=PERCENTAGE_BAR_FORMAT if fractional else None,
        leave=False,
        smoothing=0,
        miniters=0,
        mininterval=0.2,
        maxinterval=60,
        position=0,
    ) as bar:
        yield bar


class BarAwareHandler(logging.Handler):
    """Prints log lines on standard output without corrupting a visible progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        with tqdm.external_write_mode() if sys.stderr.isatty() else nullcontext():
            print(self.format(record), flush=True)


def configure_logging() -> None:
    """Send the package's log records, from level INFO, to standard output."""
    log = logging.getLogger("evenhand")
    log.handlers, log.propagate = [BarAwareHandler()], False
    log.setLevel(logging.INFO)
