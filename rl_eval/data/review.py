"""Marking each move of played games against perfect play."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import islice, starmap
from typing import ClassVar, TypeAlias, Unpack

import numpy as np

from c4oracle.rl_eval.agents.load import truth_for
from c4oracle.rl_eval.core import stats
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.results import IllustratedDocument, Part
from c4oracle.rl_eval.core.stats import Estimate
from c4oracle.rl_eval.data.in_reach import shared_by
from c4oracle.rl_eval.readers.formats.kaggle_replays import SEAT_NAMES, Episode
from c4oracle.rl_eval.readers.notation import looks_like_moves
from c4oracle.rl_eval.readers.options import Reading, ReadingOptions
from c4oracle.rl_eval.readers.played_games import read_episodes
from c4oracle.rl_eval.readers.positions import Skip, log_skipped
from c4oracle.rl_eval.readers.source import open_source
from c4oracle.solver import Board, Game, InputError, PositionError, Truth
from c4oracle.solver.common.arrays import Integers, Mask, Scores, States, slices
from c4oracle.solver.common.checks import named_keywords, whole_number
from c4oracle.solver.common.move_text import linked_moves
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.progress import Progress, Stage
from c4oracle.solver.common.text import quoted
from c4oracle.solver.scores import NO_SCORE, describe

MAX_GAMES = 100_000
_GAMES_AT_ONCE = 200


class ReviewedMove(Part, frozen=True):
    number: int
    column: int
    score: int | None
    """None if it is out of reach."""
    result: str
    verdict: str
    """`best`; `slower`, if it kept the result; `blunder`; `opening`, if nobody chose it; or `unproved`."""
    best_score: int | None = None
    """With the next two, for a move that is `slower` or a `blunder`."""
    best_result: str | None = None
    best_columns: list[int] | None = None


_MoveMaker: TypeAlias = Callable[..., ReviewedMove]
"""`_reviewed_move`, with its board filled in."""


class ReviewedGame(Part, frozen=True):
    moves: str
    first: str
    second: str
    winner: int | None
    finished: bool
    forfeit: bool
    losing_move: int | None
    """The number of the loser's last blunder, unless a later move of the loser's is unproved."""
    summary: str
    plies: list[ReviewedMove]
    opening_plies: int
    """How many of its first moves neither player chose."""


class PlayerTotals(Part, frozen=True):
    name: str
    games: int
    moves: int
    """Those that it chose, so none of an opening."""
    best: int
    slower: int
    blunders: int
    accuracy: Estimate | None
    """The share of its proved moves that kept the result. In a game that it forfeited, none did."""
    forfeits: int
    unproved: int
    """Those of its moves that are out of reach."""


class Review(IllustratedDocument, kw_only=True):
    """The result of `review`: the totals of each of the `players`, and each move's verdict in `games`."""

    KIND: ClassVar[str] = "review"

    board: str
    players: list[PlayerTotals]
    games: list[ReviewedGame]

    def __repr__(self) -> str:
        moves = sum(player.moves for player in self.players)
        blunders = sum(player.blunders for player in self.players)
        unproved = f", unproved={self.unproved}" if self.unproved else ""
        return f"<Review: games={len(self.games)}, moves={moves}, blunders={blunders}{unproved}>"

    @property
    def forfeits(self) -> int:
        """The number of games that were forfeited."""
        return sum(player.forfeits for player in self.players)

    @property
    def unproved(self) -> int:
        """The number of chosen moves that are out of reach."""
        return sum(player.unproved for player in self.players)


@named_keywords
def review(
    games: PathLike | Sequence[PathLike],
    *,
    openings: int = 0,
    skip_invalid: bool = False,
    oracle: Truth | None = None,
    progress: Progress | None = None,
    **reading: Unpack[ReadingOptions],
) -> Review:
    """Mark each move as best, slower or a blunder, and name the move that lost. See docs/data.md.

    A move that is out of reach is `unproved`. The moves divide the oracle's `max_nodes`, down to a 600th each.

    Args:
        games: One or several of: a move string, a file of them, a Kaggle episode file.
        openings: How many first moves nobody chose, in a game that does not state its `opening_plies`.
            They are left out of every count.
        skip_invalid: Log each bad row and leave it out. A log's game goes on after a move into a full column.
        oracle: Sets the board, and scores the moves. The default is an `Oracle` on 7x6.
        progress: Called with the stage, the games done, and their total. It may raise to cancel.
        **reading: How to read the games, as in `label_file`.

    Raises:
        PositionError: For an illegal game. The message gives its place.
        InputError: For an unreadable file, a bad length of an opening, no game, or more than 100,000.

    >>> review("1212131").games[0].summary
    'Won by first player. Move 6 lost it: 3 is a loss in 2, and 1 a win in 37.'
    """
    truth = truth_for(oracle)
    openings = whole_number("length of the openings", openings, 0, truth.game.max_plies)
    sources = [games] if isinstance(games, str | os.PathLike) else games
    skip = log_skipped if skip_invalid else None
    episodes = list(islice(_episodes(sources, Reading.of(truth.game, reading), openings, skip), MAX_GAMES + 1))
    if len(episodes) > MAX_GAMES:
        raise InputError(f"more than the limit of {MAX_GAMES:,} games; review them in parts")
    if not episodes:
        raise InputError("there is no game to review")
    stage = Stage(progress, "reviewing", len(episodes))
    make_move = cache(partial(_reviewed_move, truth.board))  # equal moves share one object, and most recur
    truth = shared_by(truth, sum(len(episode.actions) for episode in episodes))
    reviewed = []
    for rows in slices(len(episodes), _GAMES_AT_ONCE):
        with stage.batch(len(episodes[rows])):
            reviewed += _reviewed_games(episodes[rows], truth, make_move)
    return Review(board=str(truth.board), players=_totals(reviewed), games=reviewed)


