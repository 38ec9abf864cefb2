"""What a user installs: the sdist, and the wheel that is built from it."""

import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.support import ROOT, run_python

PACKAGES = ("cli", "db", "rl_eval", "solver")
LEFT_BY_RUNS = shutil.ignore_patterns("__pycache__", ".*", "*.c4db-lock")

pytestmark = pytest.mark.slow


def build(kind, source, folder):
    run_python(f"from setuptools import build_meta; build_meta.build_{kind}({str(folder)!r})", cwd=source)
    [built] = folder.iterdir()
    return built


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def copy_empty(_source, target):
    """Only the names matter, and packing the database would take seconds."""
    Path(target).touch()


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A copy, since a build reads the file list that an earlier one left behind."""
    folder = tmp_path_factory.mktemp("clone")
    for name in (*PACKAGES, "api", "tests"):
        shutil.copytree(ROOT / name, folder / name, ignore=LEFT_BY_RUNS, copy_function=copy_empty)
    for name in ("LICENSE", "MANIFEST.in", "README.md", "pyproject.toml", "api/__init__.py"):
        shutil.copy(ROOT / name, folder / name)
    return folder


@pytest.fixture(scope="module")
def unpacked_sdist(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    with tarfile.open(build("sdist", clone, tmp_path_factory.mktemp("sdist"))) as archive:
        archive.extractall(folder, filter="data")
    [top] = folder.iterdir()
    return top


def test_the_sdist_has_no_part_of_the_tests(unpacked_sdist):
    assert files_in(unpacked_sdist / "tests") == set()


def test_a_wheel_from_the_sdist_has_every_file_of_the_packages(clone, unpacked_sdist, tmp_path):
    with zipfile.ZipFile(build("wheel", unpacked_sdist, tmp_path)) as wheel:
        installed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    at_the_top = {f"c4oracle/{name}" for name in files_in(clone / "api")}
    assert installed == at_the_top | {
        f"c4oracle/{package}/{name}" for package in PACKAGES for name in files_in(clone / package)
    }
