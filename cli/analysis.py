"""The truth about one position, as the JSON of `analyze` and of the browser board."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from c4oracle.solver import Board, Game, Position, PositionError, Solver
from c4oracle.solver.common.text import quoted
from c4oracle.solver.scores import plies_to_end


class Analysis(TypedDict):
    """Everything is for the player to move."""

    score: int
    value: int
    """+1 for a win, 0 for a draw, -1 for a loss."""
    plies_to_end: int
    move_scores: list[int | None]
    """For each action; None where it is illegal."""
    best_columns: list[int]
    """Counted from 1."""


class AnalysisWithLine(Analysis):
    """What `analyze --json` prints."""

    moves: str
    line: str
    """Perfect play from here, as a move string."""
    line_complete: bool
    """Whether the line goes on to the end of the game."""


def parse_position(moves: str, board: Board, zero_based: bool = False) -> Position:
    """As `Position.from_moves`, with an error that quotes the moves."""
    try:
        return Position.from_moves(moves, board, zero_based=zero_based)
    except PositionError as error:
        raise PositionError(f"{quoted(moves)}: {error}") from None


def move_string(game: Game, actions: Sequence[int]) -> str:
    """Some actions, as the game writes them."""
    return game.format_moves(game.pad([actions]))[0]


def analyse(oracle: Solver, position: Position) -> Analysis:
    """The result of a position and of each of its moves."""
    move_scores = oracle.move_scores(position)
    legal_scores = [move_score for move_score in move_scores if move_score is not None]
    score = max(legal_scores) if legal_scores else oracle.score(position)
    return Analysis(
        score=score,
        value=int(np.sign(score)),
        plies_to_end=int(plies_to_end(position.board, position.ply, score)),
        move_scores=move_scores,
        best_columns=[column for column, move_score in enumerate(move_scores, 1) if move_score == score],
    )
