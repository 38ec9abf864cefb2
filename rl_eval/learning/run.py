"""A training run: a learner's rounds, its checkpoints and their grades."""

import logging
import time
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple, TypedDict

from c4oracle.rl_eval.agents.checkpoints import MISFITS, Checkpoint, damaged, with_prefix
from c4oracle.rl_eval.agents.load import load_agent
from c4oracle.rl_eval.grading.grader import Grader
from c4oracle.rl_eval.grading.metrics import HEADLINE
from c4oracle.rl_eval.grading.ranking import Graded
from c4oracle.rl_eval.grading.report import Comparison, Report
from c4oracle.rl_eval.learning.learner import Learner
from c4oracle.rl_eval.learning.run_folder import RunFolder
from c4oracle.rl_eval.learning.settings import Value
from c4oracle.rl_eval.render.formatting import figure
from c4oracle.solver import InputError, Truth
from c4oracle.solver.common.outputs import all_or_none, atomic_output
from c4oracle.solver.common.progress import Progress, Stage
from c4oracle.solver.common.text import printable

CHECKPOINTS = 10
"""After the one at the start, evenly spread."""
SAVE_SECONDS = 30.0
"""How often a run is saved between checkpoints."""

_log = logging.getLogger("c4oracle")


class Limits(NamedTuple):
    """A run ends at whichever comes first. They count what was done before a resumption too."""

    seconds: float
    games: float


class _Facts(TypedDict):
    """What a checkpoint says of itself."""

    learner: str
    model: str
    encoding: str | None
    board: str
    seed: int
    settings: dict[str, Value]
    games: int
    minutes: float
    status: dict[str, float]


class Run:
    """The learner is saved only between rounds, so a run that is stopped at any moment can go on."""

    def __init__(self, name: str, learner: Learner, folder: RunFolder, grader: Grader, truth: Truth) -> None:
        self.name = name
        self.learner = learner
        self.folder = folder
        self.grader = grader
        self.truth = truth
        self.seconds = 0.0
        self.seconds_when_saved = 0.0
        self.checkpoints_written = 0
        self.graded: list[Graded] = []

    def resume(self, saved: Checkpoint) -> None:
        """Restore the learner, and grade those of its checkpoints that are still in the folder."""
        try:
            self.learner.restore(saved)
            self.seconds = 60 * saved.facts["minutes"]
            self.checkpoints_written = int(saved.facts["checkpoints"])
        except InputError:
            raise
        except MISFITS as error:
            raise damaged(self.folder.resume_path, error) from None
        _log.info("Resuming after %s games and %.1f minutes.", f"{self.learner.games_played:,}", self.seconds / 60)
        for index in range(self.checkpoints_written):
            path = self.folder.checkpoint_path(index)
            if path.exists():
                self._grade(path)

    def train(self, limits: Limits, progress: Progress | None) -> Comparison:
        """Run rounds up to the limits, and return the grades of all the checkpoints."""
        self._save()
        self.folder.save_settings(self.learner.settings)
        stage = Stage(progress, "training", int(limits.seconds))
        run_began = time.monotonic() - self.seconds
        if not self.graded:
            self._checkpoint()
        round_seconds = 0.0
        while self._has_room(limits, round_seconds):
            due_before = self._checkpoints_due(limits)
            round_seconds = self._timed_round()
            self.seconds = time.monotonic() - run_began
            if self._checkpoints_due(limits) > due_before:
                self._checkpoint()
            elif self.seconds > self.seconds_when_saved + SAVE_SECONDS:
                self._save()
            stage.reach(int(min(self.seconds, limits.seconds)))
        self._checkpoint()
        return self.grader.comparison(self.graded)

    def _has_room(self, limits: Limits, round_seconds: float) -> bool:
        """A round is begun only if one as long as the last would fit."""
        has_time = self.seconds + round_seconds < limits.seconds
        return has_time and self.learner.games_played < limits.games

    def _checkpoints_due(self, limits: Limits) -> int:
        share_done = max(self.seconds / limits.seconds, self.learner.games_played / limits.games)
        return int(CHECKPOINTS * share_done)

    def _timed_round(self) -> float:
        began = time.monotonic()
        self.learner.run_round()
        return time.monotonic() - began

    def _facts(self) -> _Facts:
        return _Facts(
            learner=self.name,
            model=self.learner.model,
            encoding=self.learner.encoding,
            board=str(self.truth.board),
            seed=self.learner.seed,
            settings=asdict(self.learner.settings),
            games=self.learner.games_played,
            minutes=self.seconds / 60,
            status=self.learner.status,
        )

    def _save(self) -> None:
        facts = {**self._facts(), "rounds": self.learner.rounds, "checkpoints": self.checkpoints_written}
        Checkpoint(facts, self.learner.resume_arrays()).save(self.folder.resume_path)
        self.seconds_when_saved = self.seconds

    def _checkpoint(self) -> None:
        """Write and grade a checkpoint, unless the last one is of this same round."""
        if self._games_at_last_checkpoint() == self.learner.games_played:
            return
        path = self.folder.checkpoint_path(self.checkpoints_written)
        with all_or_none():
            self._write_model(path)
        self.checkpoints_written += 1
        self._save()
        report = self._grade(path)
        _log.info("%s: %s", printable(path.name), self._summary(report))

    def _games_at_last_checkpoint(self) -> int | None:
        training = self.graded[-1].report.training if self.graded else None
        return None if training is None else training["games"]

    def _write_model(self, path: Path) -> None:
        Checkpoint(dict(self._facts()), with_prefix("weights", self.learner.weights())).save(path)
        onnx_model = self.learner.to_onnx()
        if onnx_model is not None:
            with atomic_output(path.with_suffix(".onnx")) as file:
                file.write(onnx_model)

    def _grade(self, path: Path) -> Report:
        graded = self.grader.grade(load_agent(path, self.truth))
        self.graded.append(graded)
        return graded.report

    def _summary(self, report: Report) -> str:
        figures = [
            f"{self.seconds / 60:.1f} min",
            f"{self.learner.games_played:,} games",
            f"decisive good {figure(HEADLINE, report.metrics.get(HEADLINE))}",
            f"value MSE {figure('value_mse', report.metrics['value_mse'])}",
        ]
        for name, value in self.learner.status.items():
            figures.append(f"{name.replace('_', ' ')} {round(value, 3):,}")
        return ", ".join(figures)
