"""The search for a wiring: a race between the usual encodings, and then a climb by single changes."""

from collections.abc import Iterable
from dataclasses import replace

from c4oracle.rl_eval.agents.function import CallableAgent
from c4oracle.rl_eval.agents.settings import MASK_TYPES, Wiring
from c4oracle.rl_eval.agents.wiring.candidates import (
    distinct_on,
    is_within,
    neighbours,
    shaped_like,
    shapes,
    shows_the_turn,
    upright,
)
from c4oracle.rl_eval.agents.wiring.probes import POSITIONS, Probes
from c4oracle.rl_eval.agents.wiring.trials import Candidate, Trial
from c4oracle.rl_eval.core.encodings import Encoding

CLEAR_LEAD = 2.0
"""In standard errors."""
_BEHIND = 1.0
_ROUNDS = (60, 180)
"""The positions of each heat, before the final."""
_SHARE_KEPT = 4
_FEWEST_KEPT = 4
_POSITIONS_FOR_A_FIT = 11  # unlike any side of a board, or any usual number of planes
_MOST_PLANE_COUNTS = 3
_MOST_STEPS = 4
_MOST_NEAR_TIES = 12


def fits(agent: CallableAgent, wiring: Wiring, probes: Probes) -> bool:
    """Whether the agent takes such inputs, and gives outputs that can be read."""
    return bool(Candidate(agent, wiring, probes).trials(_POSITIONS_FOR_A_FIT))


def fitting_shapes(agent: CallableAgent, probes: Probes) -> list[Wiring]:
    """A wiring for each shape that it takes, in the first way of calling it that works at all."""
    wiring = agent.wiring
    masks = [wiring.mask] if "mask" in wiring.given else [None, *MASK_TYPES]
    for mask in masks:
        for single in [True] if wiring.single else [False, True]:
            found = _shapes_taken(agent, replace(wiring, mask=mask, single=single), probes)
            if found:
                return found
    return []


def _shapes_taken(agent: CallableAgent, wiring: Wiring, probes: Probes) -> list[Wiring]:
    """A function may ignore the planes that it does not need, or flatten what it gets. So not every fit is kept."""
    found = []
    plane_counts: set[int] = set()
    for shape in shapes():
        count = len(shape.planes)
        if count not in plane_counts and len(plane_counts) == _MOST_PLANE_COUNTS:
            break
        if plane_counts and count > max(plane_counts) + 2:  # one that ignores some planes would have taken two more
            continue
        encoding = _usual_within(agent.traits.input_bounds, shape)
        if encoding is None:
            continue
        is_a_last_resort = "flat" in encoding.layout or encoding.dtype != "float32"
        is_needless = is_a_last_resort and count in plane_counts
        if not is_needless and fits(agent, replace(wiring, encoding=encoding), probes):
            found.append(replace(wiring, encoding=encoding))
            plane_counts.add(count)
    return found


def _usual_within(bounds: tuple[float, float] | None, shape: Encoding) -> Encoding | None:
    """The most usual encoding of this shape that a model with these bounds takes."""
    if is_within(bounds, shape):
        return shape
    return next((other for other in shaped_like(shape) if is_within(bounds, other)), None)


def _may_beat(trial: Trial, rival: Trial) -> bool:
    """A heat is too short to show a small lead. An encoding that changes nothing cannot have one."""
    is_final = len(trial.probes) > max(_ROUNDS)
    lead = trial.lead_over(rival)
    if is_final or lead == 0:
        return trial.merit > rival.merit
    return lead > -_BEHIND


class Search:
    """Tries encodings of one agent, in one way of calling it. None is asked about a position twice."""

    def __init__(self, agent: CallableAgent, wiring: Wiring, probes: Probes) -> None:
        self._agent = agent
        self._wiring = wiring
        self._probes = probes
        self._candidates: dict[Encoding, Candidate] = {}
        self._finalists: dict[Encoding, Trial] = {}
        """The best reading of each encoding that reached a final."""

    def candidate(self, encoding: Encoding) -> Candidate:
        if encoding not in self._candidates:
            wiring = replace(self._wiring, encoding=encoding.on(self._agent.board))
            self._candidates[encoding] = Candidate(self._agent, wiring, self._probes)
        return self._candidates[encoding]

    def best_shaped_like(self, encodings: Iterable[Encoding], to_beat: Encoding | None = None) -> Trial | None:
        """The best wiring with any of these shapes. With `to_beat`, only one that keeps up with it in every heat."""

        def allowed(others: list[Encoding]) -> list[Encoding]:
            """Hiding the turn helps an agent that is weak in one seat, and is no proof of a slip."""
            must_show_the_turn = to_beat is not None and shows_the_turn(to_beat)
            board = self._agent.board
            others = distinct_on(board, others)
            if to_beat is None:
                others = [other for other in others if is_within(self._agent.traits.input_bounds, other)]
            if to_beat is not None:  # an image of it is no other wiring
                others = [to_beat if other == upright(board, to_beat) else other for other in others]
            return [other for other in others if shows_the_turn(other) or not must_show_the_turn]

        usual = [other for encoding in encodings for other in shaped_like(encoding)]
        if to_beat is not None:
            usual += neighbours(to_beat)
        best = self._race(allowed(usual), to_beat)
        for _ in range(_MOST_STEPS):
            if best is None or not best.has_skill:
                break
            assert best.wiring.encoding is not None
            better = self._race(allowed(neighbours(best.wiring.encoding)))
            # A change from the usual must earn its place, since one of many will lead by luck.
            if better is None or better.lead_over(best) < CLEAR_LEAD:
                break
            best = better
        return best

    def close_to(self, best: Trial) -> list[Trial]:
        """It and the finalists that are within chance of it, each in its best reading on all the positions."""
        close = [trial for trial in self._finalists.values() if best.lead_over(trial) < CLEAR_LEAD]
        close = [trial for trial in close if trial.wiring.encoding != best.wiring.encoding]
        if not close:
            return [best]
        close.sort(key=lambda trial: -trial.merit)
        encodings = [trial.wiring.encoding for trial in [best, *close[:_MOST_NEAR_TIES]] if trial.wiring.encoding]
        trials = [self.candidate(encoding).best(len(self._probes)) for encoding in encodings]
        return [trial for trial in trials if trial] or [best]

    def _race(self, encodings: list[Encoding], to_beat: Encoding | None = None) -> Trial | None:
        """Each heat keeps the best quarter. Of equals, the first wins."""
        for positions in (*_ROUNDS, POSITIONS):
            trials = {encoding: self.candidate(encoding).best(positions) for encoding in encodings}
            ranked = {encoding: trial for encoding, trial in trials.items() if trial}
            rival = None if to_beat is None else self.candidate(to_beat).best(positions)
            if rival:
                ranked = {encoding: trial for encoding, trial in ranked.items() if _may_beat(trial, rival)}
            kept = max(len(ranked) // _SHARE_KEPT, _FEWEST_KEPT)
            encodings = sorted(ranked, key=lambda encoding: -round(ranked[encoding].merit, 6))[:kept]
        self._finalists |= ranked
        return ranked[encodings[0]] if encodings else None
