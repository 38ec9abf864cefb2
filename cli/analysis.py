"""The truth about one position, as the JSON of `analyze` and of the browser board."""

from typing import Any

import numpy as np

from c4oracle.solver import Position, PositionError, Solver
from c4oracle.solver.common.text import quoted
from c4oracle.solver.scores import plies_to_end


def parse_position(moves: str, oracle: Solver, zero_based: bool = False) -> Position:
    try:
        return Position.from_moves(moves, oracle.board, zero_based=zero_based)
    except PositionError as error:
        raise PositionError(f"{quoted(moves)}: {error}") from None


def analysis(oracle: Solver, position: Position) -> dict[str, Any]:
    move_scores = oracle.move_scores(position)
    score = oracle.score(position) if position.is_over else max(score for score in move_scores if score is not None)
    return {
        "score": score,
        "value": int(np.sign(score)),
        "plies_to_end": int(plies_to_end(position.board, position.ply, score)),
        "move_scores": move_scores,
        "best_columns": [column for column, found in enumerate(move_scores, 1) if found == score],
    }
