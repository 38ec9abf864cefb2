"""Matches, ladders, exploits and reviews in a notebook."""

from c4oracle.rl_eval.arena.exploiting import Exploits, LostGame
from c4oracle.rl_eval.arena.matches import Match
from c4oracle.rl_eval.arena.ratings import Ladder
from c4oracle.rl_eval.core.documents import as_notebook
from c4oracle.rl_eval.data.reviewing import Review, ReviewedGame, ReviewedMove
from c4oracle.rl_eval.render.contests import ladder_rows, ladder_title, match_rows, match_summary, why_no_losing_move
from c4oracle.rl_eval.render.links import lost_game_link, reviewed_game_link, serve_hint
from c4oracle.rl_eval.render.moves import split_moves
from c4oracle.rl_eval.render.notebook_boards import MOST_BOARDS, board_anchor, mistake_board
from c4oracle.rl_eval.render.notebook_tables import estimates_table
from c4oracle.rl_eval.render.reviews import marked_move, marks_explained, player_rows
from c4oracle.solver import game_for
from c4oracle.solver.common import markup
from c4oracle.solver.common.markup import Html
from c4oracle.solver.common.text import counted

_MOST_GAMES = 3
_MOVE_STYLES = {
    "best": "background:rgba(128,128,128,.15)",
    "slower": "background:rgba(224,160,32,.35)",
    "blunder": "background:rgba(224,68,58,.5)",
    "opening": "outline:1px dashed rgba(128,128,128,.7);outline-offset:-1px",
    "unproved": "outline:1px dotted rgba(128,128,128,.7);outline-offset:-1px",
}
_STONES = (("#e0443a", "●"), ("#d9a400", "◉"))


@as_notebook.register
def match_display(match: Match) -> str:
    title, *remarks = match_summary(match)
    return markup.card(title, *map(markup.remark, remarks), estimates_table(match_rows(match)))


@as_notebook.register
def ladder_display(ladder: Ladder) -> str:
    return markup.card(ladder_title(ladder), estimates_table(ladder_rows(ladder)))


@as_notebook.register
def exploits_display(exploits: Exploits) -> str:
    parts: list[Html] = []
    for seat, search in exploits.seats.items():
        forfeit = "" if search.forfeit is None else f" It makes an illegal move after '{search.forfeit}'."
        games = [game for game in exploits.lines if game["seat"] == seat]
        parts.append(markup.element("div", "", f"Moving {seat}: {search.summary}{forfeit}"))
        parts.append(markup.side_by_side(_lost_game(exploits, game) for game in games[:MOST_BOARDS]))
        if len(games) > MOST_BOARDS:
            parts.append(markup.remark(f"… and {len(games) - MOST_BOARDS:,} more."))
    if exploits.lines:
        parts.append(markup.remark(serve_hint(exploits.size, exploits.agent)))
    return markup.card(f"Exploits of {exploits.agent}", *parts)


def _lost_game(exploits: Exploits, game: LostGame) -> Html:
    size = exploits.size
    link = lost_game_link(exploits, game)
    moves = game["moves"]
    number = game["losing_move"]
    if number is None:
        return markup.element("div", "", markup.remark(f"{moves}: {why_no_losing_move(game)}."), board_anchor(link))
    remark = f"✗ loses the game {moves}"
    if "best_result" in game:
        remark += f", and ✓ is a {game['best_result']}"
    before, _ = split_moves(size, moves, number - 1)
    played = game_for(size).parse_moves(moves)[number - 1] + 1
    return mistake_board(size, before, played, game.get("best_columns", []), remark, link)


@as_notebook.register
def review_display(review: Review) -> str:
    left_out = len(review.games) - _MOST_GAMES
    return markup.card(
        f"Review of {counted(len(review.games), 'game')}",
        estimates_table(player_rows(review)),
        *(_reviewed_game(review.board, game) for game in review.games[:_MOST_GAMES]),
        markup.remark(f"… and {left_out:,} more games, which save_html shows.") if left_out > 0 else "",
        *map(markup.remark, marks_explained(review)),
        markup.remark(serve_hint(review.board)),
    )


def _move_chip(size: str, move: ReviewedMove) -> Html:
    colour, shape = _STONES[(move.number - 1) % 2]
    stone = markup.element("span", f"color:{colour}", shape)
    number = markup.element("small", "opacity:.75", f"{move.number}.")
    style = f"display:inline-block;margin:1px;padding:0 5px;border-radius:4px;{_MOVE_STYLES[move.verdict]}"
    return markup.element("span", style, markup.together(number, stone, marked_move(size, move)))


def _reviewed_game(size: str, game: ReviewedGame) -> Html:
    chips = [_move_chip(size, move) for move in game.plies]
    link = reviewed_game_link(size, game, game.losing_move)
    title = markup.element("div", "font-weight:600", f"{game.first} (red) against {game.second} (yellow)")
    story = markup.element("div", "flex:1 1 260px", title, markup.remark(game.summary), *chips, board_anchor(link))
    lost = game.plies[game.losing_move - 1] if game.losing_move else None
    if lost is None or lost.better is None:
        return markup.side_by_side([story])
    before, _ = split_moves(size, game.moves, lost.number - 1)
    board = mistake_board(size, before, lost.column, lost.better.best_columns, f"move {lost.number} loses")
    return markup.side_by_side([board, story])
