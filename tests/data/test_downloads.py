import hashlib
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pooch
import pytest
from moderation_files import write_moderation_files

from evenhand.data import glove
from evenhand.data.datasets.discovery import find_dataset_files
from evenhand.data.datasets.registry import TASKS
from evenhand.data.glove import find_glove, read_glove
from evenhand.utils.errors import InputError
from evenhand.utils.hashing import hash_path

from helpers import write_glove

EDOS_FILE_NAME = "edos_labelled_aggregated.csv"


@pytest.fixture
def server_url(tmp_path, monkeypatch):
    """The URL of a loopback server of the files in `tmp_path`."""
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


@pytest.fixture
def served_file(server_url, tmp_path, monkeypatch):
    """The file that the EDOS tasks download, from the loopback server."""
    (path := tmp_path / EDOS_FILE_NAME).write_bytes(b"rows")
    for name in ("edos-a", "edos-b"):
        (layout,) = TASKS[name].layouts
        remote = replace(
            layout.remote, base_url=server_url, sha256={EDOS_FILE_NAME: compute_sha256(path)}
        )
        task = replace(TASKS[name], layouts=(replace(layout, remote=remote),))
        monkeypatch.setitem(TASKS, name, task)
    return path


def compute_sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_file_is_downloaded_again_only_if_cache_is_corrupt(served_file):
    cached = find_dataset_files("edos-a", None).files["all"]
    cached.write_bytes(b"damaged")
    assert find_dataset_files("edos-a", None).files["all"].read_bytes() == b"rows"
    served_file.unlink()
    assert find_dataset_files("edos-b", None).files["all"] == cached


def test_download_draws_no_progress_bar_on_redirected_stderr(served_file, capsys):
    find_dataset_files("edos-a", None)
    assert "\r" not in capsys.readouterr().err


def test_download_error_names_file_and_target_directory(served_file):
    served_file.write_bytes(b"other rows")
    with pytest.raises(InputError, match=f"hash is wrong.*{EDOS_FILE_NAME}.*data/raw/edos/"):
        find_dataset_files("edos-a", None)
    served_file.unlink()
    with pytest.raises(InputError, match=f"404 Not Found.*{EDOS_FILE_NAME}.*data/raw/edos/"):
        find_dataset_files("edos-a", None)


@pytest.mark.parametrize("task_name", ["edos-a", "olid"])
def test_pinned_hashes_match_published_files(real_data, task_name):
    remote = TASKS[task_name].layouts[-1].remote
    directory = real_data / remote.directory_name
    assert {name: hash_path(directory / name) for name in remote.sha256} == remote.sha256


def test_only_missing_parts_are_downloaded_and_then_cached(server_url, tmp_path, monkeypatch):
    published = write_moderation_files(tmp_path / "published")
    expected = find_dataset_files("moderation", published).files
    parts = []
    for part in TASKS["moderation"].parts:
        name = part.directory_name
        hashes = {path.name: hash_path(path) for path in (published / name).iterdir()}
        remote = replace(part.remote, base_url=f"{server_url}/published/{name}", sha256=hashes)
        parts.append(replace(part, remote=remote))
    monkeypatch.setitem(TASKS, "moderation", replace(TASKS["moderation"], parts=tuple(parts)))
    expected_hashes = {role: hash_path(path) for role, path in expected.items()}
    (local := tmp_path / "local").mkdir()
    (published / "edos").rename(local / "edos")
    monkeypatch.setenv("EVENHAND_DATA", str(local))

    files = find_dataset_files("moderation", None).files
    assert {role: hash_path(path) for role, path in files.items()} == expected_hashes
    assert files["edos/all"].is_relative_to(local)
    published.rename(tmp_path / "offline")
    assert find_dataset_files("moderation", None).files == files


def test_glove_is_downloaded_and_read_from_100d_member(server_url, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "glove.6B.zip", "w") as archive:
        for dimension in (50, 100):
            vectors = write_glove(tmp_path / "vectors.txt", ["tea", "cake", "jam"], dimension)
            archive.write(vectors, f"glove.6B.{dimension}d.txt")
    monkeypatch.setattr(glove, "BASE_URL", server_url)
    monkeypatch.setitem(glove.SHA256_BY_RELEASE, "6B", compute_sha256(tmp_path / "glove.6B.zip"))
    vectors = read_glove(find_glove("6B", None), {"cake", "absent"})
    assert {word: len(vector) for word, vector in vectors.by_word.items()} == {"cake": 100}
    assert vectors.vocabulary_size == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [("id,text\n", "line 1"), ("a 1 2\ncake 1\n", "line 2"), ("a 1 2\n", "no vector for any")],
)
def test_glove_never_falls_back_to_random_vectors(tmp_path, content, message):
    (tmp_path / "vectors.txt").write_text(content)
    with pytest.raises(InputError, match=message):
        read_glove(tmp_path / "vectors.txt", {"cake"})
