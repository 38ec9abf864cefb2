"""A training run: rounds, checkpoints and their grades, in one folder."""

import importlib
import logging
import re
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from c4oracle.db import Oracle
from c4oracle.solver.common.outputs import sole_writer
from c4oracle.rl_eval.agents.checkpoints import MISFITS, SUFFIX, Checkpoint, board_in, damaged, with_prefix
from c4oracle.rl_eval.agents.loading import load_agent
from c4oracle.rl_eval.grading.grader import Grader
from c4oracle.rl_eval.grading.metrics import HEADLINE, Measures
from c4oracle.rl_eval.grading.report import Comparison, Report
from c4oracle.rl_eval.learning.base import Learner
from c4oracle.rl_eval.render.figures import figure
from c4oracle.rl_eval.suites.loading import load_suite
from c4oracle.solver import Board, InputError, Solver
from c4oracle.solver.common.checks import number, one_of, require_extra
from c4oracle.solver.common.outputs import PathLike, atomic_output
from c4oracle.solver.common.progress import Progress
from c4oracle.solver.common.text import printable

LEARNERS = {"tabular": "Tabular", "dqn": "Dqn", "td": "Td", "alphazero": "AlphaZero", "supervised": "Supervised"}
DEFAULT_MINUTES, MAX_MINUTES = 10.0, 100_000
CHECKPOINTS, SAVE_SECONDS = 10, 30.0
RESUME = "resume.npz"
_OUR_NAMES = re.compile(r"checkpoint-[0-9]+\..*|report\.(json|html)")
_log = logging.getLogger("c4oracle")


