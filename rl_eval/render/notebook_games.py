"""Matches, ladders, exploits and reviews in a notebook."""

from c4oracle.rl_eval.arena.exploiting import Exploits, LostGame
from c4oracle.rl_eval.arena.matches import Match
from c4oracle.rl_eval.arena.ratings import Ladder
from c4oracle.rl_eval.core.documents import as_notebook
from c4oracle.rl_eval.data.reviewing import Review, ReviewedGame
from c4oracle.rl_eval.render.contests import ladder_rows, ladder_title, match_rows, match_summary
from c4oracle.rl_eval.render.notebook_boards import MOST_BOARDS, mistake_board
from c4oracle.rl_eval.render.reviews import MARKS, MARKS_EXPLAINED, player_rows
from c4oracle.solver.common import markup
from c4oracle.solver.common.markup import Html
from c4oracle.solver.common.text import counted

_MOST_GAMES = 3
_MOVE_TINTS = {"best": "rgba(128,128,128,.15)", "slower": "rgba(224,160,32,.35)", "blunder": "rgba(224,68,58,.5)"}


@as_notebook.register
def match_display(match: Match) -> str:
    title, *remarks = match_summary(match)
    return markup.card(title, *map(markup.remark, remarks), markup.table(match_rows(match)))


@as_notebook.register
def ladder_display(ladder: Ladder) -> str:
    return markup.card(ladder_title(ladder), markup.table(ladder_rows(ladder)))


@as_notebook.register
def exploits_display(exploits: Exploits) -> str:
    parts: list[Html] = []
    for seat, search in exploits.seats.items():
        forfeit = "" if search.forfeit is None else f" It makes an illegal move after '{search.forfeit}'."
        games = [game for game in exploits.lines if game["seat"] == seat]
        parts.append(markup.element("div", "", f"Moving {seat}: {search.summary}{forfeit}"))
        parts.append(markup.side_by_side(_lost_game(exploits.size, game) for game in games[:MOST_BOARDS]))
        if len(games) > MOST_BOARDS:
            parts.append(markup.remark(f"… and {len(games) - MOST_BOARDS:,} more."))
    return markup.card(f"Exploits of {exploits.agent}", *parts)


def _lost_game(size: str, game: LostGame) -> Html:
    moves = game["moves"]
    number = game["losing_move"]
    if number is None:
        return markup.remark(f"{moves}: lost by force from the start.")
    remark = f"✗ loses the game {moves}, and ✓ is a {game['best_result']}"
    return mistake_board(size, moves[: number - 1], int(moves[number - 1]), game["best_columns"], remark)


@as_notebook.register
def review_display(review: Review) -> str:
    left_out = len(review.games) - _MOST_GAMES
    return markup.card(
        f"Review of {counted(len(review.games), 'game')}",
        markup.table(player_rows(review)),
        *(_reviewed_game(review.board, game) for game in review.games[:_MOST_GAMES]),
        markup.remark(f"… and {left_out:,} more games, which save_html shows.") if left_out > 0 else "",
        markup.remark(MARKS_EXPLAINED),
    )


def _reviewed_game(size: str, game: ReviewedGame) -> Html:
    chips = [
        markup.element(
            "span",
            f"display:inline-block;margin:1px;padding:0 5px;border-radius:4px;background:{_MOVE_TINTS[move.verdict]}",
            f"{move.column}{MARKS[move.verdict]}",
        )
        for move in game.plies
    ]
    title = markup.element("div", "font-weight:600", f"{game.first} (red) against {game.second} (yellow)")
    story = markup.element("div", "flex:1 1 260px", title, markup.remark(game.summary), *chips)
    lost = game.plies[game.losing_move - 1] if game.losing_move else None
    if lost is None or lost.better is None:
        return markup.side_by_side([story])
    before = game.moves[: lost.number - 1]
    board = mistake_board(size, before, lost.column, lost.better.best_columns, f"move {lost.number} loses")
    return markup.side_by_side([board, story])
