"""`grade` and `compare`."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Self, Unpack

import msgspec
import numpy as np

from c4oracle.rl_eval.agents.builtin_names import is_built_in
from c4oracle.rl_eval.agents.external.worker import reusing_workers
from c4oracle.rl_eval.agents.load import Loader, refuse_shared_name, truth_for
from c4oracle.rl_eval.agents.names import AgentLike, expand_folders, name_of, split_settings
from c4oracle.rl_eval.agents.settings import AgentSettings, Wiring, read_simulations
from c4oracle.rl_eval.core.agent import Agent, Reply
from c4oracle.rl_eval.core.seeding import seeding_agents
from c4oracle.rl_eval.core.storage import Store, StoredReply
from c4oracle.rl_eval.grading.grader import Grader
from c4oracle.rl_eval.grading.predictions import PREDICTIONS_SETTINGS, Predictions, predictions_name, read_predictions
from c4oracle.rl_eval.grading.ranking import Graded
from c4oracle.rl_eval.grading.report import Comparison, GradeInterrupted, Report
from c4oracle.rl_eval.grading.runs.grouping import fitting_pattern
from c4oracle.rl_eval.readers.options import ReadingOptions
from c4oracle.rl_eval.suites.load import DEFAULT, SuiteLike, excluded_states, is_suite_name, load_suite, named_files
from c4oracle.rl_eval.suites.parts import balanced_rows, is_large, runs_of
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver import InputError, Truth
from c4oracle.solver.common.arrays import Integers, States, is_among
from c4oracle.solver.common.checks import named_keywords, number, whole_number
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.progress import Progress

MAX_AGENTS = 1000
_MOST_ANSWERS_HELD = 1_000_000
"""Of all the agents together. Those of further agents are put away in a file."""
_MAX_LIMIT = 10**12


@named_keywords
def grade(
    agent: AgentLike = None,
    suite: SuiteLike = DEFAULT,
    *,
    predictions: Predictions | None = None,
    oracle: Truth | None = None,
    discount: float = 1.0,
    seed: int = 0,
    limit: int | None = None,
    exclude: SuiteLike | Sequence[SuiteLike] = (),
    mirror_pass: bool = True,
    check_wiring: bool = True,
    try_simulations: int = 0,
    reading: ReadingOptions | None = None,
    progress: Progress | None = None,
    **settings: Unpack[AgentSettings],
) -> Report:
    """Measure one agent's moves and values against perfect play. See docs/grading.md.

    Args:
        agent: Anything that `load_agent` takes.
        suite: Anything that `load_suite` takes: a name, a file, or positions.
        predictions: In place of an agent, its outputs for the exported suite: a file, or a dict of arrays.
        oracle: Sets the board, and labels a suite that needs it. The default is as in `load_agent`.
        discount: Shrinks value targets by this factor for each ply to the end.
        seed: Seeds the agent's chance, a suite that has to be made, and the choice of `limit`.
        limit: Grade on this many of the suite's positions, with its shares of each kind and value.
            A predictions file still has a row for every position.
        exclude: Leave these positions out of the suite, with their images: those that the agent trained on.
            One or a list of anything that `load_suite` takes.
        mirror_pass: Ask about each position's images too, which measures symmetry. Each takes the time again:
            there is one with gravity, and up to seven without.
        check_wiring: Look for a reading of the agent's inputs or value that fits far better.
        try_simulations: Also try a tree search of this size as a remedy, which takes that many times as long.
        reading: The reading options of `label_file`, for the suite's file or else for the excluded files.
        progress: Called with the stage, the positions done, and their total. It may raise to cancel.
        **settings: As in `load_agent`.

    Raises:
        AgentError: If the agent cannot be loaded, fails, or gives an answer that cannot be read.
        InputError: For a bad suite or setting.
        GradeInterrupted: A KeyboardInterrupt, whose `result` is the Report on the positions answered so far.

    >>> def centre(boards):
    ...     return {"logits": [[0, 1, 2, 3, 2, 1, 0]] * len(boards)}
    >>> grade(centre, "quick")
    <Report of 'centre' on 'quick-v1': decisive_good_move_rate=0.498, score_regret=3.052>
    """
    if (agent is None) == (predictions is None):
        raise InputError("give an agent or a predictions file; for several, use compare")
    agents = [] if agent is None else [agent]
    if isinstance(agent, list | tuple) or len(expand_folders(agents)) > 1:
        raise InputError("grade takes one agent; for a list or a folder of them, use compare")
    try:
        comparison = compare(
            agents,
            suite,
            predictions=[] if predictions is None else [predictions],
            oracle=oracle,
            discount=discount,
            seed=seed,
            limit=limit,
            exclude=exclude,
            mirror_pass=mirror_pass,
            check_wiring=check_wiring,
            try_simulations=try_simulations,
            reading=reading,
            progress=progress,
            **settings,
        )
    except GradeInterrupted as interruption:
        assert isinstance(interruption.result, Comparison)
        raise GradeInterrupted(interruption.result.reports[0]) from None
    return comparison.reports[0]


@named_keywords
@seeding_agents
def compare(
    agents: Sequence[AgentLike] | PathLike,
    suite: SuiteLike = DEFAULT,
    *,
    predictions: Sequence[Predictions] = (),
    name_pattern: str | None = None,
    oracle: Truth | None = None,
    discount: float = 1.0,
    seed: int = 0,
    limit: int | None = None,
    exclude: SuiteLike | Sequence[SuiteLike] = (),
    mirror_pass: bool = True,
    check_wiring: bool = True,
    try_simulations: int = 0,
    reading: ReadingOptions | None = None,
    progress: Progress | None = None,
    **settings: Unpack[AgentSettings],
) -> Comparison:
    """Grade several agents on the same positions, and pair their results.

    Args:
        agents: A list of anything that `load_agent` takes. A folder stands for all its model files.
        suite: As in `grade`.
        predictions: A list of what `grade` takes as such, graded after the agents.
        name_pattern: What the numbers in the names are, such as `"run{seed}/model_{step}"`. See docs/grading.md.
        oracle: As in `grade`.
        discount: As in `grade`.
        seed: As in `grade`.
        limit: As in `grade`.
        exclude: As in `grade`.
        mirror_pass: As in `grade`.
        check_wiring: As in `grade`.
        try_simulations: As in `grade`.
        reading: As in `grade`.
        progress: As in `grade`.
        **settings: As in `load_agent`, for each agent that can take them.

    Raises:
        AgentError: If an agent cannot be loaded, fails, or gives an answer that cannot be read.
        InputError: For a bad suite or setting, no agent, or more than 1,000.
        GradeInterrupted: A KeyboardInterrupt, whose `result` is the Comparison of the agents graded so far.

    >>> comparison = compare(["random", "lookahead:2"], "tactics")
    >>> comparison.differences[0].metrics["score_regret"].high < 0
    True
    """
    discount = number("discount", discount, 1e-6, 1)
    try_simulations = read_simulations(try_simulations)
    given = expand_folders(agents if isinstance(agents, list | tuple) else [agents])
    if not isinstance(predictions, list | tuple):
        raise InputError("compare takes a list of predictions, with a file or a dict of arrays for each agent")
    count = len(given) + len(predictions)
    if not 1 <= count <= MAX_AGENTS:
        raise InputError(f"give 1 to {MAX_AGENTS:,} agents, not {count:,}")
    refuse_shared_name(settings, count)
    name = settings.get("name")
    known_as = [name or each for each in [*map(name_of, given), *map(predictions_name, predictions)]]
    pattern = fitting_pattern(name_pattern, known_as)
    if limit is not None:
        limit = whole_number("limit", limit, 1, _MAX_LIMIT)
    truth = truth_for(oracle, given, board=suite.games.board if isinstance(suite, Suite) else None)
    needs_no_reading = is_suite_name(suite) or isinstance(suite, Suite)
    reads_the_suite = bool(named_files([suite])) or not (needs_no_reading or named_files(exclude))
    reading = reading or {}
    excluded = excluded_states(exclude, truth, {} if reads_the_suite else reading)

    with Entrants(given, truth, settings, PREDICTIONS_SETTINGS if predictions else ()) as entrants:
        players = entrants.load_all() if isinstance(suite, str) and suite == "own" else []
        whole = load_suite(
            suite, truth, agents=players, seed=seed, progress=progress, **(reading if reads_the_suite else {})
        )
        rows, part = _graded_part(whole, excluded, limit, seed)
        wiring = Wiring.of(settings)
        predicted = [_reply_to_rows(read_predictions(path, whole, wiring), rows, len(whole)) for path in predictions]
        del whole, rows  # they may be far larger than the part
        grader = Grader(part, discount, seed, check_wiring, try_simulations, progress, mirror_pass, limit)

        graded: list[Graded] = []
        try:
            for index in range(len(given)):
                _add_grade(graded, grader, entrants, index)
                _make_room(graded, grader)
            for path, reply in zip(predictions, predicted, strict=True):
                graded.append(grader.grade_predictions(name or predictions_name(path), reply, wiring))
                _make_room(graded, grader)
        except KeyboardInterrupt:
            if not graded:
                raise
            raise GradeInterrupted(_as_partial(grader.comparison(graded, pattern), count)) from None
    return grader.comparison(graded, pattern)


def _graded_part(suite: Suite, excluded: States, limit: int | None, seed: int) -> tuple[Integers, Suite]:
    """The rows that are graded, and the suite of those."""
    rows = np.arange(len(suite))
    if len(excluded):
        rows = rows[~is_among(suite.games.canonical, excluded)]
        count = len(suite) - len(rows)
        if not len(rows):
            raise InputError(f"every position of the suite {suite.name} is among the excluded ones")
        if count:
            suite = replace(suite[rows], name=f"{suite.name}, less {count} excluded")
        suite = replace(suite, excluded=count)
    if limit is None or limit >= len(suite):
        return rows, suite
    chosen = balanced_rows(suite, limit, seed)
    return rows[chosen], replace(suite[chosen], name=f"{suite.name}, limited to {limit}")


def _reply_to_rows(reply: Reply, rows: Integers, row_count: int) -> Reply:
    if len(rows) == row_count:
        return reply
    if not is_large(rows):
        return reply[rows]
    return StoredReply.of((reply[rows[run]] for run in runs_of(len(rows))), Store())


def _make_room(graded: list[Graded], grader: Grader) -> None:
    if len(graded) * len(grader.suite) > _MOST_ANSWERS_HELD:
        graded[-1] = grader.put_away(graded[-1])


def _add_grade(graded: list[Graded], grader: Grader, entrants: "Entrants", index: int) -> None:
    """An interrupted grade is added only if it is the first, since the others are on other positions."""
    with entrants.turn_of(index) as agent:
        first_pass = grader.new_pass(agent)
        try:
            graded.append(grader.grade(agent, first_pass))
        except KeyboardInterrupt:
            so_far = None if graded else grader.grade_so_far(agent, first_pass)
            if so_far:
                graded.append(so_far)
            raise


def _as_partial(comparison: Comparison, count: int) -> Comparison:
    notice = f"PARTIAL: interrupted, so this has {len(comparison.reports):,} of the {count:,} agents."
    return msgspec.structs.replace(comparison, partial=True, findings=[notice, *comparison.findings])


# The agents of one comparison, with as few of them in memory as can be.


def _is_in_a_file(agent: AgentLike) -> bool:
    """Whether it is `FILE` or `FILE:NAME`, and that file is there."""
    if not isinstance(agent, str | os.PathLike):
        return False
    source, _ = split_settings(str(agent))
    paths = (source, source.rpartition(":")[0])
    return not is_built_in(source) and any(os.path.isfile(os.path.expanduser(path)) for path in paths)


class Entrants:
    """An agent in a file is loaded for its turn. The first and all others load at once, so that a slip shows at once.

    A setting that no agent takes is refused at the start too, unless it is `taken_elsewhere`.

    The end of its `with` block closes all that it loaded. An Agent that the caller made is the caller's to close.
    """

    def __init__(
        self,
        given: Sequence[AgentLike],
        truth: Truth,
        settings: AgentSettings,
        taken_elsewhere: Collection[str] = (),
    ) -> None:
        self._given = given
        self._loader = Loader(truth, settings)
        self._loader.unused -= set(taken_elsewhere)
        self._settings = settings
        self._loaded: dict[int, Agent] = {}
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(reusing_workers())
            stack.callback(self._free_all)
            self._check_all()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def _free_all(self) -> None:
        for index in list(self._loaded):
            self._free(index)

    def load_all(self) -> list[Agent]:
        return [self._load(index) for index in range(len(self._given))]

    @contextmanager
    def turn_of(self, index: int) -> Iterator[Agent]:
        """That agent, which is freed when the block ends."""
        try:
            yield self._load(index)
        finally:
            self._free(index)

    def _check_all(self) -> None:
        for index, agent in enumerate(self._given):
            if _is_in_a_file(agent):
                Wiring.of({**self._settings, **split_settings(str(agent))[1]})
            else:
                self._load(index)
        if self._given:
            self._load(0)
        for index in range(len(self._given)):
            if self._loader.unused and index not in self._loaded:
                self._load(index)
                self._free(index)
        self._loader.refuse_unused(list(map(name_of, self._given)) or ["a predictions file"])

    def _load(self, index: int) -> Agent:
        if index not in self._loaded:
            self._loaded[index] = self._loader.load(self._given[index])
        return self._loaded[index]

    def _free(self, index: int) -> None:
        agent = self._loaded.pop(index, None)
        if agent is not None and not isinstance(self._given[index], Agent):
            agent.close()
