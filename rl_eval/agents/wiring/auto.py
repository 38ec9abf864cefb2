"""`--encoding auto`: an agent with the wiring that fits it best, and notes on how sure that is."""

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from c4oracle.rl_eval.agents.function import CallableAgent
from c4oracle.rl_eval.agents.importing import WorkerDiedError
from c4oracle.rl_eval.agents.settings import Wiring
from c4oracle.rl_eval.agents.wiring.candidates import MOST_PLANES, distinct_on, is_within, shaped_like
from c4oracle.rl_eval.agents.wiring.probes import Probes, probes_for
from c4oracle.rl_eval.agents.wiring.search import CLEAR_LEAD, Search, fits, fitting_shapes
from c4oracle.rl_eval.agents.wiring.trials import Trial
from c4oracle.rl_eval.core.agent import Agent, AgentError, Reply
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Truth
from c4oracle.solver.common.text import printable

# A wiring as the options that would pin it, and what a search found in words.


def options_of(wiring: Wiring, unlike: Wiring) -> str:
    """The command-line options for what differs.

    >>> options_of(Wiring.of({"encoding": "planes", "value_range": "0,1"}), unlike=Wiring())
    '--encoding planes --value-range 0,1'
    """
    spellings = {
        "encoding": f"--encoding {wiring.encoding}",
        "single": "--single",
        "mask": f"--mask {wiring.mask}",
        "output": f"--output {','.join(wiring.output or ())}",
        "value_range": "--value-range {:g},{:g}".format(*wiring.value_range),
        "value_side": f"--value-side {wiring.value_side}",
        "clip": "--clip",
    }
    return " ".join(text for name, text in spellings.items() if getattr(wiring, name) != getattr(unlike, name))


def figures_of(trial: Trial) -> str:
    figures = []
    if trial.good_move_rate is not None:
        figures.append(f"{trial.good_move_rate:.0%} good moves")
    if trial.correlation is not None:
        figures.append(f"a value correlation of {trial.correlation:z.2f}")
    return " and ".join(figures)


# The search, and its verdict.

_log = logging.getLogger("c4oracle")
_DEAD_HEAT = 0.5  # standard errors
_SAME_ANSWER = 1e-4
_FEWEST_PROBES = 100


class Found(NamedTuple):
    wiring: Wiring
    has_skill: bool
    notes: list[str]


def with_found_wiring(agent: Agent, truth: Truth) -> Agent:
    """A network or function with `auto` gets its wiring at once. One with no encoding gets it if the default fails."""
    if type(agent) is not CallableAgent or (agent.wiring.encoding and not agent.wiring.auto):
        return agent
    rewirable = _Rewirable(agent, truth)
    if agent.wiring.auto or not is_within(agent.traits.input_bounds, agent.encoding):
        probes = probes_for(truth)
        if len(probes) < _FEWEST_PROBES:
            raise AgentError(
                f"the wiring of {agent.name} cannot be found on {truth.board}: only {len(probes)} test positions were"
                f" proved, and it takes {_FEWEST_PROBES}. Give its --encoding"
            )
        found = find_wiring(agent, probes)
        if found is None:
            raise _nothing_fits(agent, truth)
        rewirable.rewire(found)
    return rewirable


def _nothing_fits(agent: CallableAgent, truth: Truth) -> AgentError:
    message = f"{agent.name} works with no usual input of up to {MOST_PLANES} planes on {truth.board}"
    try:
        agent.outputs(Games.start(truth.game, 1))
    except AgentError as error:
        return AgentError(f"{message}. Is it for another board or game? With the default input: {error}")
    return AgentError(f"{message}; give its --encoding")


class _Rewirable(CallableAgent):
    """It waits for its first batch to fail, so that an agent which the default fits is never asked anything more."""

    def __init__(self, agent: CallableAgent, truth: Truth) -> None:
        super().__init__(agent.function, agent.name, agent.board, agent.wiring)
        self.notes = agent.notes
        self._truth: Truth | None = truth
        """Kept only while the wiring may still change."""

    def outputs(self, games: Games) -> Reply:
        truth = self._truth
        self._truth = None
        try:
            return super().outputs(games)
        except AgentError as error:
            found = None if truth is None else self._cure_for(error, truth)
            if found is None:
                raise
        self.rewire(found)
        return super().outputs(games)

    def _cure_for(self, error: AgentError, truth: Truth) -> Found | None:
        """None unless the default input is to blame. For unreadable outputs, another must show skill to prove it."""
        if isinstance(error.__cause__, WorkerDiedError):
            return None
        probes = probes_for(truth)
        if len(probes) < _FEWEST_PROBES or fits(self, replace(self.wiring, encoding=self.encoding), probes):
            return None
        found = find_wiring(self, probes)
        refused_the_input = error.__cause__ is not None
        return found if found and (refused_the_input or found.has_skill) else None

    def rewire(self, found: Found) -> None:
        notes = self.notes + found.notes
        super().__init__(self.function, self.name, self.board, replace(found.wiring, auto=False))
        self.notes = notes
        self._truth = None
        for note in found.notes:
            _log.warning("%s", printable(f"{self.name}: {note}"))


