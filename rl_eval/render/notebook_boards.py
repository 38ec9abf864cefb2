"""Small captioned boards for a notebook."""

from collections.abc import Sequence
from html import escape

from c4oracle.rl_eval.render.moves import signs_on
from c4oracle.solver import Position
from c4oracle.solver.common import markup
from c4oracle.solver.common.board_picture import PLAYERS, board_picture, picture_width
from c4oracle.solver.common.markup import Html

MOST_BOARDS = 4
_LEAST_CAPTION_WIDTH = 154


def board_anchor(link: str) -> Html:
    """A link to the browser board, on a line of its own."""
    style = "color:inherit;text-decoration:underline"
    return Html(f'<div><a href="{escape(link)}" target="_blank" style="{style}">Open on the board</a></div>')


def mistake_board(size: str, moves: str, played: int | None, best: Sequence[int], remark: str, link: str = "") -> Html:
    """The position after `moves`, with the `best` moves ticked and any other that was `played` crossed."""
    position = Position.from_moves(moves, size)
    game = position.game
    description = f"The board after {moves or 'no moves'}"
    signs = signs_on(position, best, played)
    picture = board_picture(position.to_marks().tolist(), description, game.column_names, game.row_names, signs)
    caption = markup.together(
        f"{PLAYERS[position.player]} to move: {remark}.", markup.soft(moves), board_anchor(link) if link else ""
    )
    width = picture_width(position.board.width, game.row_names)
    return markup.captioned(picture, caption, max(width, _LEAST_CAPTION_WIDTH))
