import json
import os
import socket
import subprocess

import pytest

from helpers import build_command, read_json


def test_multi_worker_requires_tf_config(run_cli_expecting_error, exist, tmp_path, monkeypatch):
    monkeypatch.delenv("TF_CONFIG", raising=False)
    arguments = ["--task", "exist1", "--data", exist, "--model", "bow", "--out", tmp_path]
    assert "TF_CONFIG" in run_cli_expecting_error(*arguments, "--strategy", "multi-worker")


@pytest.mark.slow
def test_two_workers_match_single_worker_training(toy_run, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as first_socket,
        socket.create_server(("127.0.0.1", 0)) as second_socket,
    ):
        cluster = {
            "worker": [
                f"127.0.0.1:{each.getsockname()[1]}" for each in (first_socket, second_socket)
            ]
        }
    arguments = [*toy_run.arguments, "--strategy", "multi-worker", "--no-audit", "--out"]
    workers = [
        subprocess.Popen(
            build_command(*arguments, tmp_path / str(index)),
            env=os.environ
            | {
                "TF_CONFIG": json.dumps(
                    {"cluster": cluster, "task": {"type": "worker", "index": index}}
                )
            },
        )
        for index in range(2)
    ]
    try:
        assert [worker.wait(300) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    single_worker, first, second = (
        read_json(directory / "metrics.json")
        for directory in (toy_run.folder, *sorted(tmp_path.iterdir()))
    )
    assert first["test"] == second["test"]
    losses = [each["training"]["history"][0]["loss"] for each in (single_worker, first)]
    assert losses[1] == pytest.approx(losses[0], rel=0.02)
    assert first["test"]["macro_f1"] > 0.9
