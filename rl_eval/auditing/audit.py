"""`audit`, and its result."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any, ClassVar, Unpack

import msgspec
import numpy as np

from c4oracle.rl_eval.agents.importing import resolve
from c4oracle.rl_eval.agents.load import Loader, truth_for
from c4oracle.rl_eval.agents.names import AgentLike
from c4oracle.rl_eval.agents.settings import Wiring
from c4oracle.rl_eval.auditing import policies, values
from c4oracle.rl_eval.auditing.buffer import Buffer, Verdict
from c4oracle.rl_eval.auditing.quality import Quality, quality_findings, quality_of
from c4oracle.rl_eval.auditing.reading import file_records, memory_records, read_buffer
from c4oracle.rl_eval.auditing.rules import CODE as RULES
from c4oracle.rl_eval.auditing.rules import rule_verdicts
from c4oracle.rl_eval.auditing.win_check import win_check_verdicts
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.results import IllustratedDocument, Part
from c4oracle.rl_eval.core.seeding import seeding_agents
from c4oracle.rl_eval.grading.metrics import Metrics
from c4oracle.rl_eval.grading.report import Diagnosis
from c4oracle.rl_eval.grading.runs.curves import Curves, Point
from c4oracle.rl_eval.grading.runs.grouping import Place, find_runs
from c4oracle.rl_eval.readers.options import Reading, ReadingOptions
from c4oracle.solver import InputError, Truth
from c4oracle.solver.common.arrays import Floats
from c4oracle.solver.common.checks import named_keywords
from c4oracle.solver.common.progress import Progress, Stage
from c4oracle.solver.common.text import counted, joined

MAX_FILES = 1000
MAX_ROWS_IN_ALL = 10_000_000


class Iteration(Part, frozen=True):
    """How good the targets of one file are."""

    name: str
    step: int
    """As its name says; or else its place among the files, from 1."""
    rows: int
    sampled: int
    """The rows that the metrics are of."""
    metrics: Metrics
    network: Metrics
    """The same for the agent, on the same rows."""
    gains: Metrics
    """`metrics` minus `network`, paired by row."""


class Audit(IllustratedDocument, kw_only=True):
    """The result of `audit`. docs/auditing.md describes each field."""

    KIND: ClassVar[str] = "audit"

    board: str
    name: str
    rows: int = 0
    diagnoses: list[Diagnosis]
    """The cause first."""
    unchecked: list[str] = msgspec.field(default_factory=list)
    """What the rows were too few to judge."""
    findings: list[str] = msgspec.field(default_factory=list)
    metrics: Metrics = msgspec.field(default_factory=dict)
    """Those of the last iteration."""
    iterations: list[Iteration] = msgspec.field(default_factory=list)
    notes: list[str]

    def __repr__(self) -> str:
        return f"<Audit of {self.name!r}: {', '.join(each.code for each in self.diagnoses) or 'no fault found'}>"

    def curves(self) -> Curves:
        """The metrics by iteration, for a tidy table or a figure."""
        places = [Place("targets", "targets", step=each.step, unit="iteration") for each in self.iterations]
        return Curves(
            [Point(each.name, place, each.metrics) for each, place in zip(self.iterations, places, strict=True)], {}, []
        )


@named_keywords
@seeding_agents
def audit(
    observations: Any = None,
    *,
    policy: Any = None,
    value: Any = None,
    action: Any = None,
    game: Any = None,
    value_range: str | tuple[float, float] | None = None,
    agent: AgentLike = None,
    rules: Callable[[Any], Any] | str | None = None,
    oracle: Truth | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    **reading: Unpack[ReadingOptions],
) -> Audit:
    """Say whether the rules, the search or the targets of some training are at fault. See docs/auditing.md.

    Args:
        observations: A replay buffer's boards or move strings; or a file of those or of games; or a list of files.
        policy: The visit counts or probabilities for each row. With files, this and the next three name a column.
        value: The value targets, which are to be for the mover.
        action: The 0-based move that was played in each row.
        game: An id for each row's game. Without it, games are told by the order of the rows.
        value_range: What a loss and a win are worth. By default the targets tell.
        agent: The network that made the targets, as `load_agent` takes it. It gets any `encoding` too.
        rules: In place of observations, a win check to test: a function from one board to its winner, or its
            `FILE.py:NAME`.
        oracle: Sets the board, and labels a sample of the rows. The default is an `Oracle` on 7x6.
        seed: Seeds that sample, and the agent.
        progress: Called with the stage, the files done, and their total. It may raise to cancel.
        **reading: How to read the boards, such as their `encoding`, as in `label_file`.

    Raises:
        InputError: If the rows cannot be read. An illegal row is no error.

    >>> audit(["121212", "12121", "1212"] * 30, value=[-1, 1, -1] * 30, game=sorted(list(range(30)) * 3))
    <Audit of 'the buffer': value_side>
    """
    truth = truth_for(oracle, [] if agent is None else [agent])
    given = Reading.of(truth.game, reading)
    targets = {"policy": policy, "value": value, "action": action, "game": game}
    targets = {kind: array for kind, array in targets.items() if array is not None}
    if (observations is None) == (rules is None):
        raise InputError("give a buffer or files to audit, or a win check as --rules; not both")
    if rules is not None:
        if targets or value_range or agent is not None:
            raise InputError("a win check is tested alone, with no targets and no agent")
        return _of_win_check(rules, given)

    names, buffers, notes = _read(observations, given, targets)
    whole = Buffer.join(buffers)
    span = Wiring.of({"value_range": value_range}).value_range if value_range else None
    if whole.value is not None:
        span = span or values.range_of(whole.value)
        if span != (-1, 1):
            notes.append(
                "A loss was taken to be worth {:g}, and a win {:g}; --value-range says otherwise.".format(*span)
            )
    verdicts = list(_verdicts(whole, _results(whole, span)))
    diagnoses = [Diagnosis(verdict.code, verdict.text) for verdict in verdicts if verdict.code and verdict.text]
    codes = {diagnosis.code for diagnosis in diagnoses}

    qualities = []
    stage = Stage(progress, "auditing", len(buffers))
    with ExitStack() as stack:
        network = None if agent is None else Loader(truth, {"encoding": reading.get("encoding")}).load(agent)
        if network and not isinstance(agent, Agent):
            stack.callback(network.close)
        for buffer in buffers:
            results = None if "value_side" in codes else _results(buffer, span)
            weights = None if policies.CODE in codes else policies.weights_of(buffer)
            with stage.batch(1):
                qualities.append(quality_of(buffer, results, weights, network, truth, seed))

    iterations = sorted(map(_iteration, names, _steps(names), buffers, qualities), key=lambda each: each.step)
    last = names.index(iterations[-1].name)
    return Audit(
        board=str(truth.board),
        name=names[0] if len(names) == 1 else counted(len(names), "file"),
        rows=len(whole),
        diagnoses=diagnoses,
        unchecked=[verdict.text for verdict in verdicts if verdict.text and not verdict.code],
        findings=list(quality_findings(qualities[last], whole)),
        metrics=iterations[-1].metrics,
        iterations=iterations,
        notes=[*notes, _sample_note(buffers[last], iterations[-1])],
    )


def _of_win_check(check: Callable[[Any], Any] | str, given: Reading) -> Audit:
    function = resolve(check) if isinstance(check, str) else check
    verdicts, tried = win_check_verdicts(function, given.game, given.encoding)
    diagnoses = [Diagnosis(RULES, str(verdict.text)) for verdict in verdicts]
    name = check if isinstance(check, str) else getattr(check, "__name__", "the win check")
    return Audit(board=str(given.board), name=name, diagnoses=diagnoses, notes=[tried])


def _read(observations: Any, given: Reading, targets: dict[str, Any]) -> tuple[list[str], list[Buffer], list[str]]:
    """The name and the rows of each part, and notes on how they were read."""
    is_list = isinstance(observations, list | tuple) and bool(observations)
    listed = observations if is_list else [observations]
    are_files = _is_a_path(listed[0]) or isinstance(observations, str)
    if are_files and len(listed) > MAX_FILES:
        raise InputError(f"an audit takes up to {MAX_FILES:,} files")
    parts = (
        (file_records(path, given, targets) for path in listed)
        if are_files
        else [memory_records(observations, given, targets)]
    )
    names = []
    buffers = []
    notes: dict[str, None] = {}
    for records, columns in parts:
        buffer, reading = read_buffer(records, columns, given)
        names.append(records.source_name)
        buffers.append(buffer)
        if sum(map(len, buffers)) > MAX_ROWS_IN_ALL:
            raise InputError(f"the files have more than the limit of {MAX_ROWS_IN_ALL:,} rows in all")
        read_as = [str(reading), *(f"--{kind} {name}" for kind, name in columns.items() if are_files)]
        notes[f"Read as {' '.join(filter(None, read_as))}. Rows count from {int(are_files)}."] = None
    return names, buffers, list(notes)


def _is_a_path(item: Any) -> bool:
    """As against a move string or an observation, in a list."""
    if isinstance(item, str):
        return bool(item) and (not item.isalnum() or os.path.exists(item))
    return isinstance(item, os.PathLike)


def _results(buffer: Buffer, span: tuple[float, float] | None) -> Floats | None:
    """Its value targets, from -1 to 1."""
    if buffer.value is None or span is None:
        return None
    low, high = span
    return np.asarray((2 * buffer.value - low - high) / (high - low))


def _verdicts(buffer: Buffer, results: Floats | None) -> Iterator[Verdict]:
    """The cause first. A check that an earlier fault would trip is left out."""
    of_rules = list(rule_verdicts(buffer, results))
    yield from of_rules
    keeps_the_rules = not any(verdict.code for verdict in of_rules)
    if buffer.ends is not None:
        if keeps_the_rules and (played := policies.weights_of(buffer)) is not None:
            yield policies.search_verdict(buffer, played)
        return
    weights = policies.weights_of(buffer)
    missing = [name for name, array in (("value targets", results), ("visit counts", weights)) if array is None]
    if missing:
        yield Verdict(text=f"{joined(missing)}, of which none were given")
    if weights is not None:
        yield (
            alignment := policies.alignment_verdict(buffer, weights, "action" if buffer.policy is None else "policy")
        )
        weights = None if alignment.code else weights
    if weights is not None and buffer.policy is not None and buffer.action is not None:
        played = policies.as_weights(buffer, buffer.action)
        if (alignment := policies.alignment_verdict(buffer, played, "action")).code:
            yield alignment
    if results is not None:
        yield values.side_verdict(buffer, results, weights)
    if keeps_the_rules and weights is not None:
        yield policies.search_verdict(buffer, weights)
    if keeps_the_rules and results is not None:
        yield values.draw_verdict(buffer, results)


def _steps(names: Sequence[str]) -> list[int]:
    steps = [place.step for place in find_runs(names, [None] * len(names)).places]
    known = [step for step in steps if step is not None]
    return known if len(set(known)) == len(names) else list(range(1, len(names) + 1))


def _iteration(name: str, step: int, buffer: Buffer, quality: Quality) -> Iteration:
    return Iteration(name, step, len(buffer), quality.rows, quality.metrics, quality.network, quality.gains)


def _sample_note(buffer: Buffer, last: Iteration) -> str:
    unit = (
        "the game as their unit"
        if buffer.game_numbers is not None
        else "rows as independent, as no game ids tell otherwise"
    )
    rows = "all" if last.sampled == last.rows else f"a random {last.sampled:,} of the"
    return (
        f"Faults are sought in every row. The figures are from {rows} {last.rows:,} rows of {last.name}, and their 95%"
        f" intervals take {unit}."
    )
