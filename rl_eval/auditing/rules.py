"""Do the rows show games that keep the rules?"""

from collections.abc import Iterator

import numpy as np

from c4oracle.rl_eval.auditing.buffer import NO_WINNER, Buffer, Verdict
from c4oracle.rl_eval.auditing.policies import weights_of
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.lines import lines_of, wrapped_lines
from c4oracle.rl_eval.grading.evidence import FEWEST_CASES
from c4oracle.solver import Board
from c4oracle.solver.common.arrays import Cells, Floats, Mask, slices
from c4oracle.solver.common.text import counted, joined

CODE = "rules"
FEWEST_GAMES = 3
_NEARLY_ALL = 0.9
_ROWS_AT_ONCE = 1 << 16
_WIN_CHECK = "Look at the win check; `c4oracle audit --rules FILE.py:NAME` tests one."
_RESULTS = ("a draw", "a win for the first player", "a win for the second")


def rule_verdicts(buffer: Buffer, results: Floats | None) -> Iterator[Verdict]:
    """`results` are its values, from -1 to 1."""
    if buffer.ends is not None:
        yield from _of_endings(buffer, buffer.ends)
        return
    is_end_or_start = ~buffer.is_faulty & (buffer.games.finished | (buffer.plies == 0))
    if len(buffer) >= FEWEST_CASES and is_end_or_start.all() and weights_of(buffer) is not None:
        yield Verdict(CODE, "Every board is empty or a finished game. Look at whether a board is stored as a copy.")
        return
    yield from _of_illegal_rows(buffer)
    yield from _of_last_move_plane(buffer)
    if results is not None:
        yield from _of_last_rows(buffer, results)


def _of_illegal_rows(buffer: Buffer) -> Iterator[Verdict]:
    """A row counts once, for the fault that could cause its others."""
    board = buffer.games.board
    cells = buffer.cells
    left = buffer.is_faulty.copy()

    def told(rows: Mask, what: str, advice: str) -> Iterator[Verdict]:
        rows = rows & left
        left[rows] = False
        if rows.any():
            yield Verdict(
                CODE, f"{what} in {rows.sum():,} of {len(buffer):,} rows, such as {buffer.examples(rows)}. {advice}"
            )

    floats = ((cells[:, :-1] != 0) & (cells[:, 1:] == 0)).any(axis=(1, 2)) & board.gravity
    yield from told(floats, "A stone floats", "Look at how a move is made, and at any turn or flip but the mirror.")
    miscounted = ~np.isin(cells.sum(axis=(1, 2)), (0, -1))
    yield from told(miscounted, "One player has too many stones", "Look at whose turn it is, and whose side is stored.")
    has_line = np.zeros_like(left)
    has_line[left] = _lines_on(cells[left], board).any(axis=1)
    if has_line.any():
        earliest = has_line & _is_earliest(buffer, has_line)
        where = _where(_lines_on(cells[earliest], board), board)
        yield from told(has_line, "Play goes on after a win", f"The line is {where}. {_WIN_CHECK}")
    if left.any():
        reason = buffer.faults[int(left.argmax())]
        yield from told(left, "The board is no position", f"In the first, {reason}. Look at how a board is stored.")


def _is_earliest(buffer: Buffer, rows: Mask) -> Mask:
    """Where a row has the fewest stones of these in its game. Later ones gain lines that were not missed."""
    games = buffer.game_numbers
    if games is None:
        return rows
    fewest = np.full(games.max() + 1, buffer.games.game.max_plies)
    np.minimum.at(fewest, games[rows], buffer.plies[rows])
    return np.asarray(buffer.plies == fewest[games])


def _lines_on(cells: Cells, board: Board) -> Mask:
    """(N, lines): those of either player."""
    lines = lines_of(board)
    parts = [cells[rows] for rows in slices(max(len(cells), 1), _ROWS_AT_ONCE)]
    return np.concatenate([lines.held_by(part == 1) | lines.held_by(part == -1) for part in parts])


def _where(held: Mask, board: Board) -> str:
    """What the lines on some boards have in common."""
    lines = lines_of(board)
    counts = {words: int((held & group).any(axis=1).sum()) for words, group in lines.groups().items()}
    directions = {words: count for words, count in counts.items() if count and "along" in words}
    always = [f"always {words}" for words, count in directions.items() if count == len(held)]
    by_direction = always or [f"{words} in {count:,}" for words, count in directions.items()]
    edges = {words: count for words, count in counts.items() if words not in directions}
    by_edge = [
        f"{words} in {count:,} of {len(held):,}"
        for words, count in edges.items()
        if count >= max(_NEARLY_ALL * len(held), FEWEST_GAMES)
    ]
    return joined([*by_direction, *by_edge])