def _episodes(sources: Sequence[PathLike], reading: Reading, openings: int, skip: Skip | None) -> Iterator[Episode]:
    for source in sources:
        if isinstance(source, str) and _is_typed_game(source, reading.board):
            yield _episode_from_text(source, reading.game, reading.zero_based).with_opening(openings)
        else:
            with open_source(source) as opened:
                yield from read_episodes(opened, reading, openings, skip)


def _is_typed_game(text: str, board: Board) -> bool:
    has_moves = looks_like_moves(text, board) or linked_moves(text) is not None
    return has_moves and not os.path.exists(text)


def _episode_from_text(text: str, game: Game, zero_based: bool) -> Episode:
    try:
        actions = game.parse_moves(text, zero_based)
        game.check_moves(actions)
    except PositionError as error:
        raise PositionError(f"{quoted(text)} is not a file, nor a game: {error}") from None
    return Episode(actions, SEAT_NAMES, forfeit=False)


def _reviewed_games(episodes: list[Episode], truth: Truth, make_move: _MoveMaker) -> list[ReviewedGame]:
    games = Games.from_histories(truth.game, truth.game.pad([episode.actions for episode in episodes]))
    opening_plies = np.array([episode.opening_plies for episode in episodes])
    moves = _reviewed_moves(games, opening_plies, truth, make_move)
    by_game = zip(episodes, games.moves(), games.winners.tolist(), games.finished.tolist(), strict=True)
    return [
        _reviewed_game(truth.game, episode, text, list(islice(moves, len(episode.actions))), winner, finished)
        for episode, text, winner, finished in by_game
    ]


def _reviewed_moves(
    games: Games, opening_plies: Integers, truth: Truth, make_move: _MoveMaker
) -> Iterator[ReviewedMove]:
    """Every move of every game, in order."""
    positions, origins = games.steps()
    actions = games.histories[origins, positions.plies]
    before_and_after = np.concatenate([positions.states, games.game.play(positions.states, actions)])
    best_scores, scores_after = truth.try_score_states(before_and_after).reshape(2, -1)
    scores = -scores_after  # NO_SCORE is its own negative
    was_chosen = positions.plies >= opening_plies[origins]
    falls_short = was_chosen & (scores != NO_SCORE) & (scores < best_scores)
    best_moves = np.zeros_like(positions.legal)
    best_moves[falls_short] = _proved_best(positions.states[falls_short], best_scores[falls_short], truth)
    by_move = zip(
        positions.plies.tolist(),
        actions.tolist(),
        scores.tolist(),
        best_scores.tolist(),
        map(tuple, best_moves.tolist()),
        was_chosen.tolist(),
        strict=True,
    )
    return starmap(make_move, by_move)


def _proved_best(states: States, best_scores: Scores, truth: Truth) -> Mask:
    """(N, num_actions): the actions that are proved to reach each state's score."""
    children, legal = truth.game.children(states)
    wanted = -np.broadcast_to(best_scores[:, None], legal.shape)[legal]
    is_best = np.zeros_like(legal)
    is_best[legal] = truth.try_score_states(children[legal], wanted, wanted + 1) == wanted
    return is_best


def _reviewed_move(
    board: Board, ply: int, action: int, score: int, best_score: int, is_best: tuple[bool, ...], was_chosen: bool
) -> ReviewedMove:
    verdict = "best" if was_chosen else "opening"
    if score == NO_SCORE:
        return ReviewedMove(ply + 1, action + 1, None, "unproved", "unproved" if was_chosen else verdict)
    if was_chosen and score != best_score and not any(is_best):
        verdict = "unproved"
    elif was_chosen and score < best_score:
        verdict = "slower" if np.sign(score) == np.sign(best_score) else "blunder"
        best_columns = (np.flatnonzero(is_best) + 1).tolist()
        best = best_score, describe(board, ply, best_score), best_columns
        return ReviewedMove(ply + 1, action + 1, score, describe(board, ply, score), verdict, *best)
    return ReviewedMove(ply + 1, action + 1, score, describe(board, ply, score), verdict)


