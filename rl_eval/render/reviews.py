"""A review as plain text."""

from c4oracle.rl_eval.core.documents import as_text
from c4oracle.rl_eval.data.reviewing import Review, ReviewedGame, ReviewedMove
from c4oracle.rl_eval.render.figures import figure, interval
from c4oracle.rl_eval.render.moves import is_readable, move_name
from c4oracle.solver.common.text import counted, printable, text_table

_MARKED = {"best": "{}", "slower": "{}?!", "blunder": "{}??", "opening": "({})", "unproved": "{}~"}
_MARKS_EXPLAINED = "?? changed the result; ?! kept it, but won later or lost sooner."
_OPENINGS_EXPLAINED = "Moves in brackets are the opening, which nobody chose. They are in no count."
_MOST_GAMES = 20


@as_text.register
def review_text(review: Review) -> str:
    lines = []
    for number, game in enumerate(review.games[:_MOST_GAMES], 1):
        lines += [*_game_lines(review.board, number, game), ""]
    if len(review.games) > _MOST_GAMES:
        lines += [f"... and {len(review.games) - _MOST_GAMES:,} more games, which --json lists.", ""]
    return "\n".join([*lines, *text_table(player_rows(review)), *marks_explained(review)])


def marked_move(board: str, move: ReviewedMove) -> str:
    return _MARKED[move.verdict].format(move_name(board, move.column))


def marks_explained(review: Review) -> list[str]:
    has_openings = any(game.opening_plies for game in review.games)
    lines = [_MARKS_EXPLAINED, _OPENINGS_EXPLAINED] if has_openings else [_MARKS_EXPLAINED]
    if review.unproved:
        unproved = counted(review.unproved, "move")
        lines.append(f"~ is unproved: {unproved} out of reach, and not in the accuracy. --max-nodes allows more.")
    return lines


def player_rows(review: Review) -> list[list[str]]:
    names = ["games", "moves", "best", "slower", "blunders", *(["unproved"] if review.unproved else [])]
    rows = [["", *names, "accuracy", "95% interval"]]
    for player in review.players:
        counts = [f"{getattr(player, name):,}" for name in names]
        accuracy = [figure("good_move_rate", player.accuracy), interval("good_move_rate", player.accuracy)]
        rows.append([printable(player.name), *counts, *accuracy])
    return rows


def _game_lines(board: str, number: int, game: ReviewedGame) -> list[str]:
    if is_readable(board, game.moves):
        marked_moves = " ".join(marked_move(board, move) for move in game.plies)
    else:
        marked_moves = " ".join(_MARKED[move.verdict].format(move.column) for move in game.plies)
    title = f"Game {number}: {game.first} against {game.second}"
    return [printable(title), f"  {marked_moves}", f"  {printable(game.summary)}"]
