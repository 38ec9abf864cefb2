"""A review as plain text."""

from c4oracle.rl_eval.core.documents import as_text
from c4oracle.rl_eval.data.reviewing import Review, ReviewedGame
from c4oracle.rl_eval.render.figures import figure, interval
from c4oracle.solver.common.text import printable, text_table

MARKS = {"best": "", "slower": "?!", "blunder": "??"}
MARKS_EXPLAINED = "?? changed the result; ?! kept it, but won later or lost sooner."
_MOST_GAMES = 20


@as_text.register
def review_text(review: Review) -> str:
    lines = []
    for number, game in enumerate(review.games[:_MOST_GAMES], 1):
        lines += [*_game_lines(number, game), ""]
    if len(review.games) > _MOST_GAMES:
        lines += [f"... and {len(review.games) - _MOST_GAMES:,} more games, which --json lists.", ""]
    return "\n".join([*lines, *text_table(player_rows(review)), MARKS_EXPLAINED])


def player_rows(review: Review) -> list[list[str]]:
    rows = [["", "games", "moves", "best", "slower", "blunders", "accuracy", "95% interval"]]
    for player in review.players:
        counts = [f"{count:,}" for count in (player.games, player.moves, player.best, player.slower, player.blunders)]
        accuracy = [figure("good_move_rate", player.accuracy), interval("good_move_rate", player.accuracy)]
        rows.append([printable(player.name), *counts, *accuracy])
    return rows


def _game_lines(number: int, game: ReviewedGame) -> list[str]:
    marked_moves = " ".join(f"{move.column}{MARKS[move.verdict]}" for move in game.plies)
    title = f"Game {number}: {game.first} against {game.second}"
    return [printable(title), f"  {marked_moves}", f"  {printable(game.summary)}"]
