"""Testing a user's win check, a function from a board to its winner, on small legal boards."""

import contextlib
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from c4oracle.rl_eval.agents.importing import describe_exception
from c4oracle.rl_eval.auditing.buffer import Verdict
from c4oracle.rl_eval.auditing.rules import CODE
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.lines import Lines, lines_of, playable, wrapped_lines
from c4oracle.rl_eval.core.probabilities import draw_actions, normalised
from c4oracle.solver import Game, InputError, Position
from c4oracle.solver.common.arrays import Array, Cells, Mask, States
from c4oracle.solver.common.text import counted, joined, quoted

_USUAL_ENCODINGS = [
    f"{stones}:{shape}:int64"
    for shape in ("squeeze", "squeeze:bottom", "flat", "squeeze:transposed", "squeeze:transposed:bottom")
    for stones in ("signed-first", "marks")
]
_SHAPED_AS_THE_BOARD = 4
_TRIES = 200
_LONG_GAMES = 2000
_FULL_BOARDS = 20


class Cases(NamedTuple):
    games: Games
    kinds: Array
    """What each board tests, in words."""


class Trial(NamedTuple):
    encoding: Encoding
    answers: list[str]
    is_wrong: Mask
    is_swapped: bool
    """It names each player by the other's stones. `is_wrong` does not count that."""

    @property
    def raises(self) -> bool:
        return any(answer.startswith("raises") for answer in self.answers)


def win_check_verdicts(
    function: Callable[[Array], Any], game: Game, encoding: Encoding | None
) -> tuple[list[Verdict], str]:
    """Its faults, the smallest board first; and what was tried. With no `encoding`, the one that suits it best is."""
    cases = _cases(game)
    encodings = [encoding] if encoding else list(map(Encoding.parse, _USUAL_ENCODINGS))
    trials: list[Trial] = []
    for each in encodings:
        trials.append(_trial(function, cases.games, each))
        if not trials[-1].is_wrong.any():
            break
    best = min(trials, key=lambda trial: trial.is_wrong.sum())
    upright = min(trials[:_SHAPED_AS_THE_BOARD], key=lambda trial: trial.is_wrong.sum())
    if "transposed" in best.encoding.layout - upright.encoding.layout and not upright.raises:
        if not best.is_wrong.any():
            raise InputError(
                "the win check is right on a transposed board, but runs on an upright one too. Say which it takes:"
                f" --encoding {upright.encoding} or --encoding {best.encoding}"
            )
        best = upright
    if best.raises:  # its other answers then tell little
        best = upright
        if upright.raises:
            best = upright._replace(is_wrong=np.char.startswith(upright.answers, "raises"), is_swapped=False)
    best = best._replace(is_wrong=best.is_wrong | (best.is_swapped & (cases.games.winners > 0)))
    if best.is_wrong[cases.games.winners > 0].all() and len(set(best.answers)) == 1:
        raise InputError(
            f"the win check {best.answers[0]} on every board. It must take one board, such as an array in the"
            f" encoding '{best.encoding}', and return its winner. Wrap it in one that does, or give --encoding"
        )
    tried = f"It was tried on {len(cases.games):,} legal boards in the encoding '{best.encoding}'."
    return [_verdict(cases, best)] if best.is_wrong.any() else [], tried


def _trial(function: Callable[[Array], Any], games: Games, encoding: Encoding) -> Trial:
    """It may name the players as it likes, or only say that someone has won."""
    observations = encoding.encode(games)
    answers = np.array([_answer(function, observation.copy()) for observation in observations], object)
    winners = games.winners
    is_full = games.plies == games.game.max_plies
    raises = np.array([answer.startswith("raises") for answer in answers])
    for_nobody = _commonest(answers[(winners == 0) & ~is_full & ~raises]) or ""
    names = {winner: _commonest(answers[(winners == winner) & (answers != for_nobody) & ~raises]) for winner in (1, 2)}
    stones = encoding.planes[0].values(side=1)
    marks = {winner: f"returns {stones[winner]:g}" for winner in (1, 2)}
    is_swapped = len(encoding.planes) == 1 and (names[1], names[2]) == (marks[2], marks[1])
    is_right = np.where(is_full, ~np.isin(answers, [name or "" for name in names.values()]), answers == for_nobody)
    if names[1] == names[2]:  # it may say only that the game is over
        is_right |= is_full
    for winner, name in names.items():
        is_right[winners == winner] = answers[winners == winner] == name
    return Trial(encoding, answers.tolist(), ~is_right | raises, is_swapped)


