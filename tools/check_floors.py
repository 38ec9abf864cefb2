"""Check the lowest versions that pyproject.toml allows.

It installs exactly those, with every extra, in a fresh virtual environment, and runs tests there. Then it compares
the search there with the search in the calling environment. Exits with 1 if anything fails.

Any TESTS are given to pytest in place of the usual selection.
"""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

import click
from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parent.parent
UV = [sys.executable, "-m", "uv"]
TEST_TOOLS = ["hypothesis", "ipython", "onnxscript", "pandas", "pytest"]
"""What only the tests need. These have no floors."""

CORE_TESTS = [
    "tests/solver",
    "tests/db/test_builder.py",
    "tests/db/test_cache.py",
    "tests/db/test_cache_in_workers.py",
    "tests/db/test_damage.py",
    "tests/db/test_file_systems.py",
    "tests/db/test_format_1.py",
    "tests/db/test_interrupted_builds.py",
    "tests/db/test_packaged.py",
    "tests/rl_eval/readers",
    "tests/rl_eval/grading/runs/test_curves.py",
    "tests/rl_eval/grading/test_large_suites.py",
    "tests/rl_eval/grading/test_reports.py",
    "tests/cli/test_data_commands.py",
    "tests/cli/test_main.py",
    "tests/cli/test_mishaps.py",
    "tests/cli/test_progress.py",
    "tests/cli/test_queries.py",
]
TESTS_BY_EXTRA = {
    "cluster": ["tests/db/test_cluster.py"],
    "envs": [
        "tests/rl_eval/agents/test_adapters.py",
        "tests/rl_eval/envs/test_env.py",
        "tests/rl_eval/envs/test_envs_vector.py",
        "tests/rl_eval/data/test_observations.py",
    ],
    "onnx": ["tests/rl_eval/agents/test_users_agents.py"],
    "parquet": ["tests/rl_eval/grading/test_prediction_files.py"],
    "sb3": ["tests/rl_eval/envs/test_sb3.py"],
    "train": [
        "tests/rl_eval/agents/test_checkpoints.py",
        "tests/rl_eval/agents/models/test_models.py",
        "tests/rl_eval/agents/models/test_onnx_export.py",
        "tests/rl_eval/learning/test_training.py",
    ],
    "web": ["tests/cli/test_api.py"],
}

ROUNDS = 3
MAX_SLOWDOWN = 1.5
"""Far above the noise of a shared machine. It is there to catch a compiler that loses the vector instructions."""
ROW = "{:8}{:>6}{:>14}{:>13}"


class Environment(NamedTuple):
    """An interpreter, and the variables that it runs with."""

    python: Path
    variables: dict[str, str]


class SearchCost(NamedTuple):
    """What search_cost.py prints. The seconds are CPU time."""

    numba: str
    score: int
    nodes: int
    seconds: float


def read_project() -> dict[str, Any]:
    project: dict[str, Any] = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return project


def pinned(requirement: Requirement) -> str:
    """The requirement at its floor. Asking for the lowest that resolves would hide a floor that cannot be installed."""
    if not any(clause.operator == ">=" for clause in requirement.specifier):
        raise click.ClickException(f"{requirement} has no floor")
    versions, separator, marker = str(requirement).partition(";")
    return versions.replace(">=", "==") + separator + marker


def floors(project: dict[str, Any]) -> list[str]:
    """A pin for each dependency, and for each package of an extra other than `dev`."""
    extras = [lines for name, lines in project["optional-dependencies"].items() if name != "dev"]
    requirements = [Requirement(line) for lines in [project["dependencies"], *extras] for line in lines]
    return sorted({pinned(each) for each in requirements if each.name != project["name"]})


def selected_tests() -> list[str]:
    """In the order of a whole run."""
    return sorted(CORE_TESTS + [path for paths in TESTS_BY_EXTRA.values() for path in paths])


def install(folder: Path, pins: list[str]) -> Environment:
    """A fresh environment with the pins and this clone. It has its own compiled kernels."""
    venv = folder / "venv"
    python = venv / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    for command in (
        ["venv", "--clear", "--python", sys.executable, str(venv)],
        ["pip", "install", "--python", str(python), "--editable", str(ROOT), *pins, *TEST_TOOLS],
    ):
        if subprocess.run([*UV, "--quiet", *command]).returncode:
            raise click.ClickException("the lowest versions could not be installed")
    return Environment(python, os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels")})


def passes(tests: list[str], environment: Environment) -> bool:
    """Skipped tests are listed, since a library that fails to import may be the reason."""
    command = [str(environment.python), "-m", "pytest", "-q", "-rfEs", *tests]
    return subprocess.run(command, cwd=ROOT, env=environment.variables).returncode == 0


def search_cost(environment: Environment) -> SearchCost:
    command = [environment.python, ROOT / "tools" / "search_cost.py"]
    return SearchCost(**json.loads(subprocess.check_output(command, env=environment.variables)))


def best_costs(environments: list[Environment]) -> list[SearchCost]:
    """Each one's quickest search. They take turns, so that a busy spell slows them alike."""
    rounds = [[search_cost(environment) for environment in environments] for _ in range(ROUNDS)]
    return [min(costs, key=lambda cost: cost.seconds) for costs in zip(*rounds, strict=True)]


def search_faults(lowest: SearchCost, calling: SearchCost) -> list[str]:
    faults = []
    if (lowest.score, lowest.nodes) != (calling.score, calling.nodes):
        faults.append("the searches differ")
    if lowest.seconds > MAX_SLOWDOWN * calling.seconds:
        faults.append(f"the search takes {lowest.seconds / calling.seconds:.1f} times as long")
    return faults


@click.command(help=__doc__)
@click.argument("tests", nargs=-1)
@click.option(
    "--folder",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default=ROOT / "build" / "floors",
    help="Where the environment goes.  [default: build/floors]",
)
def main(tests: tuple[str, ...], folder: Path) -> None:
    pins = floors(read_project())
    click.echo(" ".join(pins))
    lowest = install(folder, pins)
    faults = [] if passes(list(tests) or selected_tests(), lowest) else ["tests failed"]

    costs = best_costs([lowest, Environment(Path(sys.executable), dict(os.environ))])
    click.echo(ROW.format("Numba", "score", "nodes", "CPU seconds"))
    for cost in costs:
        click.echo(ROW.format(cost.numba, cost.score, f"{cost.nodes:,}", f"{cost.seconds:.2f}"))
    faults += search_faults(*costs)
    if faults:
        raise click.ClickException(f"on the lowest versions, {' and '.join(faults)}")


if __name__ == "__main__":
    main()