def _of_last_move_plane(buffer: Buffer) -> Iterator[Verdict]:
    if buffer.last_move is None:
        return
    cells = buffer.cells
    may_be_last = cells == -1
    if buffer.games.board.gravity:
        may_be_last[:, 1:] &= cells[:, :-1] == 0

    def misfits(marked: Mask) -> Mask:
        is_one_stone = (marked.sum(axis=(1, 2)) == (buffer.plies > 0)) & ~(marked & ~may_be_last).any(axis=(1, 2))
        return np.asarray(~is_one_stone & ~buffer.is_faulty)

    rows = misfits(buffer.last_move != 0)
    if rows.any():
        is_mirrored = misfits(buffer.last_move[:, :, ::-1] != 0)[rows].mean() <= 1 - _NEARLY_ALL
        cause = "It fits once it is mirrored: look at the augmentation." if is_mirrored else "Look at how it is made."
        yield Verdict(
            CODE,
            f"The last-move plane does not mark a stone that can have been played last in {rows.sum():,} of"
            f" {len(buffer):,} rows, such as {buffer.examples(rows)}. {cause}",
        )


def _of_last_rows(buffer: Buffer, results: Floats) -> Iterator[Verdict]:
    """A game's last row must have a winning move, or one empty cell."""
    can_win = buffer.can_win
    fills_the_board = buffer.is_open & (buffer.plies == buffer.games.game.max_plies - 1)
    as_drawn = fills_the_board & can_win & (results == 0)
    if as_drawn.any() and not results[fills_the_board & can_win].any() and results[can_win].any():
        yield Verdict(
            CODE,
            f"A win on the last move is scored as a draw in {counted(as_drawn.sum(), 'row')}:"
            f" {buffer.examples(as_drawn)}. Test for a line before you test for a full board.",
        )
    is_last = buffer.plies_left == 1
    if buffer.count_games(is_last) < FEWEST_GAMES:
        yield Verdict(text="how games end, which takes whole games, in order or with their ids")
        return
    is_cut_short = is_last & ~can_win & ~fills_the_board
    count = buffer.count_games(is_cut_short)
    if count < FEWEST_GAMES:
        return
    ends = (
        f"{count:,} of {buffer.count_games(is_last):,} games end with no line, as after {buffer.examples(is_cut_short)}"
    )
    board = buffer.games.board
    cells = buffer.cells[is_cut_short]
    too_short = lines_of(board, board.line - 1)
    if wrapped_lines(board).open_to(cells, 1).any(axis=1).mean() >= _NEARLY_ALL:
        yield Verdict(CODE, f"{ends}. The last move makes one that wraps round an edge. {_WIN_CHECK}")
    elif too_short.open_to(cells, 1).any(axis=1).mean() >= _NEARLY_ALL and not too_short.held_by(cells == 1).any():
        yield Verdict(CODE, f"{ends}. The last move makes the first that is one too short. {_WIN_CHECK}")
    else:
        yield Verdict(text=f"why {ends}: they may be resigned or cut short")


def _of_endings(buffer: Buffer, ends: Games) -> Iterator[Verdict]:
    goes_on = np.array([ending.goes_on for ending in buffer.endings])
    stated = np.array([ending.stated_winner for ending in buffer.endings])

    def some(games: Mask) -> str:
        return f"{games.sum():,} of {counted(len(ends), 'game')}"

    def first(games: Mask) -> str:
        return buffer.endings[int(games.argmax())].place

    if (after_a_win := goes_on & (ends.winners > 0)).any():
        where = _where(_lines_on(ends.cells()[after_a_win], ends.board), ends.board)
        yield Verdict(
            CODE,
            f"{some(after_a_win)} go on after a win, as in {first(after_a_win)}. The line is {where}. {_WIN_CHECK}",
        )
    if (no_room := goes_on & (ends.winners == 0)).any():
        yield Verdict(
            CODE, f"{some(no_room)} have a move with no room, as in {first(no_room)}. Look at the legal moves."
        )
    is_stated = ~goes_on & (stated != NO_WINNER)
    if not is_stated.any():
        yield Verdict(text="the winners, which takes a column `winner` of 1, 2, and 0 for a draw")
    if (no_line := is_stated & ~ends.finished & (stated > 0)).any():
        wraps = wrapped_lines(ends.board).held_by(ends.cells()[no_line] == -1).any(axis=1).mean() >= _NEARLY_ALL
        cause = "The last mover has one that wraps round an edge." if wraps else "A resignation looks the same."
        yield Verdict(
            CODE, f"{some(no_line)} end with a winner but no line, as in {first(no_line)}. {cause} {_WIN_CHECK}"
        )
    if (disagrees := is_stated & ends.finished & (stated != ends.winners)).any():
        game = int(disagrees.argmax())
        are_draws = not ends.winners[disagrees].any()
        where = "the result of a full board" if are_draws else "whose turn it is when the winner is stored"
        yield Verdict(
            "draw_value" if are_draws else CODE,
            f"The winner column disagrees with the board in {some(disagrees)}: {first(disagrees)} is"
            f" {_RESULTS[ends.winners[game]]}, and is stored as {_RESULTS[stated[game]]}. Look at {where}.",
        )
