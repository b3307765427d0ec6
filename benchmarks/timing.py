"""Timing one process, and a table of such timings."""

import os
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate

BENCHMARK_DIRECTORY = Path(__file__).resolve().parent
WORKER_COMMAND = [sys.executable, BENCHMARK_DIRECTORY / "ours.py"]
PEER_COMMAND = [
    BENCHMARK_DIRECTORY.parent / ".venv-peers/bin/python",
    BENCHMARK_DIRECTORY / "peers.py",
]
CLI_COMMAND = [sys.executable, BENCHMARK_DIRECTORY.parent / "pipeline.py"]


@dataclass(frozen=True)
class Timing:
    """One process's duration and peak memory. `finished` is false after a timeout."""

    name: str
    text_count: int
    seconds: float
    gigabytes: float
    finished: bool = True


def time_process(
    name: str,
    command: list,
    text_count: int,
    timeout_seconds: float = 36_000,
    include_startup=False,
) -> Timing:
    """Time `command` between its two printed timestamps, or in full if it prints none."""
    print(f"Timing {name}", file=sys.stderr)
    start_time = time.time()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        timeout_timer = threading.Timer(timeout_seconds, process.kill)
        timeout_timer.start()
        timestamps = [
            float(line.split()[1]) for line in process.stdout if line.startswith("clock ")
        ]
        _, status, usage = os.wait4(process.pid, 0)
        timeout_timer.cancel()
    timed_out = time.time() - start_time >= timeout_seconds
    if status and not timed_out:
        sys.exit(f"{name} failed")
    start, end = [
        *(timestamps if timestamps and not include_startup else [start_time]),
        time.time(),
    ][:2]
    return Timing(name, text_count, end - start, usage.ru_maxrss * 1024 / 1e9, not timed_out)


def format_timings(timings: list[Timing]) -> str:
    """Return `timings` as a Markdown table."""
    rows = []
    for timing in timings:
        upper_bound_prefix, lower_bound_prefix = ("", "") if timing.finished else ("< ", "> ")
        rate = (
            f"{upper_bound_prefix}{timing.text_count / timing.seconds:.1f}"
            if timing.text_count > 1
            else ""
        )
        rows.append(
            [
                timing.name,
                timing.text_count or "",
                f"{lower_bound_prefix}{timing.seconds:.1f}",
                rate,
                timing.gigabytes,
            ]
        )
    headers = ["", "texts", "seconds", "texts a second", "peak GB"]
    return tabulate(rows, headers, "github", floatfmt=".2f", disable_numparse=[2, 3])