def find_wiring(agent: CallableAgent, probes: Probes) -> Found | None:
    """Search its input, its outputs' meaning, and its value's side and range together. None if no input fits."""
    shapes = fitting_shapes(agent, probes)
    if not shapes:
        return None
    _log.info("%s", printable(f"{agent.name}: looking for its wiring, which takes some thousands of positions."))
    encodings = [shape.encoding for shape in shapes if shape.encoding]
    search = Search(agent, shapes[0], probes)
    best = search.best_shaped_like(encodings)
    if best is None:
        return None
    if not best.has_skill:
        plainest = next(iter(search.candidate(encodings[0]).trials(len(best.probes))), best)
        wiring = _with_value_as_given(plainest.wiring, agent.wiring)
        unknown = (
            f"No wiring shows skill on {len(best.probes):,} test positions, so its wiring is unknown. It was given the"
            f" most usual one that fits: {options_of(wiring, Wiring())}."
        )
        return Found(replace(wiring, doubt=unknown), has_skill=False, notes=[unknown])

    contenders = search.close_to(best)
    usual = distinct_on(agent.board, (other for encoding in encodings for other in shaped_like(encoding)))
    best = _winner(contenders, usual)
    wiring = best.wiring if best.value_has_skill else _with_value_as_given(best.wiring, agent.wiring)
    assert wiring.encoding is not None
    rival = _too_close(best, contenders + search.candidate(wiring.encoding).trials(len(best.probes)))
    figures = f"on {len(best.probes):,} tactical test positions, where it has {figures_of(best)}"
    options = options_of(wiring, Wiring())
    doubt = None
    if rival:
        doubt = (
            f"Two wirings are too close to tell. It was given {options}, {figures}. The other has"
            f" {figures_of(rival)}: {options_of(rival.wiring, Wiring())}."
        )
    elif min(best.skill_in_seat(0), best.skill_in_seat(1)) < CLEAR_LEAD:
        doubt = f"No wiring shows skill for both players. It was given the best, {options}, {figures}."
    notes = [doubt or f"Its wiring was found {figures}. To pin it: {options}."]
    if not agent.board.gravity:
        notes.append("Play cannot show whether it flips the board and its actions together; it is taken not to.")
    return Found(replace(wiring, doubt=doubt), has_skill=True, notes=notes)


def _with_value_as_given(wiring: Wiring, given: Wiring) -> Wiring:
    """A value that does not follow the truth shows nothing of its range or side."""
    return replace(wiring, value_range=given.value_range, value_side=given.value_side, clip=given.clip)


def _winner(contenders: list[Trial], usual: list[Encoding]) -> Trial:
    """The first keeps its place, unless a usual encoding does better or an unusual one clearly so.

    In a dead heat, the most usual wins.
    """
    first = contenders[0]
    eligible = [each for each in contenders if each.wiring.encoding in usual or each.lead_over(first) >= CLEAR_LEAD]
    leader = max([first, *eligible], key=lambda trial: round(trial.merit, 6))
    level = [each for each in eligible if each.wiring.encoding in usual and leader.lead_over(each) < _DEAD_HEAT]
    places = {encoding: place for place, encoding in enumerate(usual)}
    return min(level, key=lambda trial: places[trial.wiring.encoding or usual[0]], default=leader)


def _too_close(best: Trial, others: list[Trial]) -> Trial | None:
    """The best of the other readings that give other answers, if it is within chance."""
    rivals = [other for other in others if not _answer_alike(best, other) and best.lead_over(other) < CLEAR_LEAD]
    return max(rivals, key=lambda rival: rival.merit, default=None)


def _answer_alike(one: Trial, other: Trial) -> bool:
    values = [(one.reply.value, other.reply.value)] if one.value_has_skill else []
    for ours, theirs in [(one.played, other.played), *values]:
        if ours is not None and theirs is not None and np.abs(ours - theirs).max() > _SAME_ANSWER:
            return False
    return True
