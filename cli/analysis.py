"""The truth about one position, as the JSON of `analyze` and of the browser board."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

import numpy as np

from c4oracle.solver import Board, Game, Position, PositionError, Solver
from c4oracle.solver.common.arrays import Scores, distinct
from c4oracle.solver.common.text import quoted
from c4oracle.solver.scores import NO_SCORE, plies_to_end

_PARTS_OF_BUDGET = 10


class Analysis(TypedDict):
    """Everything is for the player to move."""

    score: int | None
    """None if it is out of reach, as the next two then are."""
    value: int | None
    """+1 for a win, 0 for a draw, -1 for a loss."""
    plies_to_end: int | None
    move_scores: list[int | None]
    """For each action; None where it is illegal, or unproved."""
    best_columns: list[int]
    """Actions, counted from 1. An unproved move may be as good."""
    unproved_columns: NotRequired[list[int]]
    """The moves that are out of reach. It is there if searches have a budget."""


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
    move_scores = move_scores_of(oracle, position)
    unproved = [action for action in position.legal_actions() if move_scores[action] is None]
    score: int | None
    if unproved or position.is_over:
        (score,) = _known(oracle.try_score_states(position.to_states()))
    else:
        score = max(move_score for move_score in move_scores if move_score is not None)
    best_columns = [column for column, move_score in enumerate(move_scores, 1) if move_score == score]
    analysis = Analysis(
        score=score,
        value=None if score is None else int(np.sign(score)),
        plies_to_end=None if score is None else int(plies_to_end(position.board, position.ply, score)),
        move_scores=move_scores,
        best_columns=[] if score is None else best_columns,
    )
    if oracle.max_nodes is not None:
        analysis["unproved_columns"] = [action + 1 for action in unproved]
    return analysis


def analyse_briefly(oracle: Solver, position: Position) -> Analysis:
    """With a part of any budget, for a person who asks about every position of a game."""
    return analyse(oracle.with_budget(among=_PARTS_OF_BUDGET), position)


def move_scores_of(oracle: Solver, position: Position) -> list[int | None]:
    """None for a move that is illegal or out of reach. The moves' searches split one budget between them."""
    if oracle.max_nodes is None or position.is_over:
        return oracle.move_scores(position)
    children, legal = oracle.game.children(position.to_states())
    searches = len(distinct(oracle.game.canonical(children[legal])))
    scores = np.full(legal.shape, NO_SCORE, np.int8)
    scores[legal] = -oracle.with_budget(among=searches).try_score_states(
        children[legal]
    )  # NO_SCORE is its own negative
    return _known(scores[0])


def _known(scores: Scores) -> list[int | None]:
    return [None if score == NO_SCORE else score for score in scores.tolist()]
