import shutil
import subprocess
import sys
import zipfile

import pytest

from helpers import ROOT, read_json

PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation"]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    ignored = shutil.ignore_patterns(".*", "runs", "raw", "build", "*.egg-info", "__pycache__")
    copy = shutil.copytree(ROOT, tmp_path_factory.mktemp("s") / "source", True, ignored)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "All"]):
        subprocess.run(["git", *arguments], cwd=copy, check=True)
    (copy / "data/raw").mkdir()
    (copy / "data/raw/private.tsv").touch()
    return copy


def test_wheel_holds_one_package_and_runs_outside_the_checkout(source, tmp_path):
    subprocess.run([*PIP, "wheel", *OFFLINE, "-w", tmp_path, source], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.split("/")[0].split("-")[0] for name in names} == {"evenhand"}
    assert not any("/raw/" in name for name in names)
    for expected in ("py.typed", "data/lexicon/WORDNET_LICENSE", "serving/server/try_it.html"):
        assert f"evenhand/{expected}" in names

    site, from_git = tmp_path / "site", tmp_path / "from-git"
    for target, origin in ((site, wheel), (from_git, f"git+{source.as_uri()}")):
        subprocess.run([*PIP, "install", *OFFLINE, "--target", target, origin], check=True)
    files = [{p.relative_to(each) for p in each.glob("evenhand/**/*")} for each in (site, from_git)]
    assert files[0] == files[1]
    arguments = ["--task", "exist2", "--model", "svm"]
    command = [site / "bin/evenhand", *arguments]
    subprocess.run(command, env={"PYTHONPATH": site, "HOME": tmp_path}, cwd=tmp_path, check=True)
    assert read_json(tmp_path / "runs/exist2-svm/metrics.json")["sample"]
    assert (tmp_path / "runs/exist2-svm/report.html").exists()
