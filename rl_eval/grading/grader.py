"""From agents' replies on one suite to their reports."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from c4oracle.rl_eval.agents.callables import CallableAgent
from c4oracle.rl_eval.agents.kaggle import KaggleAgent
from c4oracle.rl_eval.agents.wiring import Wiring
from c4oracle.rl_eval.core.agent import Agent, Reply
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.grading import breakdowns
from c4oracle.rl_eval.grading.baselines import baseline_measures
from c4oracle.rl_eval.grading.findings import comparison_findings, findings
from c4oracle.rl_eval.grading.metrics import Measures, Targets, finite_q, measure
from c4oracle.rl_eval.grading.miswiring import value_warnings, wiring_suite, wiring_warnings
from c4oracle.rl_eval.grading.predictions import read_predictions
from c4oracle.rl_eval.grading.report import Comparison, Difference, GradeSettings, GroupGrade, Report, SuiteSummary
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver.common.arrays import Array, slices
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.progress import Progress, Stage

_ASKED_AT_ONCE = 2048


class Graded(NamedTuple):
    """A report, and the numbers behind it, which a comparison pairs."""

    report: Report
    measures: Measures


class Grader:
    """Grades any number of agents on one suite."""

    def __init__(
        self,
        suite: Suite,
        discount: float = 1.0,
        seed: int = 0,
        check_wiring: bool = True,
        progress: Progress | None = None,
    ) -> None:
        self.suite = suite
        self.discount = discount
        self.seed = seed
        self.check_wiring = check_wiring
        self.progress = progress
        self.summary = SuiteSummary(suite.name, str(suite.games.board), len(suite), suite.digest)
        baselines = baseline_measures(suite, discount)
        self.random_play = baselines["random"]
        self.baselines = {name: measures.estimates() for name, measures in baselines.items()}

    @cached_property
    def _wiring_suite(self) -> Suite:
        return wiring_suite(self.suite)

    def grade(self, agent: Agent) -> Graded:
        games = self.suite.games
        symmetries = games.game.symmetries
        stage = Stage(self.progress, "grading", (1 + len(symmetries)) * len(games))
        reply = self._ask(agent, games, stage)
        images = {symmetry: self._ask(agent, games.transformed(symmetry), stage) for symmetry in symmetries}
        measures = measure(self.suite, reply, self.discount, images)
        report = replace(self._report(agent.name, reply, measures), training=agent.training)

        core = agent.core
        if isinstance(core, CallableAgent):
            report = replace(report, settings=replace(self._settings(core.wiring), encoding=str(core.encoding)))
        if isinstance(core, CallableAgent) and not isinstance(core, KaggleAgent):
            warnings = wiring_warnings(core, self._wiring_suite) if self.check_wiring else []
            report = replace(report, wiring_warnings=warnings, notes=self._notes_on(core, reply) + report.notes)
        return Graded(report, measures)

    def grade_predictions(self, path: PathLike, wiring: Wiring) -> Graded:
        reply = read_predictions(path, self.suite, wiring)
        measures = measure(self.suite, reply, self.discount)
        warnings = value_warnings(self.suite, reply.value, wiring) if self.check_wiring else []
        report = self._report(str(path), reply, measures)
        return Graded(replace(report, settings=self._settings(wiring), wiring_warnings=warnings), measures)

    def comparison(self, graded: list[Graded]) -> Comparison:
        """Each agent is paired with the first, and with the one before it."""
        reports = [each.report for each in graded]
        measures = [each.measures for each in graded]
        pairs = sorted({(later, earlier) for later in range(1, len(graded)) for earlier in (0, later - 1)})
        return Comparison(
            suite=self.summary,
            findings=list(comparison_findings(reports, measures)),
            reports=reports,
            differences=[Difference(a, b, measures[a].minus(measures[b])) for a, b in pairs],
        )

    def _ask(self, agent: Agent, games: Games, stage: Stage) -> Reply:
        rng = np.random.default_rng(self.seed)
        replies = []
        for rows in slices(len(games), _ASKED_AT_ONCE):
            replies.append(agent.reply(games[rows], rng))
            stage.advance(rows.stop - rows.start)
        return Reply.join(replies)

    def _settings(self, wiring: Wiring) -> GradeSettings:
        return GradeSettings(
            self.discount, self.seed, wiring.value_range, wiring.value_side, wiring.temperature, wiring.simulations
        )

    def _notes_on(self, agent: CallableAgent, reply: Reply) -> list[str]:
        notes = []
        if agent.reader.inferred:
            notes.append(f"Its outputs were read as {', '.join(agent.reader.names or ())}; --output names them.")
        if agent.encoding.needs_history and not self.suite.games.has_history:
            notes.append("The suite has no move histories, so each position was given a possible one.")
        if reply.ranking is not None:
            notes.append("It gives only values, so its moves come from one ply of lookahead.")
        return notes

    def _notes_on_suite(self) -> list[str]:
        rows = self.suite.unfinished_rows
        finished = 0 if rows is None else len(rows) - len(self.suite)
        return [f"{finished:,} finished games in the suite have no move to grade, and were left out."] * bool(finished)

    def _report(self, name: str, reply: Reply, measures: Measures) -> Report:
        suite = self.suite
        legal = suite.labels.legal
        targets = Targets.of(suite, self.discount)

        def grouped(key: str, groups: Array) -> list[GroupGrade]:
            return breakdowns.group_grades(measures, self.random_play, key, groups)

        report = Report(
            agent=name,
            suite=self.summary,
            settings=GradeSettings(self.discount, self.seed),
            findings=[],
            wiring_warnings=[],
            notes=self._notes_on_suite(),
            metrics=measures.estimates(),
            sight=breakdowns.sight(suite, measures),
            baselines=self.baselines,
            by_ply=grouped("ply", suite.games.plies),
            by_distance=[group for group in grouped("distance", breakdowns.distances(suite)) if group.distance],
            by_kind=[] if suite.kinds is None else grouped("kind", suite.kinds),
            value=None if reply.value is None else breakdowns.prediction_tables(reply.value, targets.value),
            q=None if reply.q is None else breakdowns.prediction_tables(finite_q(reply.q)[legal], targets.q[legal]),
            worst=breakdowns.worst_positions(suite, reply, measures),
        )
        is_deterministic = reply.preference is not None and reply.action is None
        return replace(report, findings=findings(report, is_deterministic))
