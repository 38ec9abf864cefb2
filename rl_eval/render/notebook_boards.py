"""Small captioned boards for a notebook."""

from collections.abc import Sequence

from c4oracle.solver import Position
from c4oracle.solver.common import markup
from c4oracle.solver.common.board_picture import PLAYERS, board_picture, picture_width
from c4oracle.solver.common.markup import Html

MOST_BOARDS = 4


def mistake_board(size: str, moves: str, played: int | None, best: Sequence[int], remark: str) -> Html:
    """The position after `moves`, with the `best` columns ticked and any other that was `played` crossed."""
    position = Position.from_moves(moves, size)
    signs = {played - 1: "✗"} if played else {}
    signs |= {column - 1: "✓" for column in best}
    picture = board_picture(position.to_marks().tolist(), f"The board after {moves or 'no moves'}", signs)
    caption = markup.together(f"{PLAYERS[position.player]} to move: {remark}.", markup.soft(moves))
    return markup.captioned(picture, caption, picture_width(position.board.width))
