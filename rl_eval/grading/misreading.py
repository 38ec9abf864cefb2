"""Would another reading of the moves that an agent gave fit the truth far better? It needs no further replies."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from c4oracle.rl_eval.core.agent import Reply
from c4oracle.rl_eval.core.influence import Statistic
from c4oracle.rl_eval.grading.evidence import Evidence
from c4oracle.rl_eval.grading.luck import moves_are_beyond_luck
from c4oracle.rl_eval.grading.metrics import HEADLINE, cases_of
from c4oracle.rl_eval.grading.report import WiringWarning
from c4oracle.rl_eval.grading.wording import share

LEAST_GAIN = 0.05
_HINTS = {"diagonal flip": ", with rows and columns swapped (add :transposed:fixed-actions to its encoding)"}


def move_warnings(evidence: Evidence) -> list[WiringWarning]:
    """The other reading must also beat `centre` and random play, or mere luck in its habits could pass."""
    if evidence.played is None or evidence.reply.ranking is not None:
        return []
    given = evidence.measures.cases[HEADLINE]
    warnings = {}
    for fault, reply in _other_readings(evidence):
        other = cases_of(HEADLINE, evidence.suite, reply)
        has_skill = evidence.surely_beats("centre", other) and evidence.surely_beats("random", other)
        has_skill = has_skill and moves_are_beyond_luck(evidence.suite, float(np.nanmean(other)))
        if has_skill and evidence.is_surely_above(Statistic.mean(other - given), LEAST_GAIN):
            rate = float(np.nanmean(other))
            effect = f"read that way, its good-move rate rises from {share(float(np.nanmean(given)))} to {share(rate)}"
            warnings[rate] = WiringWarning("", f"{fault}: {effect}.")
    return [warnings[max(warnings)]] if warnings else []


def _other_readings(evidence: Evidence) -> Iterator[tuple[str, Reply]]:
    reply = replace(evidence.reply, mixed_strategy=None)
    for symmetry in evidence.suite.games.game.symmetries:
        hint = _HINTS.get(symmetry.name, "")
        yield f"Its moves may be those of the {symmetry.name} image{hint}", reply.seen_through(symmetry)
    for shift in (1, -1):
        neighbours = replace(evidence.neighbours_reply(shift), mixed_strategy=None)
        yield "Its answers may be those for the neighbouring position in the batch", neighbours
        if reply.preference is not None:
            yield "Its preferences may be shifted by one move", Reply(logits=np.roll(reply.preference, shift, axis=1))
    if reply.action is not None:
        yield "Its actions may be numbered from 1, where they must be from 0", Reply(action=reply.action - 1)
    elif reply.preference is not None:
        reversed_order = np.where(np.isfinite(reply.preference), -reply.preference, -np.inf)
        yield "Its preferences may have the wrong sign, with the lowest best", Reply(logits=reversed_order)
