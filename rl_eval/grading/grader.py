"""`grade` and `compare`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from c4oracle.db import Oracle
from c4oracle.rl_eval.agents.callables import CallableAgent, KaggleAgent
from c4oracle.rl_eval.agents.loading import AgentLike, board_of, expand, load_agent
from c4oracle.rl_eval.agents.wiring import Wiring
from c4oracle.rl_eval.core import intervals
from c4oracle.rl_eval.core.agent import Agent, Reply
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.grading import breakdowns
from c4oracle.rl_eval.grading.findings import findings, sight
from c4oracle.rl_eval.grading.metrics import HEADLINE, METRICS, Measures, measure
from c4oracle.rl_eval.grading.miswiring import value_warnings, wiring_warnings, with_losses
from c4oracle.rl_eval.grading.predictions import read_predictions
from c4oracle.rl_eval.grading.report import FORMAT, Comparison, Report
from c4oracle.rl_eval.suites.loading import DEFAULT, SuiteLike, load_suite
from c4oracle.rl_eval.suites.suite import Suite, packaged
from c4oracle.solver import InputError, Solver
from c4oracle.solver.board import STANDARD
from c4oracle.solver.common.checks import number
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.progress import Progress

MAX_AGENTS = 1000
_CHUNK, _WIRING_POSITIONS = 2048, 600


def grade(
    agent: AgentLike = None, suite: SuiteLike = DEFAULT, *, predictions: PathLike | None = None, **options: Any
) -> Report:
    """Grade one agent, or a file of `predictions`, on a suite. See docs/grading.md.

    `agent` is anything that `load_agent` takes, and the options include its settings, such as
    `encoding`. `suite` is a name, a file, or positions. The other options are those of `compare`.
    """
    if (agent is None) == (predictions is None):
        raise InputError("give an agent or a predictions file; for several, use compare")
    agents, files = [] if agent is None else [agent], [] if predictions is None else [predictions]
    if isinstance(agent, list | tuple) or len(expand(agents)) > 1:
        raise InputError("grade takes one agent; for a list or a folder of them, use compare")
    return compare(agents, suite, predictions=files, **options).reports[0]


def compare(
    agents: Sequence[AgentLike] | PathLike,
    suite: SuiteLike = DEFAULT,
    *,
    predictions: Sequence[PathLike] = (),
    oracle: Solver | None = None,
    discount: float = 1.0,
    seed: int = 0,
    check_wiring: bool = True,
    reading: dict[str, Any] | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Comparison:
    """Grade several agents, or a folder of checkpoints, on the same positions.

    `oracle` sets the board and labels a suite that needs it. `discount` shrinks value targets by
    the plies to the end. `reading` holds options for a suite file, as in `label_file`. The other
    keywords are agent settings, as in `load_agent`.
    """
    discount = number("discount", discount, 1e-6, 1)
    given = expand(list(agents) if isinstance(agents, list | tuple) else [agents])
    if not 1 <= len(given) + len(predictions) <= MAX_AGENTS:
        raise InputError(f"give 1 to {MAX_AGENTS:,} agents, not {len(given) + len(predictions):,}")
    oracle = oracle or Oracle(board=suite.games.board if isinstance(suite, Suite) else board_of(given))
    loaded = [load_agent(agent, oracle, **settings) for agent in given]
    labelled = load_suite(suite, oracle, agents=loaded, seed=seed, progress=progress, **(reading or {}))
    grader = Grader(labelled, discount, seed, check_wiring, progress)
    graded = [grader.grade(agent) for agent in loaded]
    graded += [grader.grade_predictions(path, Wiring.of(settings)) for path in predictions]
    return grader.comparison(graded)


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
        self.suite, self.discount, self.seed = suite, discount, seed
        self.check_wiring, self.progress = check_wiring, progress
        baselines = breakdowns.baseline_measures(suite, discount)
        self.chance = baselines["random"]
        self.baselines = {name: measures.estimates() for name, measures in baselines.items()}

    @cached_property
    def _wiring_suite(self) -> Suite:
        if self.suite.games.board != STANDARD:
            return self.suite[np.random.default_rng(0).permutation(len(self.suite))[:_WIRING_POSITIONS]]
        return with_losses(packaged("tactics-v1")[:_WIRING_POSITIONS])

    def _ask(self, agent: Agent, games: Games, done: int) -> Reply:
        rng, replies = np.random.default_rng(self.seed), []
        for start in range(0, len(games), _CHUNK):
            replies.append(agent.reply(games[start : start + _CHUNK], rng))
            if self.progress:
                self.progress("grading", done + min(start + _CHUNK, len(games)), 2 * len(games))
        return Reply.join(replies)

    def grade(self, agent: Agent) -> tuple[Report, Measures]:
        games, notes, warnings = self.suite.games, [], []
        reply = self._ask(agent, games, 0)
        mirrored = self._ask(agent, games.mirror(), len(games))
        inner = agent.core
        if isinstance(inner, CallableAgent) and not isinstance(inner, KaggleAgent):
            if inner.reader.inferred:
                notes.append(f"Its outputs were read as {', '.join(inner.reader.names or ())}; --output names them.")
            if inner.encoding.needs_history and not games.has_history:
                notes.append("The suite has no move histories, so each position was given a possible one.")
            if reply.ranking is not None:
                notes.append("It gives only values, so its moves come from one ply of lookahead.")
            if self.check_wiring:
                small = self._wiring_suite
                chance = breakdowns.baseline_measures(small, 1.0)["random"].cases[HEADLINE]
                warnings = wiring_warnings(inner, small, chance[~np.isnan(chance)])
        report, measures = self._report(agent.name, reply, mirrored, warnings, notes)
        if isinstance(inner, CallableAgent):
            report.data["settings"] |= _wiring_data(inner.wiring) | {"encoding": str(inner.encoding)}
        if agent.training:
            report.data["training"] = agent.training
        return report, measures

    def grade_predictions(self, path: PathLike, wiring: Wiring) -> tuple[Report, Measures]:
        reply = read_predictions(path, self.suite, wiring)
        warnings = value_warnings(self.suite, reply.value, wiring) if self.check_wiring else []
        report, measures = self._report(str(path), reply, None, warnings, [])
        report.data["settings"] |= _wiring_data(wiring)
        return report, measures

    def _suite_data(self) -> dict[str, Any]:
        suite = self.suite
        return {"name": suite.name, "board": str(suite.games.board), "positions": len(suite), "digest": suite.digest}

    def _report(
        self, name: str, reply: Reply, mirrored: Reply | None, warnings: list[dict[str, Any]], notes: list[str]
    ) -> tuple[Report, Measures]:
        suite, measures = self.suite, measure(self.suite, reply, self.discount, mirrored)
        if suite.rows is not None and (finished := len(suite.rows) - len(suite)):
            notes = [*notes, f"{finished:,} finished games in the suite have no move to grade, and were left out."]
        data = {
            "format": FORMAT,
            "kind": "grade",
            "agent": name,
            "suite": self._suite_data(),
            "settings": {"discount": self.discount, "seed": self.seed},
            "findings": [],
            "warnings": warnings,
            "notes": notes,
            "metrics": measures.estimates(),
            "sight": sight(suite, measures),
            "baselines": self.baselines,
            "by_ply": breakdowns.grouped(measures, self.chance, "ply", suite.games.plies),
            "by_distance": breakdowns.grouped(measures, self.chance, "distance", breakdowns.distances(suite), skip=0),
            "by_kind": [] if suite.kinds is None else breakdowns.grouped(measures, self.chance, "kind", suite.kinds),
            **breakdowns.prediction_tables(suite, reply, self.discount),
            "worst": breakdowns.worst_positions(suite, reply, measures),
        }
        data["findings"] = findings(data | {"deterministic": reply.preference is not None and reply.action is None})
        return Report(data), measures

    def comparison(self, graded: list[tuple[Report, Measures]]) -> Comparison:
        """Each agent is paired with the first, and with the one before it."""
        reports, measures = [report.data for report, _ in graded], [measures for _, measures in graded]
        pairs = sorted({(a, b) for a in range(1, len(graded)) for b in (0, a - 1)})
        data = {
            "format": FORMAT,
            "kind": "comparison",
            "suite": self._suite_data(),
            "findings": _comparison_findings(reports, measures),
            "agents": reports,
            "differences": [{"a": a, "b": b, "metrics": differences(measures[a], measures[b])} for a, b in pairs],
        }
        return Comparison(data)


def _wiring_data(wiring: Wiring) -> dict[str, Any]:
    settings = {name: getattr(wiring, name) for name in ("value_side", "temperature", "simulations")}
    return {"value_range": list(wiring.value_range), **settings}


def differences(a: Measures, b: Measures) -> dict[str, dict[str, Any]]:
    """A's metrics minus B's, position by position, which gives far narrower intervals than two grades do."""
    found = {}
    for name in (name for name in METRICS if name in a.cases and name in b.cases):
        gaps, span = a.cases[name] - b.cases[name], METRICS[name].most - METRICS[name].least
        if estimate := intervals.mean(gaps[~np.isnan(gaps)], -span, span):
            found[name] = estimate.to_dict()
    return found


def _comparison_findings(reports: list[dict[str, Any]], measures: list[Measures]) -> list[str]:
    texts = []
    for name, what in ((HEADLINE, "moves"), ("value_mse", "values")):
        having = [index for index, report in enumerate(reports) if name in report["metrics"]]
        having.sort(key=lambda index: -METRICS[name].better * reports[index]["metrics"][name]["estimate"])
        if len(having) > 1:
            best, second = (reports[index]["agent"] for index in having[:2])
            gap = differences(measures[having[0]], measures[having[1]])[name]
            lead = "clearly ahead of" if gap["low"] > 0 or gap["high"] < 0 else "but within chance of"
            texts.append(f"{best} has the best {what}, {lead} {second}.")
    return texts
