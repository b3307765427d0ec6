"""Checkpoint downloads, against a loopback server that implements the hub's file endpoint."""

import hashlib
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from tokenizers import Tokenizer
from tokenizers.models import Unigram

from evenhand.data.datasets.registry import TASKS
from evenhand.models.presets import MODELS
from evenhand.models.pretrained.hub import PINNED_REVISIONS

from helpers import read_json, write_checkpoint

HEAD_COMMIT = "a" * 40
# A subprocess, because the hub's client reads its endpoint and cache directory at import.
RESOLVE_SCRIPT = """
import sys
from evenhand.models.pretrained.hub import resolve_checkpoint
from evenhand.utils.errors import InputError
for name in sys.argv[1:]:
    try:
        print(resolve_checkpoint(name))
    except InputError as error:
        print(error)
"""


class HubHandler(BaseHTTPRequestHandler):
    def send_file(self):
        repository, revision, file_name = re.fullmatch(
            "/(.+)/resolve/(.+)/(.+)", self.path
        ).groups()
        self.server.requests.append((repository, revision, file_name))
        self.server.user_agents.add(self.headers["User-Agent"])
        path = self.server.repositories[repository] / file_name
        content = path.read_bytes() if path.exists() else b""
        status = self.server.error_statuses.get(file_name, 200 if path.exists() else 404)
        self.send_response(status)
        if status == 404 and not self.server.is_mirror:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("X-Repo-Commit", revision if len(revision) == 40 else HEAD_COMMIT)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    do_GET = do_HEAD = send_file  # noqa: N815

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.repositories, server.requests, server.user_agents = {}, [], set()
        server.error_statuses, server.is_mirror = {}, False
        server.home_directory = tmp_path / "home"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def resolve_in_subprocess(hub, *names):
    environment = {
        name: value
        for name, value in os.environ.items()
        if not re.search("^(HF|HUGGING|TRANSFORMERS)|_proxy$", name, re.IGNORECASE)
    }
    environment["HF_ENDPOINT"] = f"http://127.0.0.1:{hub.server_port}"
    environment["HF_HOME"] = str(hub.home_directory)
    command = [sys.executable, "-c", RESOLVE_SCRIPT, *names]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.splitlines()


def test_every_preset_and_teacher_checkpoint_is_pinned_to_a_commit():
    teachers = [task.label_teacher for task in TASKS.values() if task.label_teacher]
    assert {each.checkpoint for each in (*MODELS.values(), *teachers)} - {
        None
    } == PINNED_REVISIONS.keys()
    assert all(re.fullmatch("[0-9a-f]{40}", commit) for commit in PINNED_REVISIONS.values())


@pytest.mark.parametrize("is_mirror", [False, True])
def test_revisions_are_downloaded_once(hub, checkpoint, is_mirror):
    preset = MODELS["small"].checkpoint
    hub.repositories, hub.is_mirror = {preset: checkpoint, "owner/model": checkpoint}, is_mirror
    expected_commits = {
        preset: PINNED_REVISIONS[preset],
        f"{preset}@v2": HEAD_COMMIT,
        "owner/model": HEAD_COMMIT,
        f"owner/model@{'b' * 40}": "b" * 40,
    }
    directories = resolve_in_subprocess(hub, *expected_commits)
    assert [Path(directory).name for directory in directories] == list(expected_commits.values())
    assert all(Path(directory, "model.safetensors").is_file() for directory in directories)
    assert (preset, "v2", "config.json") in hub.requests
    assert not any("agent/" in user_agent for user_agent in hub.user_agents)

    hub.requests.clear()
    assert resolve_in_subprocess(hub, *expected_commits) == directories
    assert hub.requests == []


def test_unsupported_models_are_rejected_before_their_weights_are_requested(hub, tmp_path):
    config_changes = {
        "gpt2 model": {"model_type": "gpt2"},
        "relu activations": {"hidden_act": "relu"},
        "at most 128 tokens": {"max_position_embeddings": 128},
        "Unigram tokenizer": {},
        "lacks vocab.txt or tokenizer.json": {},
    }
    directories = {}
    for index, (expected, changes) in enumerate(config_changes.items()):
        directory = directories[expected] = write_checkpoint(tmp_path / str(index))
        config_path = directory / "config.json"
        config_path.write_text(json.dumps(read_json(config_path) | changes))
        hub.repositories[f"owner/model{index}"] = directory
    tokenizer = Tokenizer(Unigram([("<unk>", 0.0), ("a", -1.0)], 0))
    tokenizer.save(str(directories["Unigram tokenizer"] / "tokenizer.json"))
    (directories["lacks vocab.txt or tokenizer.json"] / "vocab.txt").unlink()

    messages = resolve_in_subprocess(hub, *hub.repositories)
    for message, name, expected in zip(messages, hub.repositories, config_changes, strict=True):
        assert name in message
        assert expected in message
    assert "model.safetensors" not in {file_name for _, _, file_name in hub.requests}


def test_failed_optional_download_is_not_treated_as_a_missing_file(hub, checkpoint):
    hub.repositories["owner/model"] = checkpoint
    hub.error_statuses["tokenizer_config.json"] = 403
    (message,) = resolve_in_subprocess(hub, "owner/model")
    assert "403 Forbidden" in message
