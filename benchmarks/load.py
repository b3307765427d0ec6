"""`evenhand serve` beside Detoxify's checkpoint behind FastAPI, on loopback, one after the other.

    python benchmarks/load.py RUN --data DIR [--soak 50000]

Each request holds one EXIST test text. The soak uses the first few words of each, and checks every
response against the predictor's score for that text.
"""

import argparse
import asyncio
import random
import socket
import statistics
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import aiohttp
import requests
from tabulate import tabulate
from timing import CLI_COMMAND, PEER_COMMAND

import evenhand
from evenhand.data.datasets.discovery import find_dataset_files
from evenhand.data.datasets.registry import read_dataset

CLIENT_COUNT, THROUGHPUT_TEXT_COUNT, LATENCY_TEXT_COUNT, SOAK_WORD_COUNT = 32, 400, 100, 4


@contextmanager
def start_server(command: list, name: str):
    """Run `command` with a free port appended, and yield its process and predict URL."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    url = f"http://127.0.0.1:{port}/v1/models/{name}:predict"
    with subprocess.Popen([*map(str, command), str(port)], stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                try:
                    requests.post(url, json={"instances": ["A warm-up."]}).raise_for_status()
                    break
                except requests.ConnectionError:
                    time.sleep(0.5)
            yield server, url
        finally:
            server.terminate()


async def send_requests(
    url: str, texts: list[str], client_count: int
) -> tuple[float, list[float], list[float]]:
    """Return the requests per second, and each text's latency and score. Errors propagate."""
    pending, seconds, scores = iter(enumerate(texts)), [0.0] * len(texts), [0.0] * len(texts)

    async def run_client(session: aiohttp.ClientSession) -> None:
        for index, text in pending:
            sent = time.perf_counter()
            async with session.post(url, json={"instances": [text]}) as response:
                scores[index] = (await response.json())["predictions"][0]["harmful"]
            seconds[index] = time.perf_counter() - sent

    async with aiohttp.ClientSession(raise_for_status=True) as session:
        start = time.perf_counter()
        await asyncio.gather(*(run_client(session) for _ in range(client_count)))
        return len(texts) / (time.perf_counter() - start), seconds, scores


def get_resident_gigabytes(process: subprocess.Popen) -> float:
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096 / 1e9


def run_soak_test(
    server: subprocess.Popen, url: str, run_directory: Path, texts: list[str], count: int
) -> None:
    short_texts = sorted({" ".join(text.split()[:SOAK_WORD_COUNT]) for text in texts})
    expected = dict(
        zip(short_texts, evenhand.load(run_directory).predict(short_texts).harmful, strict=True)
    )
    for round_index in range(5):
        sent = random.Random(round_index).choices(short_texts, k=count // 5)
        rate, _, scores = asyncio.run(send_requests(url, sent, CLIENT_COUNT))
        max_error = max(
            abs(score - expected[text]) for text, score in zip(sent, scores, strict=True)
        )
        print(
            f"{(round_index + 1) * len(sent):,} requests: {rate:.0f} a second, "
            f"largest error in a score {max_error:.1e}, {get_resident_gigabytes(server):.3f} GB",
            flush=True,
        )


def compare_servers(run_directory: Path, corpus: list[str], soak_requests: int) -> None:
    texts = random.Random(0).choices(corpus, k=THROUGHPUT_TEXT_COUNT)
    serve_command = [*CLI_COMMAND, "serve", run_directory, "--name", "ours"]
    rows = []
    for name, command in (("peer", [*PEER_COMMAND, "serve"]), ("ours", [*serve_command, "--port"])):
        with start_server(command, name) as (server, url):
            latency = statistics.median(
                asyncio.run(send_requests(url, texts[:LATENCY_TEXT_COUNT], 1))[1]
            )
            rows.append(
                [name, asyncio.run(send_requests(url, texts, CLIENT_COUNT))[0], 1000 * latency]
            )
            if name == "ours":
                headers = [
                    "",
                    f"requests a second, {CLIENT_COUNT} clients",
                    "median ms, one client",
                ]
                print(tabulate(rows, headers, "github", floatfmt=".1f"), flush=True)
                if soak_requests:
                    run_soak_test(server, url, run_directory, corpus, soak_requests)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--soak", type=int, default=50_000)
    options = parser.parse_args()
    _, splits = read_dataset("exist2", find_dataset_files("exist2", options.data))
    compare_servers(options.run, [example.text for example in splits["test"]], options.soak)


if __name__ == "__main__":
    main()