def _answer(function: Callable[[Array], Any], observation: Array) -> str:
    try:
        with contextlib.redirect_stdout(sys.stderr):  # stdout is for results
            answer = function(observation)
    except Exception as error:
        return f"raises {describe_exception(error)}"
    with contextlib.suppress(TypeError, ValueError):
        return f"returns {answer if isinstance(answer, bool | np.bool_) else format(float(answer) + 0.0, 'g')}"
    return f"returns {quoted(answer)[1:-1]}"


def _commonest(answers: Array) -> str | None:
    return Counter(answers.tolist()).most_common(1)[0][0] if len(answers) else None


def _verdict(cases: Cases, trial: Trial) -> Verdict:
    wrong = Counter(cases.kinds[trial.is_wrong].tolist())
    totals = Counter(cases.kinds.tolist())
    row = int(np.where(trial.is_wrong, cases.games.plies, np.inf).argmin())
    moves = cases.games.moves_at(row)
    truth = ("nobody has won", "X, the first player, has won", "O, the second player, has won")[
        cases.games.winners[row]
    ]
    kinds = [f"{count:,} of {totals[kind]:,} with {kind}" for kind, count in wrong.most_common()]
    winners = set(cases.games.winners[trial.is_wrong].tolist())
    whose = f", all won by {' XO'[max(winners)]}" if winners in ({1}, {2}) else ""
    return Verdict(
        CODE,
        f"The win check is wrong on {counted(wrong.total(), 'board')}{whose}: {joined(kinds)}. The smallest is"
        f" '{moves}', on which {truth}, and it {trial.answers[row]}:\n{Position.from_moves(moves, cases.games.board)}",
    )


# The boards.


@cache
def _cases(game: Game) -> Cases:
    """For each player, a small board with each line, each that is too short, and each that wraps; and full boards."""
    board = game.board
    rng = np.random.default_rng(0)
    families: list[tuple[Lines, str]] = [
        (lines_of(board), "a line along a {}"),
        (lines_of(board, board.line + 1), "a line that is longer than it need be"),
        (lines_of(board, board.line - 1), "a line that is one too short"),
        (wrapped_lines(board), "a line that wraps round an edge"),
    ]
    found = [
        (state, kind.format(direction))
        for lines, kind in families
        for cells, direction in zip(lines.cells, lines.directions, strict=True)
        for colour in (1, -1)
        if len(state := _smallest_with(game, cells, colour, rng))
    ]
    found += _full_boards(game, rng)
    states = np.concatenate([state for state, _ in found])
    return Cases(Games(game, states), np.array([kind for _, kind in found]))


def _smallest_with(game: Game, line: Mask, colour: int, rng: np.random.Generator) -> States:
    """A legal position in which one player has these cells, and nobody a line outside them; or none, if none is found.

    `colour` is +1 for the first player.
    """
    board = game.board
    lines = lines_of(board)
    is_inside = ~(lines.cells & ~line).any(axis=(1, 2))
    filled = np.repeat((np.maximum.accumulate(line) if board.gravity else line)[None], _TRIES, axis=0)
    for count in range(int(filled[0].sum()), board.cells + 1):
        own = (count + (colour == 1)) // 2
        just_moved = (count % 2 == 1) == (colour == 1)
        if own >= line.sum() and (just_moved or not is_inside.any()):
            places = np.where(filled, rng.random(filled.shape) - line, 2).reshape(_TRIES, -1).argsort().argsort()
            stones: Cells = (np.where(places.reshape(filled.shape) < own, 1, -1) * filled).astype(np.int8)
            is_clean = ~(lines.held_by(stones == 1) & ~is_inside).any(axis=1) & ~lines.held_by(stones == -1).any(axis=1)
            states, faults = game.pack(stones[is_clean] * (-1 if just_moved else 1))
            states = np.delete(states, list(faults))[: _TRIES // 10]
            states = states[game.histories(states)[1]]
            if len(states):
                return states[:1]
        room = playable(filled.astype(np.int8), board) * (1 + rng.random(filled.shape))
        filled.reshape(_TRIES, -1)[np.arange(_TRIES), room.reshape(_TRIES, -1).argmax(axis=1)] = True
    return game.start(0)


def _full_boards(game: Game, rng: np.random.Generator) -> Iterator[tuple[States, str]]:
    """From games in which nobody takes a win before the last move, and the positions just before."""
    games = Games.start(game, _LONG_GAMES)
    for _ in range(game.max_plies - 1):
        quiet = games.legal & ~games.threats().wins
        going = np.flatnonzero(quiet.any(axis=1))
        games = games[going].play(draw_actions(normalised(quiet[going]), rng))
    ends = games.children()
    groups = {
        "one empty cell": games,
        "a win on the last move": ends[np.flatnonzero(ends.winners)],
        "a full board and no line": ends[np.flatnonzero(ends.winners == 0)],
    }
    for kind, group in groups.items():
        yield from ((group.states[[row]], kind) for row in range(min(len(group), _FULL_BOARDS)))
