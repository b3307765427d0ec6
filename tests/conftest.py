import contextlib
import io
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from selenium import webdriver

from evenhand import load

from helpers import ROOT, run_cli, start_server, write_checkpoint, write_exist, write_glove

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--server", help="for test_conformance.py: http://HOST:PORT/v1/models/NAME")
    parser.addoption("--served-model", help="the run directory or SavedModel that --server serves")


@pytest.fixture(scope="session", autouse=True)
def _isolate_from_user_data(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("EVENHAND_DATA", raising=False)
        patch.chdir(tmp_path_factory.mktemp("working"))
        yield


@pytest.fixture(scope="session")
def real_data():
    directory = ROOT.parent / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("needs the real data sets, which can't be redistributed, in ../shared/data")
    return directory


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    return write_checkpoint(tmp_path_factory.mktemp("checkpoint"))


@pytest.fixture(scope="session")
def exist(tmp_path_factory):
    return write_exist(tmp_path_factory.mktemp("exist"))


@pytest.fixture(scope="session")
def glove(tmp_path_factory):
    return write_glove(tmp_path_factory.mktemp("glove") / "cut.txt")


@dataclass(frozen=True)
class Run:
    folder: Path
    arguments: list
    stdout: str


def run_pipeline_cli(directory, *arguments):
    with contextlib.redirect_stdout(io.StringIO()) as stdout:
        assert run_cli(*arguments, "--out", directory) == 0
    return Run(directory, list(arguments), stdout.getvalue())


@pytest.fixture(scope="session")
def toy_run(tmp_path_factory, checkpoint, exist):
    """The default preset, at toy size, on data that it can learn."""
    arguments = ["--task", "exist2", "--data", exist, "--checkpoint", checkpoint, "--epochs", 6]
    arguments += ["--learning-rate", 0.01, "--augment", "none", "--gap-limit", 15]
    arguments += ["--mention-limit", 90]  # It never sees a word of those sentences.
    arguments += ["--no-mitigate"]  # A random encoder 16 wide lacks the capacity to learn that too.
    arguments += ["--serving-dir", tmp_path_factory.mktemp("serving")]
    return run_pipeline_cli(tmp_path_factory.mktemp("run"), *arguments)


@pytest.fixture(scope="session")
def sample_run(tmp_path_factory):
    return run_pipeline_cli(tmp_path_factory.mktemp("run"), "--task", "exist1", "--model", "svm")


@pytest.fixture
def run_cli_expecting_error(capsys):
    """Runs a command that must exit with status 2 and one line, and returns that line."""

    def run_command(*arguments):
        capsys.readouterr()
        status = run_cli(*arguments)
        lines = capsys.readouterr().err.splitlines()
        assert (status, len(lines)) == (2, 1), lines
        return lines[0]

    return run_command


@pytest.fixture(scope="session")
def predictor(toy_run):
    return load(toy_run.folder)


@pytest.fixture(scope="session")
def toy_server(toy_run):
    """The address of the toy run's model on `evenhand serve`."""
    with start_server(toy_run.folder) as (_, address):
        yield address


@pytest.fixture(scope="session")
def browser():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.add_argument("--headless")
    options.add_argument("--disable-background-networking")
    if os.geteuid() == 0:  # Chromium's sandbox refuses to start as root.
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session
