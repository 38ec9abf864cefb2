"""Estimates and names as text."""

from collections.abc import Sequence
from functools import cache

from c4oracle.rl_eval.core.stats import Estimate
from c4oracle.rl_eval.grading.metrics import METRICS
from c4oracle.rl_eval.grading.report import Remedy, Report
from c4oracle.solver import InputError, Position, game_for

_ALL = 1 - 1e-9  # a sum of chances may fall just short of 1


def number(metric: str, value: float, signed: bool = False) -> str:
    sign = "+" if signed else ""
    return f"{value:{sign}.1%}" if METRICS[metric].is_rate else f"{value:{sign}.3f}"


def figure(metric: str, estimate: Estimate | None, signed: bool = False) -> str:
    """A metric's estimate, or a dash where it has none."""
    if estimate is None:
        return "-"
    text = number(metric, estimate.estimate, signed)
    return ">99.9%" if text == "100.0%" and estimate.estimate < _ALL else text


def interval(metric: str, estimate: Estimate | None, signed: bool = False) -> str:
    """A metric's interval, or nothing where it has none."""
    if estimate is None:
        return ""
    return f"{number(metric, estimate.low, signed)} to {number(metric, estimate.high, signed)}"


def percent(rate: Estimate | None) -> str:
    """A rate with its interval."""
    return "-" if rate is None else f"{rate.estimate:.1%} ({rate.low:.1%} to {rate.high:.1%})"


def alarms(report: Report) -> list[str]:
    """Any doubt of its input, and its diagnoses. One saved without diagnoses may have wiring warnings."""
    texts = [diagnosis.text for diagnosis in report.diagnoses]
    texts = texts or [f"Check the wiring. {warning.message}" for warning in report.wiring_warnings]
    return [report.unconfirmed, *texts] if report.unconfirmed else texts


def describe_gain(remedy: Remedy) -> tuple[str, str]:
    """The change that it makes, and its interval."""
    gain = remedy.gain
    if remedy.metric == "value_mse":
        return f"{gain.estimate:+.3f} MSE", interval(remedy.metric, gain, signed=True)
    return f"{100 * gain.estimate:+.1f} points", f"{100 * gain.low:+.1f} to {100 * gain.high:+.1f}"


def describe_remedy(remedy: Remedy, report: Report) -> str:
    name, _, value = remedy.option.partition("=")
    return {
        "guard": f"a {value}-ply guard",
        "mirror": "averaging over all symmetries" if report.by_symmetry else "averaging with the mirror image",
        "calibrate": "a recalibrated value",
        "simulations": f"a search of {value} simulations",
    }.get(name, name)


def either(columns: list[int]) -> str:
    """Moves that are equally good."""
    return " or ".join(map(str, columns))


# Moves as their game writes them, which may take more than one character.

_MOST_NAMED = 9
_game_on = cache(game_for)


def is_readable(board: str, moves: str) -> bool:
    """A result names only its board. That tells the notation, unless it was played on a user's own `Game`."""
    try:
        _game_on(board).parse_moves(moves)
    except InputError:
        return False
    return True


def move_name(board: str, column: int) -> str:
    """Of a move as results number it, from 1."""
    return _game_on(board).action_names[column - 1]


def either_move(board: str, columns: Sequence[int]) -> str:
    """Moves that are equally good.

    >>> either_move("tictactoe", [1, 5])
    'a3 or b2'
    """
    names = [move_name(board, column) for column in columns]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1} others"]
    return " or ".join(names)


def signs_on(position: Position, best: Sequence[int], played: int | None) -> dict[tuple[int, int], str]:
    """By (row, column): a tick for each of the `best` moves, and a cross for any other that was `played`."""
    signs = {played: "✗"} if played else {}
    signs |= dict.fromkeys(best, "✓")
    cells = position.game.move_cells(position.to_states())[0].tolist()
    return {divmod(cells[move - 1], position.board.width): sign for move, sign in signs.items() if cells[move - 1] >= 0}


def columns_of(board: str, moves: str) -> list[int]:
    """As results number them, from 1."""
    return [action + 1 for action in _game_on(board).parse_moves(moves)]


def count_plies(board: str, moves: str) -> int:
    return len(_game_on(board).parse_moves(moves))


def split_moves(board: str, moves: str, plies: int) -> tuple[str, str]:
    """The first `plies` moves, and the rest.

    >>> split_moves("7x6", "44536", 2)
    ('44', '536')
    """
    game = _game_on(board)
    actions = game.parse_moves(moves)
    before, after = game.format_moves(game.pad([actions[:plies], actions[plies:]]))
    return before, after
