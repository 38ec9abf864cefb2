"""From agents' replies on one suite to their reports."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from c4oracle.rl_eval.agents.adjusted import Adjusted
from c4oracle.rl_eval.agents.callables import CallableAgent
from c4oracle.rl_eval.agents.puct import with_search
from c4oracle.rl_eval.agents.wiring import Adjustments, Wiring
from c4oracle.rl_eval.core.agent import Agent, Reply
from c4oracle.rl_eval.grading import breakdowns
from c4oracle.rl_eval.grading.asking import Pass, can_be_asked_freely, has_fixed_input
from c4oracle.rl_eval.grading.baselines import baseline_measures
from c4oracle.rl_eval.grading.diagnoses import diagnose
from c4oracle.rl_eval.grading.evidence import Evidence
from c4oracle.rl_eval.grading.findings import findings
from c4oracle.rl_eval.grading.metrics import Measures, Metrics, Targets, finite_q, measure, return_cases
from c4oracle.rl_eval.grading.misreading import move_warnings
from c4oracle.rl_eval.grading.miswiring import value_warnings, wiring_suite, wiring_warnings
from c4oracle.rl_eval.grading.name_parts import NamePattern
from c4oracle.rl_eval.grading.ranking import Graded, comparison_findings, ranking
from c4oracle.rl_eval.grading.remedies import Unadjusted, find_remedies
from c4oracle.rl_eval.grading.report import (
    Comparison,
    Difference,
    GradeSettings,
    GroupGrade,
    PredictionTables,
    Report,
    SuiteSummary,
    WiringWarning,
)
from c4oracle.rl_eval.grading.runs import find_runs
from c4oracle.rl_eval.grading.setbacks import setback_findings
from c4oracle.rl_eval.suites.answers import answers_on, encoding_of
from c4oracle.rl_eval.suites.parts import balanced_rows, fair_order
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver import Symmetry
from c4oracle.solver.common.arrays import Array, Integers
from c4oracle.solver.common.progress import Progress, Stage
from c4oracle.solver.common.text import counted

_MOST_REREAD = 50_000
_NO_MIRROR_PASS = "The mirror pass was left out, so its symmetry was not measured."


@dataclass
class Grader:
    """Grades any number of agents on one suite. The settings are those of `grade`."""

    suite: Suite
    discount: float = 1.0
    seed: int = 0
    check_wiring: bool = True
    try_simulations: int = 0
    progress: Progress | None = None
    mirror_pass: bool = True
    wiring_limit: int | None = None
    """The most positions for the wiring check."""

    def new_pass(self, agent: Agent) -> Pass:
        return Pass(self._fair_order if can_be_asked_freely(agent) else np.arange(len(self.suite)))

    def grade(self, agent: Agent, first_pass: Pass | None = None) -> Graded:
        """After an interruption, `grade_so_far` takes the `first_pass`."""
        reply, images = self._ask_with_images(agent, "grading", self.mirror_pass, first_pass)
        evidence = replace(
            self._evidence(agent, reply, images),
            ask_again=lambda: self._ask_once(agent, "asking again", self.seed + 1),
        )
        report = self._agents_figures(agent, evidence)
        warnings = []
        if self.check_wiring and isinstance(agent.core, CallableAgent):
            warnings = self._input_warnings(agent.core, evidence) or self._move_warnings(agent, evidence)

        unadjusted = Unadjusted(reply, images, Adjustments())
        if isinstance(agent, Adjusted):
            needs_images = self.mirror_pass or agent.adjustments.mirror
            inner_replies = self._ask_with_images(agent.inner, "trying remedies", needs_images)
            unadjusted = Unadjusted(*inner_replies, agent.adjustments)
        return self._judged(report, evidence, warnings, unadjusted, self._searches(agent, reply))

    def grade_so_far(self, agent: Agent, first_pass: Pass) -> Graded | None:
        """A partial grade, which asks the agent nothing more. None if no fair sample has been answered."""
        is_whole = first_pass.answered == len(self.suite)
        is_fair = is_whole or np.array_equal(first_pass.order, self._fair_order)
        if not first_pass.answered or not is_fair:
            return None
        part = replace(self.suite[first_pass.rows], name=f"{self.suite.name}, partial")
        grader = Grader(part, self.discount, self.seed)
        evidence = grader._evidence(agent, first_pass.reply, {})
        warnings = []
        if self.check_wiring and isinstance(agent.core, CallableAgent):
            warnings = move_warnings(evidence)
        report, measures = grader._judged(grader._agents_figures(agent, evidence), evidence, warnings, None, {})
        notice = (
            f"PARTIAL: interrupted with {len(part):,} of {counted(len(self.suite), 'position')} answered. It has no"
            " mirror pass, no check of the encoding, and no remedies."
        )
        return Graded(replace(report, partial=True, findings=[notice, *report.findings]), measures)

    def grade_predictions(self, name: str, predicted: Reply, wiring: Wiring) -> Graded:
        unadjusted = Unadjusted(predicted, {}, wiring.adjustments)
        reply = unadjusted.reply_with(self.suite, Adjustments())
        measures = measure(self.suite, reply, self.discount)
        evidence = Evidence(self.suite, self.discount, self._baselines, reply, {}, measures, None, is_built_in=False)
        report = replace(self._figures(name, reply, measures, None), settings=self._settings(wiring))
        warnings = []
        if self.check_wiring:
            warnings = value_warnings(self.suite, unadjusted.reply.value, wiring) + move_warnings(evidence)
        return self._judged(report, evidence, warnings, unadjusted, {})

    def comparison(self, graded: list[Graded], pattern: NamePattern | None = None) -> Comparison:
        """Each agent is paired with the first, with the one before it, and with the step before it in its run."""
        pairs = sorted({(later, earlier) for later in range(1, len(graded)) for earlier in (0, later - 1)})
        runs = find_runs([each.report.agent for each in graded], [each.report.training for each in graded], pattern)

        @cache
        def difference(a: int, b: int) -> Difference:
            return Difference(a, b, graded[a].measures.minus(graded[b].measures))

        return Comparison(
            suite=graded[0].report.suite,
            findings=[*comparison_findings(graded), *setback_findings(graded, runs)],
            ranking=ranking(graded),
            reports=[each.report for each in graded],
            differences=[difference(a, b) for a, b in pairs],
            runs=runs,
            step_differences=[difference(a, b) for a, b in runs.successive_pairs()],
        )

    @cached_property
    def _baselines(self) -> dict[str, Measures]:
        return baseline_measures(self.suite, self.discount)

    @cached_property
    def _summary(self) -> SuiteSummary:
        return SuiteSummary(self.suite.name, str(self.suite.games.board), len(self.suite), self.suite.digest)

    @cached_property
    def _wiring_suite(self) -> Suite:
        whole = wiring_suite(self.suite)
        return whole[balanced_rows(whole, self.wiring_limit or len(whole), self.seed)]

    @cached_property
    def _fair_order(self) -> Integers:
        return fair_order(self.suite, self.seed)

    @cached_property
    def _as_asked(self) -> "Grader":
        return Grader(self.suite[self._fair_order[:_MOST_REREAD]], self.discount, self.seed)

    def _ask_once(self, agent: Agent, stage_name: str, seed: int) -> Reply:
        stage = Stage(self.progress, stage_name, len(self.suite))
        return self.new_pass(agent).ask(agent, self.suite.games, stage, seed)

    def _ask_with_images(
        self, agent: Agent, stage_name: str, needs_images: bool, first_pass: Pass | None = None
    ) -> tuple[Reply, dict[Symmetry, Reply]]:
        games = self.suite.games
        symmetries = games.game.symmetries if needs_images else ()
        stage = Stage(self.progress, stage_name, (1 + len(symmetries)) * len(games))
        reply = (first_pass or self.new_pass(agent)).ask(agent, games, stage, self.seed)
        images = {
            symmetry: self.new_pass(agent).ask(agent, games.transformed(symmetry), stage, self.seed)
            for symmetry in symmetries
        }
        return reply, images

    def _evidence(self, agent: Agent, reply: Reply, images: Mapping[Symmetry, Reply]) -> Evidence:
        measures = measure(self.suite, reply, self.discount, images)
        measures.cases |= return_cases(self.suite, agent, reply, self.discount)
        is_built_in = not isinstance(agent.core, CallableAgent)
        return Evidence(self.suite, self.discount, self._baselines, reply, images, measures, None, is_built_in)

    def _agents_figures(self, agent: Agent, evidence: Evidence) -> Report:
        report = self._figures(agent.name, evidence.reply, evidence.measures, encoding_of(agent))
        report = replace(report, training=agent.training)
        if not self.mirror_pass:
            report = replace(report, notes=[*report.notes, _NO_MIRROR_PASS])
        core = agent.core
        if not isinstance(core, CallableAgent):
            return report
        settings = replace(self._settings(core.wiring), encoding=str(core.encoding))
        return replace(report, settings=settings, notes=self._notes_on(core, evidence.reply) + report.notes)

    def _searches(self, agent: Agent, reply: Reply) -> dict[str, Reply]:
        """Its reply with the search that was asked for on top, if it can guide one."""
        if not self.try_simulations or reply.value is None or not isinstance(agent.core, CallableAgent):
            return {}
        searching = with_search(agent, self.try_simulations)
        return {f"simulations={self.try_simulations}": self._ask_once(searching, "trying a search", self.seed)}

    def _input_warnings(self, agent: CallableAgent, evidence: Evidence) -> list[WiringWarning]:
        if has_fixed_input(agent):
            is_its_own_value = agent.wiring.adjustments == Adjustments() and not agent.wiring.simulations
            return value_warnings(self.suite, evidence.reply.value, agent.wiring) if is_its_own_value else []
        with Stage(self.progress, "checking the wiring", len(self._wiring_suite)).batch(len(self._wiring_suite)):
            warnings = wiring_warnings(agent, self._wiring_suite)
        where = " These figures are for the positions of the wiring check."
        return [replace(each, message=each.message + where) for each in warnings]

    def _move_warnings(self, agent: Agent, evidence: Evidence) -> list[WiringWarning]:
        """One misreading is of neighbours in a batch, so the replies are read in the order of their asking."""
        if self.suite.recipe is not None:
            return move_warnings(evidence)
        reply = evidence.reply[self._fair_order[:_MOST_REREAD]]
        return move_warnings(self._as_asked._evidence(agent, reply, {}))

    def _judged(
        self,
        report: Report,
        evidence: Evidence,
        warnings: list[WiringWarning],
        unadjusted: Unadjusted | None,
        searches: Mapping[str, Reply],
    ) -> Graded:
        """The report with its words: diagnoses, remedies and findings."""
        diagnoses = diagnose(evidence, warnings)
        remedies = [] if unadjusted is None else find_remedies(evidence, unadjusted, diagnoses, searches)
        is_miswired = any(diagnosis.code == "miswired" for diagnosis in diagnoses)
        if self.try_simulations and not searches:
            untried = "No search was tried as a remedy: that takes a network or function that gives values."
            report = replace(report, notes=[*report.notes, untried])
        report = replace(
            report, diagnoses=diagnoses, remedies=remedies, wiring_warnings=warnings if is_miswired else []
        )
        return Graded(replace(report, findings=findings(report, evidence)), evidence.measures)

    def _settings(self, wiring: Wiring) -> GradeSettings:
        return GradeSettings(
            self.discount, self.seed, wiring.value_range, wiring.value_side, wiring.temperature, wiring.simulations
        )

    def _notes_on(self, agent: CallableAgent, reply: Reply) -> list[str]:
        notes = list(agent.notes)
        if agent.reader.inferred:
            notes.append(f"Its outputs were read as {', '.join(agent.reader.names or ())}; --output names them.")
        if agent.encoding.needs_history and not self.suite.games.has_history:
            notes.append("The suite has no move histories, so each position was given a possible one.")
        if reply.ranking is not None:
            notes.append("It gives only values, so its moves come from one ply of lookahead.")
        return notes

    def _notes_on_suite(self) -> list[str]:
        notes = []
        rows = self.suite.unfinished_rows
        if rows is not None and len(rows) > len(self.suite):
            finished = len(rows) - len(self.suite)
            notes.append(f"{finished:,} finished games in the suite have no move to grade, and were left out.")
        if self.suite.game_numbers is not None:
            games = len(np.unique(self.suite.game_numbers))
            notes.append(f"The positions come from {counted(games, 'game')}, and the intervals allow for that.")
        return notes

    def _figures(self, name: str, reply: Reply, measures: Measures, encoding: str | None) -> Report:
        """A report with its numbers, and as yet no words."""
        suite = self.suite
        legal = suite.labels.legal
        targets = Targets.of(suite, self.discount)

        def grouped(key: str, groups: Array) -> list[GroupGrade]:
            return breakdowns.group_grades(measures, self._baselines["random"], key, groups)

        def tables(predicted: Array, true: Array, rows: Array) -> PredictionTables:
            return breakdowns.prediction_tables(
                predicted, true, rows if suite.game_numbers is None else suite.game_numbers[rows]
            )

        every_row = np.arange(len(suite))
        return Report(
            agent=name,
            suite=self._summary,
            settings=GradeSettings(self.discount, self.seed),
            findings=[],
            wiring_warnings=[],
            notes=self._notes_on_suite(),
            metrics=measures.estimates(),
            sight=breakdowns.sight(suite, measures),
            baselines=self._baseline_estimates,
            by_ply=grouped("ply", suite.games.plies),
            by_distance=[group for group in grouped("distance", breakdowns.distances(suite)) if group.distance],
            by_kind=[] if suite.kinds is None else grouped("kind", suite.kinds),
            value=None if reply.value is None else tables(reply.value, targets.value, every_row),
            q=None if reply.q is None else tables(finite_q(reply.q)[legal], targets.q[legal], np.nonzero(legal)[0]),
            worst=breakdowns.worst_positions(suite, reply, measures),
            answers=answers_on(suite, name, reply, encoding, self.seed),
        )

    @cached_property
    def _baseline_estimates(self) -> dict[str, Metrics]:
        return {name: measures.estimates() for name, measures in self._baselines.items()}
