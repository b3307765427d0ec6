"""Disconnects, timeouts and rollbacks, on a real server in a thread of the test process."""

import json
import shutil
import socket
import threading
from contextlib import contextmanager

import pytest
import requests
import uvicorn

from evenhand.serving.server.app import ModelApi
from evenhand.serving.server.http_protocol import ReadTimeoutProtocol
from evenhand.serving.server.model_manager import ModelManager

from helpers import ROOT, wait_until

PREDICT_PATH = "/v1/models/toy:predict"
REQUEST_LINE = f"POST {PREDICT_PATH} HTTP/1.1\r\nHost: x\r\n".encode()


def copy_stored_model(release, destination, work_directory):
    shutil.unpack_archive(ROOT / f"tests/stored/run-{release}.zip", work_directory / release)
    shutil.move(work_directory / release / "saved_model", destination)


@contextmanager
def start_server(model_path):
    api = ModelApi(ModelManager(model_path), "toy", 1024)
    config = uvicorn.Config(api.build_application(), http=ReadTimeoutProtocol, log_config=None)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield api, listener.getsockname()
        finally:
            server.should_exit = True
            thread.join()


def post_texts(address, texts):
    url = f"http://{address[0]}:{address[1]}{PREDICT_PATH}"
    return requests.post(url, json={"instances": texts}, timeout=120)


@pytest.fixture(scope="module")
def server(stored_run):
    with start_server(stored_run) as running_server:
        yield running_server


def test_small_request_overtakes_long_text_and_disconnect_drops_it(server, monkeypatch):
    api, address = server
    predictor, step_count = api.manager.loaded_model.predictor, 0
    predict_in_steps = predictor.predict_in_steps
    paused, resume, closed = threading.Event(), threading.Event(), threading.Event()

    def pause_after_first_step(texts):
        nonlocal step_count
        try:
            for _ in predict_in_steps(texts):
                step_count += 1
                paused.set()
                resume.wait(120)
                yield
        finally:
            closed.set()

    body = json.dumps({"instances": ["a day " * 33_333]}).encode()
    try:
        with socket.create_connection(address) as client:
            with monkeypatch.context() as patch:
                patch.setattr(predictor, "predict_in_steps", pause_after_first_step)
                client.sendall(REQUEST_LINE + b"Content-Length: %d\r\n\r\n" % len(body) + body)
                assert paused.wait(120)
            assert post_texts(address, ["river"]).status_code == 200
            assert api.batcher.cost > 700
        wait_until(lambda: api.batcher.cost == 0)
    finally:
        resume.set()
    assert post_texts(address, ["a day " * 4000]).status_code == 200  # The same queue.
    assert closed.wait(120)
    assert step_count == 1


@pytest.mark.parametrize(
    ("sent", "expected_statuses"),
    [
        (b"", []),
        (REQUEST_LINE, [b"408"]),
        (REQUEST_LINE + b"Content-Length: 100\r\n\r\n{", [b"408"]),
        (REQUEST_LINE + b"Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n", [b"408"]),
        (REQUEST_LINE + b"Content-Length: 1000000000\r\n\r\n{", [b"413"]),
        (
            b"GET /health HTTP/1.1\r\nHost: x\r\n\r\n"
            + REQUEST_LINE
            + b"Content-Length: 9\r\n\r\n",
            [b"200", b"408"],
        ),
    ],
    ids=["nothing", "headers", "body", "chunked", "refused", "pipelined"],
)
def test_incomplete_request_times_out(server, monkeypatch, caplog, sent, expected_statuses):
    monkeypatch.setattr(ReadTimeoutProtocol, "read_timeout_seconds", 1)
    with socket.create_connection(server[1], timeout=60) as client, client.makefile("rb") as stream:
        client.sendall(sent)
        responses = stream.read().split(b"HTTP/1.1 ")[1:]
    assert [response[:3] for response in responses] == expected_statuses
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_withdrawn_version_never_answers(tmp_path):
    versions = tmp_path / "toy"
    versions.mkdir()
    copy_stored_model("0.1.0", versions / "1", tmp_path)
    copy_stored_model("0.4.1", versions / "2", tmp_path)
    with start_server(versions) as (api, address):

        def get_predictions():
            return post_texts(address, ["river day"]).json()["predictions"]

        withdrawn = get_predictions()
        shutil.rmtree(versions / "2")
        shutil.copytree(versions / "1", versions / "2")
        replacement = get_predictions()
        assert (replacement != withdrawn, api.manager.loaded_model.version) == (True, 2)

        shutil.rmtree(versions / "2")
        assert (get_predictions(), api.manager.loaded_model.version) == (replacement, 1)

        shutil.rmtree(versions / "1")
        assert post_texts(address, ["river day"]).status_code == 503
        statuses = {"/health": 503, "/": 503, "/metrics": 200, "/v1/models/toy": 404}
        for path, status in statuses.items():
            assert requests.get(f"http://{address[0]}:{address[1]}{path}").status_code == status

        copy_stored_model("0.4.1", versions / "3", tmp_path)
        assert get_predictions() == withdrawn
