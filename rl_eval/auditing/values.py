"""Are the value targets for the mover, and is a draw a draw? These need no search, and hold for weak play too."""

import numpy as np

from c4oracle.rl_eval.auditing.buffer import SOUND, Buffer, Verdict
from c4oracle.rl_eval.auditing.rules import FEWEST_GAMES
from c4oracle.rl_eval.grading.evidence import FEWEST_CASES
from c4oracle.solver.common.arrays import Floats, Mask
from c4oracle.solver.common.text import counted

_DECISIVE = 0.5
_DISCOUNTED_WIN = 0.8
_MOSTLY_WRONG = 0.8
_LEAST_LEAN = 0.1
_FEWEST_FAVOURED_WINS = 12
_SIDES = {
    (-1, -1): "The result is from the wrong side, the opponent's",
    (1, -1): "The result is always the first player's, and not the mover's",
    (-1, 1): "The result is always the second player's, and not the mover's",
    (0, -1): "The result is from the wrong side for the second player",
    (-1, 0): "The result is from the wrong side for the first player",
}
"""By the sign of the targets before a win of the first player's, and of the second's."""
_ADVICE = "Look at where a game's result is handed to its rows."


def range_of(value: Floats) -> tuple[float, float]:
    """What a loss and a win are worth. Both players' rows average to a draw, which shows a range from 0."""
    known = value[~np.isnan(value)]
    top = max(float(np.abs(known).max(initial=0)), 1.0)
    starts_at_0 = len(known) and known.min() >= 0 and 0.3 < known.mean() / top < 0.7
    return 0.0 if starts_at_0 else -top, top


def side_verdict(buffer: Buffer, results: Floats, policy: Floats | None) -> Verdict:
    """`policy` is None unless it is known to be for its own row."""
    can_win = buffer.can_win
    won = buffer.is_won_next
    likely_won = can_win if policy is None else (policy * buffer.wins).sum(axis=1) > 0.5
    seats = [buffer.games.seats == seat for seat in (0, 1)]
    fewest = FEWEST_CASES if policy is None else _FEWEST_FAVOURED_WINS
    first, second = (_sign(buffer, results, won & seat, likely_won & seat, fewest) for seat in seats)
    if (first, second) in _SIDES:
        in_wrong_seat = (seats[0] & (first < 0)) | (seats[1] & (second < 0))
        is_sure = buffer.count_games(won & in_wrong_seat) >= FEWEST_GAMES
        rows = (won if is_sure else likely_won) & in_wrong_seat
        return Verdict(
            "value_side",
            f"{_SIDES[first, second]}: it is a loss in {(results[rows] < 0).sum():,} of the {rows.sum():,} rows"
            f" {'before a winning move' if is_sure else 'with a win in one'}"
            f"{'' if first == second else ' of the ' + ('first' if first < 0 else 'second') + ' player'}, such as"
            f" {buffer.examples(rows & (results < 0))}. {_ADVICE}",
        )
    if not (first and second):
        return _unrelated_verdict(buffer, results)
    return _losers_verdict(buffer, results, won)


def _unrelated_verdict(buffer: Buffer, results: Floats) -> Verdict:
    """An estimate may be anything before a winning move, but a result must be a win."""
    won = buffer.is_won_next & (buffer.plies_left == 1)
    wrong = won & (results < 1)
    if not _are_plain(results) or buffer.count_games(wrong) < FEWEST_GAMES or buffer.faults:
        return Verdict(text="whose side the results are from, which takes more rows with a win in one for each player")
    return Verdict(
        "value_side",
        f"The targets are not the games' results: {wrong.sum():,} of the {won.sum():,} rows before a winning move are"
        f" given no win, such as {buffer.examples(wrong)}. {_ADVICE}",
    )


def _are_plain(results: Floats) -> bool:
    return bool(np.isin(results, (-1, 0, 1)).all())


def _sign(buffer: Buffer, results: Floats, won: Mask, likely_won: Mask, fewest: int) -> int:
    """That of the targets where one player wins; 0 if too few rows show it."""
    for sign in (1, -1):
        if buffer.count_games(won) >= FEWEST_GAMES:
            is_so = (sign * results[won] > 0).mean() >= _MOSTLY_WRONG
        else:
            is_so = likely_won.sum() >= fewest and buffer.is_surely_above(sign * results, likely_won, _LEAST_LEAN)
        if is_so:
            return sign
    return 0


def _losers_verdict(buffer: Buffer, results: Floats, won: Mask) -> Verdict:
    games = buffer.game_numbers
    if games is None:
        return SOUND
    lost = (buffer.plies_left == 2) & np.isin(games, games[won])
    if buffer.count_games(lost) < FEWEST_GAMES or (results[lost] < _DISCOUNTED_WIN).any():
        return SOUND
    return Verdict(
        "value_side",
        f"Both players are given the winner's result: it is a win in all {lost.sum():,} rows before the loser's last"
        f" move, such as {buffer.examples(lost)}. {_ADVICE}",
    )


def draw_verdict(buffer: Buffer, results: Floats) -> Verdict:
    """Before a last move that makes no line, the result is a draw whoever plays."""
    drawn = buffer.is_open & (buffer.plies == buffer.games.game.max_plies - 1) & ~buffer.can_win
    if buffer.count_games(drawn) < (1 if _are_plain(results) else FEWEST_GAMES):
        return Verdict(text="how a draw is scored, which takes more drawn games")
    wrong = drawn & (np.abs(results) > _DECISIVE)
    if 2 * wrong.sum() <= drawn.sum():
        return SOUND
    scored_as = " or ".join(name for name, sign in (("a win", 1), ("a loss", -1)) if (sign * results[wrong] > 0).any())
    return Verdict(
        "draw_value",
        f"A draw is scored as {scored_as} for whoever moves last, in {wrong.sum():,} of the"
        f" {counted(drawn.sum(), 'row')} before a last move that draws, such as {buffer.examples(wrong)}."
        " Look at the result of a full board.",
    )