def train(
    learner: str,
    output: PathLike,
    minutes: float = DEFAULT_MINUTES,
    *,
    games: int | None = None,
    seed: int | None = None,
    oracle: Solver | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Train `tabular`, `dqn`, `td`, `alphazero` or `supervised`, and return its checkpoints' grades.

    The folder `output` gets the checkpoints and a report. The run ends after `minutes` in all, or with
    the round that reaches `games`. Called again, it resumes, or goes on to a greater limit. `seed` and
    the board of `oracle` default to the folder's, or to 0 and 7x6. See docs/learners.md.
    """
    name, folder = one_of("learner", learner, tuple(LEARNERS)), Path(output).expanduser()
    seconds = 60 * number("time in minutes", minutes, 1e-4, MAX_MINUTES)
    most_games = float("inf") if games is None else number("number of games", games, 1, 1e12, True)
    seed = None if seed is None else int(number("seed", seed, 0, 2**32, True))
    oracle = oracle or Oracle(board=board_of_run(folder))
    with _torch_threads(name, oracle.threads), _own_folder(folder):
        run = _Run(name, folder, oracle, seed, progress)
        run.train(seconds, most_games)
        report = run.grader.comparison(run.graded)
        report.save_json(folder / "report.json")
        report.save_html(folder / "report.html")
    return report


def board_of_run(folder: PathLike) -> Board | None:
    path = Path(folder).expanduser() / RESUME
    return board_in(path) if path.is_file() else None


@contextmanager
def _torch_threads(name: str, threads: int) -> Iterator[None]:
    with ExitStack() as stack:
        if name != "tabular":
            torch, *_ = (
                require_extra(module, "train", f"the learner {name}") for module in ("torch", "onnx", "onnxruntime")
            )
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(threads)
        yield


@contextmanager
def _own_folder(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None
    with ExitStack() as stack:
        if sys.platform != "win32":
            stack.enter_context(sole_writer(folder / RESUME, f"training in {folder}"))
        clashes = sorted(path.name for path in folder.iterdir() if _OUR_NAMES.fullmatch(path.name))
        if clashes and not (folder / RESUME).exists():
            raise InputError(f"{folder} holds {clashes[0]}, but no {RESUME} to go on from; choose another folder")
        yield


class _Run:
    def __init__(self, name: str, folder: Path, oracle: Solver, seed: int | None, progress: Progress | None) -> None:
        self.name, self.folder, self.oracle, self.progress = name, folder, oracle, progress
        saved = Checkpoint.load(folder / RESUME) if (folder / RESUME).exists() else None
        seed = (saved.facts["seed"] if saved else 0) if seed is None else seed
        for key, asked in {"learner": name, "board": str(oracle.board), "seed": seed}.items():
            if saved and saved.facts[key] != asked:
                raise InputError(f"{folder} is a run with the {key} {saved.facts[key]}, not {asked}; choose another")
        self.grader = Grader(load_suite("quick", oracle, progress=progress), check_wiring=False)
        kind = getattr(importlib.import_module(f"c4oracle.rl_eval.learning.{name}"), LEARNERS[name])
        self.learner: Learner = kind(oracle, seed)
        self.seconds, self.checkpoints, self.graded = 0.0, 0, list[tuple[Report, Measures]]()
        if saved:
            try:
                self.learner.restore(*saved)
                self.seconds, self.checkpoints = 60 * saved.facts["minutes"], int(saved.facts["checkpoints"])
            except MISFITS as error:
                raise damaged(folder / RESUME, error) from None
            _log.info("Resuming after %s games and %.1f minutes.", f"{self.learner.games:,}", self.seconds / 60)
        for path in filter(Path.exists, map(self._path, range(self.checkpoints))):
            self.graded.append(self.grader.grade(load_agent(path, oracle)))
        self._save()

    def _path(self, index: int) -> Path:
        return self.folder / f"checkpoint-{index:03}{SUFFIX}"

    def _facts(self) -> dict[str, Any]:
        learner = self.learner
        return {
            "learner": self.name,
            "model": learner.model,
            "encoding": learner.encoding,
            "board": str(learner.board),
            "seed": learner.seed,
            "games": learner.games,
            "minutes": self.seconds / 60,
            "status": learner.status,
        }

    def _save(self) -> None:
        facts = self._facts() | {"rounds": self.learner.rounds, "checkpoints": self.checkpoints}
        Checkpoint(facts, self.learner.state()).save(self.folder / RESUME)
        self.saved_at = self.seconds

    def _checkpoint(self) -> None:
        """Unless the last one is of this same round."""
        if self.graded and self.graded[-1][0].data["training"]["games"] == self.learner.games:
            return
        path = self._path(self.checkpoints)
        Checkpoint(self._facts(), with_prefix("weights", self.learner.weights())).save(path)
        if (exported := self.learner.to_onnx()) is not None:
            with atomic_output(path.with_suffix(".onnx")) as file:
                file.write(exported)
        self.checkpoints += 1
        self._save()
        self.graded.append(self.grader.grade(load_agent(path, self.oracle)))
        metrics = self.graded[-1][0].data["metrics"]
        figures = [f"{self.seconds / 60:.1f} min", f"{self.learner.games:,} games"]
        figures += [f"decisive good {figure(HEADLINE, metrics.get(HEADLINE))}"]
        figures += [f"value MSE {figure('value_mse', metrics['value_mse'])}"]
        figures += [f"{key.replace('_', ' ')} {round(value, 3):,}" for key, value in self.learner.status.items()]
        _log.info("%s: %s", printable(path.name), ", ".join(figures))

    def train(self, seconds: float, games: float) -> None:
        """A round is begun only if one as long as the last would fit. State is saved only between rounds."""

        def tenths() -> int:
            return int(CHECKPOINTS * max(self.seconds / seconds, self.learner.games / games))

        began, last_round = time.monotonic() - self.seconds, 0.0
        if not self.graded:
            self._checkpoint()
        while self.seconds + last_round < seconds and self.learner.games < games:
            before, round_began = tenths(), time.monotonic()
            self.learner.run_round()
            self.seconds, last_round = time.monotonic() - began, time.monotonic() - round_began
            if tenths() > before:
                self._checkpoint()
            elif self.seconds > self.saved_at + SAVE_SECONDS:
                self._save()
            if self.progress:
                self.progress("training", int(min(self.seconds, seconds)), int(seconds))
        self._checkpoint()
