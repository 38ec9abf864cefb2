"""The lowest versions in pyproject.toml, and the script that runs on them."""

import re
from importlib.metadata import requires

import click
import pytest
from packaging.requirements import Requirement

from tests.support import ROOT
from tools import check_floors
from tools.check_floors import SearchCost, floors, search_faults

PROJECT = check_floors.read_project()
EXTRAS = {name: lines for name, lines in PROJECT["optional-dependencies"].items() if name != "dev"}
REQUIREMENTS = [Requirement(line) for lines in [PROJECT["dependencies"], *EXTRAS.values()] for line in lines]

COLAB = {
    "anyio": "4.15.1",
    "click": "8.5.0",
    "dask": "2026.8.0",
    "filelock": "4.2.4",
    "gymnasium": "1.4.0",
    "jinja2": "3.1.6",
    "matplotlib": "3.10.0",
    "numba": "0.61.2",
    "numpy": "2.1.3",
    "pyarrow": "23.0.1",
    "rich": "13.9.4",
    "starlette": "1.10.0",
    "torch": "2.11.0",
    "uvicorn": "0.54.0",
    "zstandard": "0.25.0",
}
"""From pip-freeze.txt in the GitHub repository googlecolab/backend-info, at commit 003ff57."""


def test_colab_keeps_all_its_versions():
    shipped = [each for each in REQUIREMENTS if each.name in COLAB]
    assert {each.name for each in shipped if COLAB[each.name] not in each.specifier} == set()


def test_envs_installs_the_pygame_that_pettingzoo_asks_for():
    theirs = {Requirement(line).name for line in requires("pettingzoo") if line.startswith("pygame")}
    ours = {Requirement(line).name for line in EXTRAS["envs"] if line.startswith("pygame")}
    assert ours == theirs


def test_the_manual_gives_the_same_floors():
    page = (ROOT / "docs" / "installing.md").read_text(encoding="utf-8")
    listed = {line.replace(">=", "==") for line in re.findall(r"`(\S+>=[\d.]+)`", page)}
    assert listed == set(floors(PROJECT))


def test_every_extra_has_tests_to_run():
    assert check_floors.TESTS_BY_EXTRA.keys() == EXTRAS.keys()


def test_the_selected_tests_exist():
    assert [path for path in check_floors.selected_tests() if not (ROOT / path).exists()] == []


def test_floors_become_pins():
    extras = {"more": ["own[other]", "b[c]>=2.1", "a>=1", 'd>=4; python_version >= "3.12"'], "dev": ["e"]}
    project = {"name": "own", "dependencies": ["a>=1"], "optional-dependencies": extras}
    assert floors(project) == ["a==1", "b[c]==2.1", 'd==4; python_version >= "3.12"']


def test_a_dependency_with_no_floor_is_refused():
    with pytest.raises(click.ClickException, match="a<2 has no floor"):
        floors({"name": "own", "dependencies": ["a<2"], "optional-dependencies": {}})


@pytest.mark.parametrize(
    ("change", "faults"),
    [
        ({"seconds": 2.2}, []),
        ({"seconds": 4.0}, ["the search takes 2.0 times as long"]),
        ({"nodes": 101}, ["the searches differ"]),
        ({"score": 0}, ["the searches differ"]),
    ],
)
def test_another_or_a_much_slower_search_is_a_fault(change, faults):
    calling = SearchCost("0.68.1", score=1, nodes=100, seconds=2.0)
    assert search_faults(calling._replace(numba="0.61.0", **change), calling) == faults
