import errno
import os
import shutil
from pathlib import Path

import pytest

from evenhand.serving.metadata import find_saved_model
from evenhand.utils.errors import InputError


def deny_access(monkeypatch, function_name, directory):
    """Make an `os` function fail under `directory`. File modes do not restrict root."""
    function = getattr(os, function_name)

    def call_or_deny(path, *arguments, **options):
        if Path(path).is_relative_to(directory):
            raise PermissionError(errno.EACCES, "Permission denied", str(path))
        return function(path, *arguments, **options)

    monkeypatch.setattr(os, function_name, call_or_deny)


@pytest.mark.parametrize(("function_name", "name"), [("stat", ""), ("stat", "2"), ("scandir", "")])
def test_unreadable_directory_reports_permission_error(
    stored_run, tmp_path, monkeypatch, function_name, name
):
    if function_name == "stat":
        for version in ("1", "2"):
            shutil.copytree(stored_run / "saved_model", tmp_path / version)
    with monkeypatch.context() as patch:
        deny_access(patch, function_name, tmp_path / name)
        with pytest.raises(InputError, match=r"Permission denied\); grant") as raised:
            find_saved_model(tmp_path)
    assert str(tmp_path / name) in str(raised.value)


def test_path_without_model_is_rejected(tmp_path):
    (tmp_path / "file").touch()
    for name, message in [("", "holds no"), ("file", "holds no"), ("absent", "doesn't exist")]:
        with pytest.raises(InputError, match=message):
            find_saved_model(tmp_path / name)
