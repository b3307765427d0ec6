"""A stored model for the tests that only score, so that they need no training run."""

import shutil

import pytest

import evenhand

from helpers import ROOT


@pytest.fixture(scope="session")
def stored_run(tmp_path_factory):
    """The directory of a toy `small` run on exist2. Tests must not modify it."""
    directory = tmp_path_factory.mktemp("stored-run")
    shutil.unpack_archive(ROOT / "tests/stored/run-0.4.1.zip", directory)
    return directory


@pytest.fixture(scope="session")
def stored_predictor(stored_run):
    return evenhand.load(stored_run)
