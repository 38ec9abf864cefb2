"""Is each policy for its own board, and does the search that made it want to win?"""

from collections.abc import Iterator

import numpy as np

from c4oracle.rl_eval.auditing.buffer import SOUND, Buffer, Verdict
from c4oracle.rl_eval.core.probabilities import best_legal, normalised
from c4oracle.rl_eval.grading.evidence import FEWEST_CASES
from c4oracle.rl_eval.grading.wording import share
from c4oracle.solver.common.arrays import Floats, Integers, Mask

CODE = "policy_misaligned"
_NOTABLE_WEIGHT = 0.02
_FEWEST_ROWS = 3
_NEARLY_NONE = 0.1
_LEAST_GAIN = 0.15
"""In the weight on a win in one."""
_MOST_OF_HABIT = 0.75
"""A search avoids wins if it favours them less than this share as often as it does the same moves elsewhere."""


def weights_of(buffer: Buffer) -> Floats | None:
    """Its policy; or else its actions, as one."""
    if buffer.policy is not None or buffer.action is None:
        return buffer.policy
    return as_weights(buffer, buffer.action)


def as_weights(buffer: Buffer, actions: Integers) -> Floats:
    return np.asarray(np.arange(buffer.games.game.num_actions) == actions[:, None], np.float64)


def _other_readings(buffer: Buffer, weights: Floats) -> Iterator[tuple[str, str, Floats]]:
    """What may have become of the weights, where to look, and the weights with that undone."""
    for symmetry in buffer.games.game.symmetries:
        yield f"for the board's {symmetry.name} image", "the augmentation", weights[:, symmetry.actions]
    for step, side in ((1, "left"), (-1, "right")):
        yield f"shifted one move to the {side}", "how moves are numbered", np.roll(weights, step, axis=1)
    for step, row in ((1, "next"), (-1, "previous")):
        yield f"for the {row} row", "whether a board is stored before its move or after", np.roll(weights, step, axis=0)


def alignment_verdict(buffer: Buffer, weights: Floats, noun: str) -> Verdict:
    legal = buffer.games.legal
    can_win = buffer.can_win

    def on_illegal(rows: Floats) -> Mask:
        return np.asarray(buffer.is_open & ((rows * ~legal).sum(axis=1) > _NOTABLE_WEIGHT))

    def on_wins(rows: Floats) -> Floats:
        return np.asarray((rows * buffer.wins).sum(axis=1))

    bad = on_illegal(weights)
    readings = sorted(_other_readings(buffer, weights), key=lambda other: -float(on_wins(other[2]).sum()))
    if bad.sum() >= _FEWEST_ROWS:
        seen = f"weight on a move with no room in {bad.sum():,} of {len(buffer):,} rows, such as {buffer.examples(bad)}"
        for what, where, other in readings:
            still_bad = on_illegal(other)
            cures_some = still_bad[bad].mean() <= _NEARLY_NONE and where == "the augmentation"
            if still_bad.sum() <= _NEARLY_NONE * bad.sum() or cures_some:
                return Verdict(
                    CODE, f"The {noun} is {what}: it has {seen}, and read that way it fits. Look at {where}."
                )
        if noun == "policy":  # an agent may well try an illegal action, and be punished
            return Verdict(CODE, f"The policy has {seen}. Look at the mask, and at whether its rows keep their order.")
    if can_win.sum() < FEWEST_CASES:
        is_judged = (buffer.is_open & ~legal.all(axis=1)).sum() >= FEWEST_CASES
        return SOUND if is_judged else Verdict(text=f"whether each {noun} is for its own board, which takes more rows")
    what, where, other = readings[0]
    is_legal_too = on_illegal(other).sum() <= bad.sum() + _NEARLY_NONE * (buffer.is_open & ~legal.all(axis=1)).sum()
    beats = (on_wins(weights), on_wins(normalised(legal)))
    if (
        is_legal_too
        and "row" not in what
        and all(buffer.is_surely_above(on_wins(other) - each, can_win, _LEAST_GAIN) for each in beats)
    ):
        return Verdict(
            CODE,
            f"The {noun} is {what}: read that way, it puts {share(on_wins(other)[can_win].mean())} of its weight on"
            f" a win in one, and not {share(beats[0][can_win].mean())}, as in {buffer.examples(can_win)}."
            f" Look at {where}.",
        )
    return SOUND


def search_verdict(buffer: Buffer, weights: Floats) -> Verdict:
    """A weak player misses wins by habit, so the test is against its own liking for the same moves elsewhere."""
    legal = buffer.games.legal
    favourites = normalised(best_legal(weights, legal)) * (weights.sum(axis=1, keepdims=True) > 0)
    has_choice = (legal & ~buffer.wins).any(axis=1) & favourites.any(axis=1)
    rows = buffer.can_win & has_choice
    is_quiet = buffer.is_open & ~buffer.can_win
    if rows.sum() < FEWEST_CASES or not is_quiet.any():
        return Verdict(text="whether the search takes wins, which takes more rows with a win in one")
    habit = favourites[is_quiet].sum(axis=0) / np.maximum(legal[is_quiet].sum(axis=0), 1)
    by_habit = (normalised(habit * legal) * buffer.wins).sum(axis=1)
    taken = (favourites * buffer.wins).sum(axis=1)
    if not buffer.is_surely_above(_MOST_OF_HABIT * by_habit - taken, rows, 0):
        return SOUND
    return Verdict(
        "plays_to_lose",
        f"The search avoids wins: a win in one is its first choice in {share(taken[rows].mean())} of the {rows.sum():,}"
        f" rows that have one, where its usual moves would hit it in {share(by_habit[rows].mean())}. See"
        f" {buffer.examples(rows & (taken == 0))}. Look at the sign of the backup, and of a finished game's value.",
    )