def _reviewed_game(
    game: Game, episode: Episode, text: str, moves: list[ReviewedMove], winner: int, finished: bool
) -> ReviewedGame:
    forfeit = episode.forfeit and not finished
    losing_move = None
    if forfeit:
        winner = 2 - len(moves) % 2
        cause = f"{episode.names[2 - winner]} forfeited{forfeit_cause(episode, game)}"
        summary = f"Won by {episode.names[winner - 1]}, by forfeit. At move {len(moves) + 1}, {cause}."
    elif winner:
        # The loser's last blunder is the one that stood: it left a lost game, and the winner never let go.
        losers_moves = moves[2 - winner :: 2]
        suspect = next((move for move in reversed(losers_moves) if move.verdict in ("blunder", "unproved")), None)
        losing_move = suspect if suspect and suspect.verdict == "blunder" else None
        summary = f"Won by {episode.names[winner - 1]}. {_how_it_was_lost(game, suspect, episode.opening_plies)}"
    else:
        summary = "A draw." if finished else "Unfinished."
    return ReviewedGame(
        moves=text,
        first=episode.names[0],
        second=episode.names[1],
        winner=winner or None,
        finished=finished or forfeit,
        forfeit=forfeit,
        losing_move=losing_move.number if losing_move else None,
        summary=summary,
        plies=moves,
        opening_plies=episode.opening_plies,
    )


def forfeit_cause(episode: Episode, game: Game) -> str:
    """The words that follow "forfeited"."""
    if episode.illegal_column is None:
        return " by an illegal move, an error or the clock"
    if 1 <= episode.illegal_column <= game.num_actions:
        return f" by an illegal move in {game.move_noun} {game.action_names[episode.illegal_column - 1]}"
    return f" by the illegal action {episode.illegal_column - 1}"


def _how_it_was_lost(game: Game, move: ReviewedMove | None, opening_plies: int) -> str:
    if move and move.verdict == "unproved":
        return f"Which move lost it is not proved: it was lost by force after move {move.number}, if not before."
    if move is None or move.best_columns is None:
        if opening_plies:
            return "The opening decided it: the game was won by force before either player chose a move."
        return "No move lost it: the game was won by force from the start."
    played = game.action_names[move.column - 1]
    better = " or ".join(game.action_names[column - 1] for column in move.best_columns)
    return f"Move {move.number} lost it: {played} is a {move.result}, and {better} a {move.best_result}."


def _totals(games: list[ReviewedGame]) -> list[PlayerTotals]:
    verdicts: dict[str, list[str]] = defaultdict(list)
    games_played: Counter[str] = Counter()
    forfeits: Counter[str] = Counter()
    judged: dict[str, list[str]] = defaultdict(list)
    origins: dict[str, list[int]] = defaultdict(list)
    repeats: dict[str, list[bool]] = defaultdict(list)
    first_numbers: dict[tuple[object, ...], int] = {}
    for number, game in enumerate(games):
        games_played.update({game.first, game.second})
        is_repeat = first_numbers.setdefault((game.moves, game.first, game.second, game.opening_plies), number) < number
        for seat, name in enumerate((game.first, game.second)):
            chosen = [move.verdict for move in game.plies[seat::2] if move.verdict != "opening"]
            verdicts[name] += chosen
            if game.forfeit and game.winner != seat + 1:
                forfeits[name] += 1
                chosen = ["blunder"] * (len(chosen) + 1)
            judged[name] += chosen
            origins[name] += [number] * len(chosen)
            repeats[name] += [is_repeat] * len(chosen)
    return [
        PlayerTotals(
            name=name,
            games=games_played[name],
            moves=len(own),
            best=own.count("best"),
            slower=own.count("slower"),
            blunders=own.count("blunder"),
            accuracy=_accuracy(judged[name], origins[name], repeats[name]),
            forfeits=forfeits[name],
            unproved=own.count("unproved"),
        )
        for name, own in verdicts.items()
    ]


def _accuracy(verdicts: list[str], origins: list[int], repeats: list[bool]) -> Estimate | None:
    as_array = np.array(verdicts, str)
    is_proved = as_array != "unproved"
    is_sound = as_array != "blunder"
    return stats.rate(is_sound[is_proved], np.array(origins)[is_proved], np.array(repeats, np.bool_)[is_proved])
