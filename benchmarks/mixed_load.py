"""Latency of small requests to `evenhand serve` while it scores maximum-size requests.

    python benchmarks/mixed_load.py RUN [--seconds 30]

Exits with status 1 if a small request fails or a scenario's 95th percentile reaches one second.
"""

import argparse
import asyncio
import sys
import time
from pathlib import Path

import aiohttp
import numpy as np
from load import start_server
from tabulate import tabulate
from timing import CLI_COMMAND

from evenhand.data.tables.source import MAX_CELL_CHARACTERS
from evenhand.serving.server.rest import MAX_BODY_BYTES, MAX_TEXTS

SMALL_TEXT = "The bus was late again this morning, so I walked to work with my neighbour. "
MAX_P95_SECONDS = 1.0
PAUSE_SECONDS = 0.05


def make_text(length: int) -> str:
    return (SMALL_TEXT * (length // len(SMALL_TEXT) + 1))[:length]


LONGEST_TEXT = [make_text(MAX_CELL_CHARACTERS)]
LARGEST_BODY = LONGEST_TEXT * (MAX_BODY_BYTES // MAX_CELL_CHARACTERS)
MAX_COUNT_TEXTS = [make_text(MAX_BODY_BYTES // MAX_TEXTS - 8)] * MAX_TEXTS
# An emoji is read as several words, so this text has the most windows.
EMOJI_TEXT = ["\U0001f600\U0001f601" * (MAX_BODY_BYTES // 25)]
# Each scenario lists the request that each background client repeats.
SCENARIOS = {
    "idle": [],
    "one longest text": [LONGEST_TEXT],
    "largest body": [LARGEST_BODY],
    "most texts": [MAX_COUNT_TEXTS],
    "all at once, and emoji": [EMOJI_TEXT, LARGEST_BODY, MAX_COUNT_TEXTS, LONGEST_TEXT],
}


async def repeat_request(session: aiohttp.ClientSession, url: str, texts: list[str]) -> None:
    while True:
        async with session.post(url, json={"instances": texts}) as response:
            if response.status == 429:
                await asyncio.sleep(int(response.headers["Retry-After"]))
            else:
                response.raise_for_status()
                await response.read()


async def measure_latencies(url: str, large_requests: list, seconds: float) -> list[float]:
    latencies = []
    async with aiohttp.ClientSession() as session, asyncio.TaskGroup() as group:
        clients = [group.create_task(repeat_request(session, url, each)) for each in large_requests]
        deadline = time.perf_counter() + seconds
        while (start := time.perf_counter()) < deadline:
            async with session.post(url, json={"instances": [SMALL_TEXT]}) as response:
                response.raise_for_status()
                await response.read()
            latencies.append(time.perf_counter() - start)
            await asyncio.sleep(PAUSE_SECONDS)
        for client in clients:
            client.cancel()
    return latencies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--seconds", type=float, default=30, help="for each scenario")
    options = parser.parse_args()
    rows = []
    with start_server([*CLI_COMMAND, "serve", options.run, "--name", "ours", "--port"], "ours") as (
        _,
        url,
    ):
        for name, large_requests in SCENARIOS.items():
            latencies = asyncio.run(measure_latencies(url, large_requests, options.seconds))
            rows.append([name, len(latencies), *np.percentile(latencies, [50, 95, 100])])
    headers = ["Beside", "small requests", "median s", "95th percentile s", "maximum s"]
    print(tabulate(rows, headers, "github", floatfmt=".3f"))
    sys.exit(any(row[3] >= MAX_P95_SECONDS for row in rows))


if __name__ == "__main__":
    main()
