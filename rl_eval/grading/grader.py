"""From agents' replies on one suite to their reports."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import starmap

import msgspec
import numpy as np

from c4oracle.rl_eval.agents.function import CallableAgent
from c4oracle.rl_eval.agents.puct import Searching, with_search
from c4oracle.rl_eval.agents.settings import Adjustments, Wiring
from c4oracle.rl_eval.agents.wrappers import Adjusted, Tempered
from c4oracle.rl_eval.core.agent import Agent, Reply, wrapper_in
from c4oracle.rl_eval.core.seeding import seeded
from c4oracle.rl_eval.core.stats import count_games
from c4oracle.rl_eval.core.storage import Store, StoredReply
from c4oracle.rl_eval.grading import breakdowns
from c4oracle.rl_eval.grading.asking import Pass, can_be_asked_freely, has_fixed_input
from c4oracle.rl_eval.grading.baselines import baseline_measures
from c4oracle.rl_eval.grading.diagnoses import diagnose
from c4oracle.rl_eval.grading.diagnoses.symmetry import symmetry_grades
from c4oracle.rl_eval.grading.diagnoses.wiring import move_warnings, value_warnings, wiring_suite, wiring_warnings
from c4oracle.rl_eval.grading.evidence import Evidence
from c4oracle.rl_eval.grading.findings import findings, summary_of, unconfirmed, unsteadiness
from c4oracle.rl_eval.grading.metrics import (
    Measures,
    Metrics,
    Targets,
    finite_q,
    measure,
    measures_in_parts,
    put_away,
    return_cases,
    value_targets,
)
from c4oracle.rl_eval.grading.ranking import Graded, comparison_findings, ranking, setback_findings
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
from c4oracle.rl_eval.grading.runs.grouping import find_runs
from c4oracle.rl_eval.grading.runs.name_parts import NamePattern
from c4oracle.rl_eval.suites.answers import Answers, answers_on, encoding_of, put_away_answers
from c4oracle.rl_eval.suites.held_out import tiny_game
from c4oracle.rl_eval.suites.parts import balanced_rows, fair_order, is_large, parts_of, sample_rows
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver import Symmetry
from c4oracle.solver.common.arrays import Array, Integers
from c4oracle.solver.common.progress import Progress, Stage
from c4oracle.solver.common.text import counted

_MOST_REREAD = 50_000
_NO_MIRROR_PASS = "The mirror pass was left out, so its symmetry was not measured."


@dataclass
class Grader:
    """Grades any number of agents on one suite. The settings are those of `grade`.

    On a large suite, the replies and measures wait in a Store. The figures and findings are still of every position;
    what needs all of an agent's outputs at once is left to the Grader of a sample.
    """

    suite: Suite
    discount: float = 1.0
    seed: int = 0
    check_wiring: bool = True
    try_simulations: int = 0
    progress: Progress | None = None
    mirror_pass: bool = True
    wiring_limit: int | None = None
    """The most positions for the wiring check."""

    def new_pass(self, agent: Agent, is_kept: bool = True) -> Pass:
        """A reply that `is_kept` lasts as long as the report."""
        order = self._fair_order if can_be_asked_freely(agent) else np.arange(len(self.suite))
        return Pass(order, self._store if is_kept or self._store is None else Store())

    def grade(self, agent: Agent, first_pass: Pass | None = None) -> Graded:
        """After an interruption, `grade_so_far` takes the `first_pass`."""
        with seeded(self.seed):  # afresh, so that a grade does not depend on the agents before it
            return self._grade(agent, first_pass)

    def _grade(self, agent: Agent, first_pass: Pass | None) -> Graded:
        reply, images = self._ask_with_images(agent, "grading", self.mirror_pass, first_pass)
        whole = self._evidence(agent, reply, images)
        sample = self._sample
        evidence = replace(
            self._sampled(agent, whole),
            ask_again=lambda: sample._ask_once(agent, "asking again", self.seed + 1),
        )
        report = self._agents_figures(agent, evidence)
        warnings = []
        if self.check_wiring and isinstance(agent.core, CallableAgent):
            warnings = self._input_warnings(agent, evidence) or self._move_warnings(agent, evidence)

        unadjusted = Unadjusted(evidence.reply, evidence.images, Adjustments())
        if isinstance(agent, Adjusted):
            needs_images = self.mirror_pass or agent.adjustments.mirror
            inner_replies = sample._ask_with_images(agent.inner, "trying remedies", needs_images)
            unadjusted = Unadjusted(*inner_replies, agent.adjustments)
        searches = sample._searches(agent, evidence.reply)
        return self._judged(report, evidence, warnings, unadjusted, searches, self._unsteadiness(agent, evidence))

    def _unsteadiness(self, agent: Agent, evidence: Evidence) -> str | None:
        core = agent.core
        if not self.check_wiring or not isinstance(core, CallableAgent) or has_fixed_input(core):
            return None
        return unsteadiness(core, evidence.suite.games)

    def grade_so_far(self, agent: Agent, first_pass: Pass) -> Graded | None:
        """A partial grade, which asks the agent nothing more. None if no fair sample has been answered."""
        is_whole = first_pass.answered == len(self.suite)
        is_fair = is_whole or np.array_equal(first_pass.order, self._fair_order)
        if not first_pass.answered or not is_fair:
            return None
        part = replace(self.suite[first_pass.rows], name=f"{self.suite.name}, partial")
        grader = Grader(part, self.discount, self.seed)
        reply = first_pass.reply if is_large(part) else first_pass.reply[:]
        evidence = grader._sampled(agent, grader._evidence(agent, reply, {}))
        warnings = []
        if self.check_wiring and isinstance(agent.core, CallableAgent):
            warnings = move_warnings(evidence)
        report, measures = grader._judged(grader._agents_figures(agent, evidence), evidence, warnings, None, {})
        notice = (
            f"PARTIAL: interrupted with {len(part):,} of {counted(len(self.suite), 'position')} answered. It has no"
            " mirror pass, no check of the encoding, and no remedies."
        )
        report.partial = True
        report.findings.insert(0, notice)
        return Graded(report, measures)

    def grade_predictions(self, name: str, predicted: Reply, wiring: Wiring) -> Graded:
        def adjusted(rows: slice, part: Suite) -> Reply:
            return Unadjusted(predicted[rows], {}, wiring.adjustments).reply_with(part, Adjustments())

        if self._store is None:
            reply = adjusted(slice(None), self.suite)
        else:
            reply = StoredReply.of(starmap(adjusted, parts_of(self.suite)), self._store)
            predicted = predicted[self._sample_rows]
        evidence = self._sampled(None, self._evidence(None, reply, {}))
        report = self._figures(name, evidence, None)
        report.settings = self._settings(wiring)
        warnings = []
        if self.check_wiring:
            warnings = value_warnings(evidence.suite, predicted.value, wiring) + move_warnings(evidence)
        return self._judged(report, evidence, warnings, Unadjusted(predicted, {}, wiring.adjustments), {})

    def put_away(self, graded: Graded) -> Graded:
        """The same grade, with its replies and measures in a Store, to make room for other agents'."""
        if is_large(self.suite):
            return graded
        answers = put_away_answers(graded.report.positions, self._shelf)
        return Graded(graded.report.with_answers(answers), put_away(graded.measures, self._shelf))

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
    def _shelf(self) -> Store:
        """One file for all the agents, of whom there may be more than a process can open files."""
        return Store()

    @property
    def _store(self) -> Store | None:
        return self._shelf if is_large(self.suite) else None

    @cached_property
    def _sample_rows(self) -> Integers:
        return sample_rows(self._fair_order)

    @property
    def _sample(self) -> "Grader":
        """Itself, unless the suite is large."""
        return self._grader_of_sample if is_large(self.suite) else self

    @cached_property
    def _grader_of_sample(self) -> "Grader":
        return replace(self, suite=self.suite[self._sample_rows])

    @cached_property
    def _baselines(self) -> dict[str, Measures]:
        return baseline_measures(self.suite, self.discount, self._store)

    @cached_property
    def _summary(self) -> SuiteSummary:
        return summary_of(self.suite)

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
            symmetry: self.new_pass(agent, is_kept=False).ask(agent, games, stage, self.seed, symmetry)
            for symmetry in symmetries
        }
        return reply, images

    def _evidence(self, agent: Agent | None, reply: Reply, images: Mapping[Symmetry, Reply]) -> Evidence:
        """On every position. A predictions file has no `agent`."""

        def measure_part(rows: slice, part: Suite) -> Measures:
            own = reply[rows]
            measures = measure(part, own, self.discount, {symmetry: images[symmetry][rows] for symmetry in images})
            if agent is not None:
                measures.add(return_cases(part, agent, own, self.discount))
            return measures

        measures = measures_in_parts(self.suite, measure_part, self._store)
        is_built_in = agent is not None and not isinstance(agent.core, CallableAgent)
        evidence = Evidence(self.suite, self.discount, self._baselines, reply, images, measures, None, is_built_in)
        if agent is not None and isinstance(agent.core, CallableAgent):
            reader = agent.core.reader
            return replace(evidence, clipped=reader.values_clipped / max(reader.values_read, 1))
        return evidence

    def _sampled(self, agent: Agent | None, whole: Evidence) -> Evidence:
        """The evidence itself, unless the suite is large."""
        if not is_large(self.suite):
            return whole
        rows = self._sample_rows
        images = {symmetry: image[rows] for symmetry, image in whole.images.items()}
        return replace(self._sample._evidence(agent, whole.reply[rows], images), whole=whole, rows=rows)

    def _agents_figures(self, agent: Agent, evidence: Evidence) -> Report:
        report = self._figures(agent.name, evidence, encoding_of(agent))
        report.training = agent.training
        report.argument = agent.argument
        if not self.mirror_pass:
            report.notes.append(_NO_MIRROR_PASS)
        core = agent.core
        if not isinstance(core, CallableAgent):
            return report
        tempered = wrapper_in(agent, Tempered)
        searching = wrapper_in(agent, Searching)
        report.settings = msgspec.structs.replace(
            self._settings(core.wiring),
            encoding=str(core.encoding),
            temperature=tempered.temperature if tempered else 0.0,
            simulations=searching.simulations if searching else 0,
            exploration=searching.exploration if searching else None,
        )
        report.notes = self._notes_on(core, evidence.reply) + report.notes
        report.unconfirmed = None if has_fixed_input(core) else unconfirmed(core, evidence)
        return report

    def _searches(self, agent: Agent, reply: Reply) -> dict[str, Reply]:
        """Its reply with the search that was asked for on top, if it can guide one."""
        if not self.try_simulations or reply.value is None or not isinstance(agent.core, CallableAgent):
            return {}
        searching = with_search(agent, self.try_simulations)
        return {f"simulations={self.try_simulations}": self._ask_once(searching, "trying a search", self.seed)}

    def _input_warnings(self, agent: Agent, evidence: Evidence) -> list[WiringWarning]:
        core = agent.core
        assert isinstance(core, CallableAgent)
        if has_fixed_input(core):
            is_its_own_value = not (wrapper_in(agent, Adjusted) or wrapper_in(agent, Searching))
            return value_warnings(evidence.suite, evidence.reply.value, core.wiring) if is_its_own_value else []
        with Stage(self.progress, "checking the wiring", len(self._wiring_suite)).batch(len(self._wiring_suite)):
            warnings = wiring_warnings(core, self._wiring_suite)
        where = " These figures are for the positions of the wiring check."
        return [WiringWarning(each.option, each.message + where) for each in warnings]

    def _move_warnings(self, agent: Agent, evidence: Evidence) -> list[WiringWarning]:
        """One misreading is of neighbours in a batch, so the replies are read in the order of their asking."""
        if self.suite.recipe is not None:
            return move_warnings(evidence)
        reply = (evidence.whole or evidence).reply[self._fair_order[:_MOST_REREAD]]
        return move_warnings(self._as_asked._evidence(agent, reply, {}))

    def _judged(
        self,
        report: Report,
        evidence: Evidence,
        warnings: list[WiringWarning],
        unadjusted: Unadjusted | None,
        searches: Mapping[str, Reply],
        unsteady: str | None = None,
    ) -> Graded:
        """The report with its words: diagnoses, remedies and findings."""
        diagnoses = diagnose(evidence, warnings)
        remedies = [] if unadjusted is None else find_remedies(evidence, unadjusted, diagnoses, searches)
        is_miswired = any(diagnosis.code == "miswired" for diagnosis in diagnoses)
        if self.try_simulations and not searches:
            untried = "No search was tried as a remedy: that takes a network or function that gives values."
            report.notes.append(untried)
        report.diagnoses = diagnoses
        report.remedies = remedies
        report.wiring_warnings = warnings if is_miswired else []
        whole = evidence.whole or evidence
        report.findings = findings(report, whole, unsteady)
        return Graded(report, whole.measures)

    def _settings(self, wiring: Wiring) -> GradeSettings:
        return GradeSettings(self.discount, self.seed, wiring.value_range, wiring.value_side, 0.0, 0)

    def _notes_on(self, agent: CallableAgent, reply: Reply) -> list[str]:
        notes = [note for note in agent.notes if note != agent.wiring.doubt]
        if agent.reader.inferred:
            notes.append(f"Its outputs were read as {', '.join(agent.reader.names or ())}; --output names them.")
        if agent.sees_history and not self.suite.games.has_history:
            notes.append("The suite has no move histories, so each position was given a possible one.")
        if reply.ranking is not None:
            notes.append("It gives only values, so its moves come from one ply of lookahead.")
        return notes

    def _notes_on_suite(self) -> list[str]:
        notes = []
        rows = self.suite.unfinished_rows
        unproved = self.suite.proofs.unproved if self.suite.proofs else 0
        if rows is not None and (finished := len(rows) - len(self.suite) - unproved):
            notes.append(f"{finished:,} finished games in the suite have no move to grade, and were left out.")
        if self.suite.excluded is not None:
            notes.append(f"The excluded positions took {self.suite.excluded:,} out of the suite.")
        elif self.suite.is_every_position:
            notes.append("The suite is every unfinished position of the game, so none is held out from training.")
        elif self.suite.recipe and tiny_game(self.suite.games.game):
            notes.append("The game has so few positions that none is held out from training.")
        if self.suite.game_numbers is not None:
            games = count_games(self.suite.game_numbers)
            notes.append(f"The positions come from {counted(games, 'game')}, and the intervals allow for that.")
        if is_large(self.suite):
            notes.append(
                f"The metrics are of all {len(self.suite):,} positions, and so is any count of illegal moves. The other"
                f" diagnoses, the remedies and the tables of Q-values are from a random {len(self._sample_rows):,} of"
                " them, and no check of the wiring uses more."
            )
            if len(self.suite.games.game.symmetries) > 1:
                notes.append("The figures for each symmetry are from that sample too.")
        return notes

    def _figures(self, name: str, evidence: Evidence, encoding: str | None) -> Report:
        """A report with its numbers, and as yet no words."""
        suite = self.suite
        whole = evidence.whole or evidence
        reply = whole.reply
        measures = whole.measures

        def grouped(key: str, groups: Array) -> list[GroupGrade]:
            return breakdowns.group_grades(measures, self._baselines["random"], key, groups)

        return Report(
            agent=name,
            argument="",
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
            value_by_distance=breakdowns.value_errors(suite, measures) or None,
            by_kind=[] if suite.kinds is None else grouped("kind", suite.kinds),
            by_symmetry=symmetry_grades(evidence) or None,
            value=self._value_tables(reply),
            q=self._sample._q_tables(evidence.reply),
            worst=breakdowns.worst_positions(suite, reply, measures),
        ).with_answers(self._answers(name, reply, encoding))

    def _answers(self, name: str, reply: Reply, encoding: str | None) -> Answers:
        answers = answers_on(self.suite, name, reply, encoding, self.seed)
        return answers if self._store is None else put_away_answers(answers, self._store)

    def _value_tables(self, reply: Reply) -> PredictionTables | None:
        value = reply.value
        if value is None:
            return None
        return self._tables(value, value_targets(self.suite, self.discount), np.arange(len(value)))

    def _q_tables(self, reply: Reply) -> PredictionTables | None:
        if reply.q is None:
            return None
        legal = self.suite.labels.legal
        true_q = Targets.of(self.suite, self.discount).q
        return self._tables(finite_q(reply.q)[legal], true_q[legal], np.nonzero(legal)[0])

    def _tables(self, predicted: Array, true: Array, rows: Array) -> PredictionTables:
        game_numbers = self.suite.game_numbers
        return breakdowns.prediction_tables(predicted, true, rows if game_numbers is None else game_numbers[rows])

    @cached_property
    def _baseline_estimates(self) -> dict[str, Metrics]:
        return {name: measures.estimates() for name, measures in self._baselines.items()}
