"""Matches, ladders, exploits and reviews as plain text."""

from msgspec import UNSET

from c4oracle.rl_eval.arena.exploit import Exploits, LostGame, SeatSearch
from c4oracle.rl_eval.arena.ladder import OPENING_PLIES, Ladder
from c4oracle.rl_eval.arena.match import Match, Side
from c4oracle.rl_eval.core.results import as_text
from c4oracle.rl_eval.core.stats import Estimate
from c4oracle.rl_eval.data.review import Review, ReviewedGame, ReviewedMove
from c4oracle.rl_eval.render.formatting import (
    either_move,
    figure,
    interval,
    is_readable,
    move_name,
    percent,
    split_moves,
)
from c4oracle.rl_eval.render.links import first_mistake_link, lost_game_link, serve_hint, split_first_mistake
from c4oracle.solver.common.text import counted, printable, text_table

_OPENINGS = "Each game starts with {}, after which even perfect play may lose."
_LADDER_OPENINGS = _OPENINGS.format(counted(OPENING_PLIES, "random move"))


@as_text.register
def match_text(match: Match) -> str:
    return "\n".join([*match_summary(match), "", *text_table(match_rows(match))])


def match_summary(match: Match) -> list[str]:
    lines = [
        printable(f"{match.a} against {match.b}: {match.wins:,} won, {match.draws:,} drawn, {match.losses:,} lost."),
        f"Score {percent(match.score)}; games last {match.length.estimate:.1f} plies.",
    ]
    if match.openings:
        lines.append(_OPENINGS.format(counted(match.openings, "random move")))
    if match.distinct_games < match.games:
        lines.append(f"Identical games count once in the intervals, which leaves {match.distinct_games:,}.")
    return lines


def match_rows(match: Match) -> list[list[str]]:
    of_a = _side_cells(match.a, match.sides["a"], match.rates["wins"], match.rates["draws"])
    of_b = _side_cells(match.b, match.sides["b"], match.rates["losses"], match.rates["draws"])
    return [[heading, of_a[heading], of_b[heading]] for heading in of_a]


def _side_cells(name: str, side: Side, wins: Estimate, draws: Estimate) -> dict[str, str]:
    cells = {
        "": printable(name),
        "wins": percent(wins),
        "draws": percent(draws),
        "won-drawn-lost moving first": "-".join(map(str, side.first.values())),
        "forfeits": f"{side.forfeits:,}",
    }
    if side.won_starts_kept is UNSET or side.drawn_starts_kept is UNSET:
        return cells
    first_blunder = side.first_blunder_ply
    return cells | {
        "won starts kept": percent(side.won_starts_kept),
        "drawn starts kept": percent(side.drawn_starts_kept),
        "games with a blunder": f"{side.games_with_a_blunder:,}",
        "mean ply of the first": f"{first_blunder.estimate:.1f}" if first_blunder else "-",
    }


@as_text.register
def ladder_text(ladder: Ladder) -> str:
    return "\n".join([ladder_title(ladder), "", *text_table(ladder_rows(ladder)), _LADDER_OPENINGS])


def ladder_title(ladder: Ladder) -> str:
    elo = ladder.elo
    title = f"{printable(ladder.agent)}: Elo {elo.estimate:.0f} ({elo.low:.0f} to {elo.high:.0f}), where random is 0."
    forfeits = sum(rung.forfeits for rung in ladder.rungs)
    if forfeits:
        title += f" It forfeited {forfeits:,} games."
    if ladder.left_out:
        title += f" Left out, as out of reach on {ladder.board}: {' and '.join(ladder.left_out)}."
    return title


def ladder_rows(ladder: Ladder) -> list[list[str]]:
    rows = [["opponent", "Elo", "won", "drawn", "lost", "score"]]
    for rung in ladder.rungs:
        counts = [f"{count:,}" for count in (rung.elo, rung.wins, rung.draws, rung.losses)]
        rows.append([rung.opponent, *counts, percent(rung.score)])
    return rows


@as_text.register
def exploits_text(exploits: Exploits) -> str:
    lines = []
    for seat, search in exploits.seats.items():
        lines.append(f"{printable(exploits.agent)} moving {seat}: {search.summary}")
        if search.tree:
            lines += [f"  {row}" for row in text_table(tree_rows(search))]
        if search.first_mistake is not None:
            lines += _first_mistake_lines(exploits, search)
        for game in exploits.lines:
            if game.seat == seat:
                lines += _lost_game_lines(exploits, game)
        if search.forfeit is not None:
            lines.append(f"  It makes an illegal move after '{search.forfeit}'.")
    if any(line.lstrip().startswith("http") for line in lines):
        lines.append(serve_hint(exploits.board, exploits.argument))
    return "\n".join(lines)


def tree_rows(search: SeatSearch) -> list[list[str]]:
    levels = [[f"{count:,}" for count in (level.ply, level.positions, level.mistakes)] for level in search.tree]
    return [["ply", "positions", "mistakes"], *levels]


def _first_mistake_lines(exploits: Exploits, search: SeatSearch) -> list[str]:
    if not is_readable(exploits.board, search.first_mistake or ""):
        return [f"  {search.first_mistake}  ends with its first mistake"]
    return [f"  {first_mistake_text(exploits, search)}", f"    {first_mistake_link(exploits, search)}"]


def first_mistake_text(exploits: Exploits, search: SeatSearch) -> str:
    before, played = split_first_mistake(exploits, search)
    return f"{before}[{played or 'illegal'}]  is its first mistake"


def _lost_game_lines(exploits: Exploits, game: LostGame) -> list[str]:
    if not is_readable(exploits.board, game.moves):
        number = game.losing_move
        return [f"  {game.moves}  move {number} loses" if number else f"  {game.moves}"]
    return [f"  {_lost_game_text(exploits.board, game)}", f"    {lost_game_link(exploits, game)}"]


def _lost_game_text(board: str, game: LostGame) -> str:
    moves = game.moves
    number = game.losing_move
    if number is None:
        return f"{moves}  {why_no_losing_move(game)}"
    before, rest = split_moves(board, moves, number - 1)
    played, after = split_moves(board, rest, 1)
    verdict = f"{before}[{played}]{after}  move {number} loses"
    if game.best_columns is None:
        return f"{verdict}; the best move is out of reach"
    return f"{verdict}; {either_move(board, game.best_columns)} is a {game.best_result}"


def why_no_losing_move(game: LostGame) -> str:
    if game.lost_by_move is not None:
        return f"lost at move {game.lost_by_move} or before; the losing move is out of reach"
    return "lost by force from the start"


# A review as plain text.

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
    if review.forfeits:
        lines.append(
            "A forfeit throws the game away, so in the accuracy none of the loser's moves in it kept the result."
        )
    if review.unproved:
        unproved = counted(review.unproved, "move")
        lines.append(f"~ is unproved: {unproved} out of reach, and not in the accuracy. --max-nodes allows more.")
    return lines


def counts_shown(review: Review) -> list[str]:
    return [
        "games",
        "moves",
        "best",
        "slower",
        "blunders",
        *(name for name in ("forfeits", "unproved") if getattr(review, name)),
    ]


def player_rows(review: Review) -> list[list[str]]:
    names = counts_shown(review)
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
