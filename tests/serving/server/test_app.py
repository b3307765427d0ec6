import gzip
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest
import requests

from evenhand.serving.registry import Lineage, add_version, lock_model_directory
from evenhand.serving.server.rest import MAX_BODY_BYTES, MAX_TEXTS

from helpers import make_toy_examples, start_server, wait_until


def post_texts(model_url, texts):
    return requests.post(f"{model_url}:predict", json={"instances": texts})


def get_metric(model_url, name):
    lines = requests.get(model_url.partition("/v1")[0] + "/metrics").text.splitlines()
    return float(next(line for line in lines if line.startswith(f"evenhand_{name} ")).split()[1])


def test_concurrent_requests_get_matching_predictions(toy_server, predictor):
    texts = [text for text, _ in make_toy_examples(300, 6)]
    request_texts = [texts[start : start + 1 + start % 3] for start in range(len(texts))]
    with ThreadPoolExecutor(32) as pool:
        responses = list(
            pool.map(lambda each: post_texts(toy_server, each).json()["predictions"], request_texts)
        )
    labels = dict(zip(texts, predictor.predict(texts).labels, strict=True))
    for sent_texts, response in zip(request_texts, responses, strict=True):
        assert [row["label"] for row in response] == [labels[text] for text in sent_texts]
    assert get_metric(toy_server, "batch_texts_sum") >= 300
    assert requests.get(toy_server.partition("/v1")[0] + "/health").json()["status"] == "ok"


def test_oversized_request_gets_413_before_body_is_sent(toy_server):
    parts = urlsplit(toy_server)
    assert parts.hostname == "127.0.0.1"
    with socket.create_connection((parts.hostname, parts.port)) as client:
        request_head = (
            f"POST {parts.path}:predict HTTP/1.1\r\nHost: x\r\nContent-Length: {10**9}\r\n\r\n"
        )
        client.sendall(request_head.encode())
        assert client.recv(100).startswith(b"HTTP/1.1 413")
    chunked = requests.post(f"{toy_server}:predict", data=iter([b" " * (MAX_BODY_BYTES + 1)]))
    assert chunked.status_code == 413
    assert post_texts(toy_server, ["a"] * (MAX_TEXTS + 1)).status_code == 413
    assert post_texts(toy_server, ["a" * 200_001]).status_code == 413
    assert post_texts(toy_server, ["a day " * 17_000]).status_code == 200


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (gzip.compress(b'{"instances": ["a"]}'.ljust(MAX_BODY_BYTES)), 200),
        (gzip.compress(b'{"instances": ["a"]}'.ljust(MAX_BODY_BYTES + 1)), 413),
        (gzip.compress(b" " * MAX_BODY_BYTES) * 500, 413),
        (gzip.compress(b'{"instances": ["a"]}')[:-9], 400),
        (gzip.compress(b"")[:10] + b"\xff" * 20, 400),
        (b'{"instances": ["a"]}', 400),
    ],
    ids=["at limit", "over limit", "gigabyte", "truncated", "corrupt", "uncompressed"],
)
def test_gzip_body_is_validated_and_bounded(toy_server, body, status):
    response = requests.post(f"{toy_server}:predict", body, headers={"Content-Encoding": "gzip"})
    assert response.status_code == status


def test_connection_close_client_receives_413_after_full_upload(toy_server):
    with pytest.raises(HTTPError, match="413"):
        urlopen(f"{toy_server}:predict", b" " * 20 * MAX_BODY_BYTES)


def test_used_port_and_missing_model_give_one_line_errors(
    stored_run, toy_server, tmp_path, run_cli_expecting_error
):
    assert "another --port" in run_cli_expecting_error(
        "serve", stored_run, "--port", urlsplit(toy_server).port
    )
    assert "holds no finished model" in run_cli_expecting_error("serve", tmp_path)


@pytest.mark.slow
def test_server_handles_pushes_overload_and_sigterm(stored_run, sample_run, tmp_path):
    """A new version, a broken one, an overload and SIGTERM, with no request dropped or logged."""
    model_directory, private_text = tmp_path / "queue", "a private remark"

    def push_version(model):
        with lock_model_directory(model_directory):
            add_version(model_directory, model, Lineage("", "", []))

    def get_version_states():
        statuses = requests.get(model_url).json()["model_version_status"]
        return {each["version"]: each["state"] for each in statuses}

    push_version(sample_run.folder / "saved_model")
    broken = shutil.copytree(stored_run / "saved_model", tmp_path / "broken")
    (broken / "variables/variables.index").write_text("broken")
    with (
        start_server(model_directory, "--max-queue", 500) as (process, model_url),
        ThreadPoolExecutor(2) as pool,
    ):
        stop, class_counts = threading.Event(), []

        def send_requests():
            while not stop.wait(0.02):
                class_counts.append(
                    len(
                        post_texts(model_url, [private_text]).json()["predictions"][0][
                            "probabilities"
                        ]
                    )
                )

        client = pool.submit(send_requests)
        try:
            wait_until(lambda: class_counts)
            push_version(stored_run / "saved_model")
            wait_until(lambda: class_counts[-1] == 6)
            push_version(broken)
            wait_until(lambda: get_version_states() == {"3": "END", "2": "AVAILABLE"})
        finally:
            stop.set()
        client.result()
        assert (class_counts[0], sorted(class_counts)) == (2, class_counts)

        large_request = pool.submit(post_texts, model_url, ["a day " * 30_000] * 8)
        wait_until(lambda: get_metric(model_url, "queued_posts") > 500)
        assert post_texts(model_url, ["a day " * 30_000] * 8).status_code == 429
        assert post_texts(model_url, [private_text]).status_code == 200
        process.terminate()
        assert len(large_request.result().json()["predictions"]) == 8
        output = process.communicate()[0]
        assert process.returncode == 0
        assert private_text not in output
        assert "Traceback" not in output
