"""`audit --rules` finds each usual slip in a win check, and passes a sound one in any convention."""

import itertools

import numpy as np
import pytest

from c4oracle.db import Oracle
from c4oracle.rl_eval import audit
from c4oracle.solver import InputError

STEPS = ((0, 1), (1, 0), (1, 1), (-1, 1))
pytestmark = pytest.mark.slow


def winner(board, steps=STEPS, length=4, wraps=False, columns=None, players=(1, -1)):
    height, width = board.shape
    for row, column, (down, right) in itertools.product(range(height), range(columns or width), steps):
        cells = [(row + down * step, column + right * step) for step in range(length)]
        if all((wraps or r >= 0) and r < height and c < (columns or width) for r, c in cells):
            stones = {board[cell] for cell in cells}
            if len(stones) == 1 and stones <= set(players):
                return stones.pop()
    return 0


SOUND = {
    "signs": winner,
    "marks": lambda board: winner(board, players=(1, 2)),
    "a flat board": lambda board: (
        winner(board.reshape(42, 1)[:, 0].reshape(6, 7), players=(1, 2)) if board.ndim == 1 else 1 / 0
    ),
    "None for nobody": lambda board: winner(board) or None,
    "words": lambda board: {1: "red", -1: "yellow", 0: "draw" if board.all() else "playing"}[winner(board)],
    "whether it is over": lambda board: bool(winner(board)) or bool(board.all()),
    "a tiny number for a draw": lambda board: winner(board) or (1e-4 if board.all() else 0),
}
BROKEN = {
    "a missed diagonal": (lambda board: winner(board, STEPS[:3]), "24 of 24 with a line along a rising diagonal"),
    "the last column": (lambda board: winner(board[range(6)][:, range(7)], columns=6), "with a line along a column"),
    "a negative index": (lambda board: winner(board, wraps=True), "wraps round an edge"),
    "three in a row": (lambda board: winner(board, length=3), "one too short"),
    "one player": (lambda board: int(winner(board) == 1), "the second player, has won"),
    "the other player": (lambda board: -winner(board), "the first player, has won, and it returns -1"),
    "a full board first": (lambda board: 0 if board.all() else winner(board), "with a win on the last move"),
    "a draw is a loss": (lambda board: winner(board) or -int(board.all()), "a full board and no line"),
}


@pytest.mark.parametrize("check", SOUND.values(), ids=SOUND)
def test_a_sound_check_passes(oracle, check):
    assert audit(rules=check, oracle=oracle).diagnoses == []


@pytest.mark.parametrize(("check", "words"), BROKEN.values(), ids=BROKEN)
def test_a_slip_is_found(oracle, check, words):
    (found,) = audit(rules=check, oracle=oracle).diagnoses
    assert words in found.text


def test_every_line_is_tried_for_both_players(oracle):
    seen = set()

    def note(board):
        for player in (1, -1):
            for row, column, (down, right) in itertools.product(range(6), range(7), STEPS):
                cells = tuple((row + down * step, column + right * step) for step in range(4))
                if all(0 <= r < 6 and c < 7 and board[r, c] == player for r, c in cells):
                    seen.add((player, cells))
        return winner(board)

    audit(rules=note, oracle=oracle)
    assert len(seen) == 2 * 69


def test_the_command_draws_the_smallest_wrong_board(run, tmp_path):
    (tmp_path / "game.py").write_text(
        "def winner(board):\n    return int(board[5, 0]) if abs(board[:, 0].sum()) >= 4 else 0\n"
    )
    printed = run("audit", "--rules", f"{tmp_path / 'game.py'}:winner").stdout
    drawn = [line for line in printed.splitlines() if line.startswith("    ")]
    assert (printed.count("!"), "".join(drawn).count("X"), "".join(drawn).count("O")) == (1, 4, 3)


def test_a_check_that_may_be_for_a_transposed_board_is_refused(oracle):
    with pytest.raises(InputError, match="transposed"):
        audit(rules=lambda board: winner(board, columns=6), oracle=oracle)


def test_tic_tac_toe():
    oracle = Oracle(board="tictactoe")
    assert audit(rules=lambda board: winner(board, length=3), oracle=oracle).diagnoses == []
    assert audit(rules=lambda board: winner(board, STEPS[:2], 3), oracle=oracle).diagnoses != []


def test_a_function_of_something_else_is_refused(oracle):
    with pytest.raises(InputError, match="must take one board"):
        audit(rules=lambda board, player: np.any(board == player), oracle=oracle)
