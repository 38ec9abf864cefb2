"""A match between two agents."""

import logging
from collections.abc import Iterator
from typing import ClassVar, Unpack

import numpy as np
from msgspec import UNSET, UnsetType, to_builtins
from msgspec.structs import replace

from c4oracle.rl_eval.agents.load import load_agents, truth_for
from c4oracle.rl_eval.agents.names import AgentLike
from c4oracle.rl_eval.agents.settings import AgentSettings
from c4oracle.rl_eval.arena.blunders import NO_BLUNDER, first_blunders, impatient
from c4oracle.rl_eval.arena.duels import (
    MAX_GAMES,
    Duel,
    Tally,
    alternating_seats,
    play_duel,
)
from c4oracle.rl_eval.core.playing import usual_opening_plies
from c4oracle.rl_eval.core.results import Document, Part
from c4oracle.rl_eval.core.seeding import seeding_agents
from c4oracle.rl_eval.core.stats import Estimate
from c4oracle.solver import OutOfReachError, Truth
from c4oracle.solver.common.arrays import Array, Integers, slices
from c4oracle.solver.common.checks import named_keywords, one_of, whole_number
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.progress import Progress, Stage
from c4oracle.solver.common.tables import Columns, Kinds, note_kinds, open_writer, output_format

FIRST_PLAYERS = ("a", "b", "alternate")
_RECORDS_AT_ONCE = 16_384

_log = logging.getLogger("c4oracle")


class Side(Part, frozen=True):
    """The fields after `forfeits` are UNSET, and not in the JSON, unless the match was analysed."""

    first: dict[str, int]
    """Its `wins`, `draws` and `losses` when it moved first."""
    forfeits: int
    won_starts_kept: Estimate | UnsetType | None = UNSET
    """Of the games that it could win by force after the opening, the share that it won."""
    drawn_starts_kept: Estimate | UnsetType | None = UNSET
    first_blunder_ply: Estimate | UnsetType | None = UNSET
    """The mean over the games in which it blundered."""
    games_with_a_blunder: int | UnsetType = UNSET


class GameRecord(Part, frozen=True, kw_only=True):
    moves: str
    first: str
    second: str
    winner: int | None
    """1 or 2 for the first or the second player; None for a draw."""
    forfeit: bool
    first_blunder_a: int | UnsetType | None = UNSET
    """In an analysed match: the ply at which A first gave away value, if it did."""
    first_blunder_b: int | UnsetType | None = UNSET
    opening_plies: int
    """How many of its first moves were random."""
    illegal_column: int | None
    """The move that forfeited it, from 1."""


class Match(Document, kw_only=True):
    """The result of `match`. Counts, rates and the score are for A."""

    KIND: ClassVar[str] = "match"

    a: str
    b: str
    board: str
    games: int
    openings: int
    seed: int
    analysed: bool
    distinct_games: int
    """Games that are the same, move for move and from the same seats, count once here and in every interval."""
    wins: int
    draws: int
    losses: int
    rates: dict[str, Estimate]
    """Of `wins`, `draws` and `losses`."""
    score: Estimate
    """A draw is half a point."""
    length: Estimate
    """In plies."""
    sides: dict[str, Side]
    """Under `a` and `b`."""
    records: list[GameRecord]

    def __repr__(self) -> str:
        return f"<Match of {self.a!r} against {self.b!r}: {self.wins} won, {self.draws} drawn, {self.losses} lost>"

    def save_games(self, path: PathLike) -> None:
        """Write the games as a table that `review` reads, with the length of each one's random opening.

        Args:
            path: The file. Its extension sets the format, as in `label_file`.

        Raises:
            InputError: For an unknown format, or a path that cannot be written.
        """
        kinds = Kinds()
        for columns in self._record_batches():
            note_kinds(kinds, columns)
        with open_writer(path, output_format(path), kinds) as write:
            for columns in self._record_batches():
                write(columns)

    def _record_batches(self) -> Iterator[Columns]:
        for rows in slices(len(self.records), _RECORDS_AT_ONCE):
            batch = to_builtins(self.records[rows])
            yield {name: [record[name] for record in batch] for name in batch[0]}


@named_keywords
@seeding_agents
def match(
    a: AgentLike,
    b: AgentLike,
    games: int = 100,
    *,
    first: str = "alternate",
    openings: int | None = None,
    seed: int = 0,
    analyse: bool = True,
    patient: bool = False,
    oracle: Truth | None = None,
    progress: Progress | None = None,
    **settings: Unpack[AgentSettings],
) -> Match:
    """Play A against B. An illegal move forfeits the game. See docs/playing.md.

    Args:
        a: Anything that `load_agent` takes.
        b: Likewise.
        games: Up to a million.
        first: Who moves first: `"a"`, `"b"` or `"alternate"`.
        openings: Start after this many random plies: by default 4, or a quarter of a smaller board's cells.
            Alternating games share an opening. 0 is the empty board.
        seed: Seeds all chance.
        analyse: Find the blunders, which takes the true value of every position played. On a large board
            it is left out, with a warning and `analysed` false, as soon as one search has run out of nodes.
        patient: Analyse however long it takes, with the whole budget for each search.
        oracle: Sets the board, and finds the true values. The default is as in `load_agent`.
        progress: Called with the stage, the games done, and their total. It may raise to cancel.
        **settings: As in `load_agent`, for each agent that can take them.

    Raises:
        AgentError: If an agent cannot be loaded, or fails.
        InputError: For a bad argument.

    >>> match("perfect", "random", 10, first="a", openings=0)
    <Match of 'perfect' against 'random': 10 won, 0 drawn, 0 lost>
    """
    truth = truth_for(oracle, [a, b])
    games = whole_number("number of games", games, 1, MAX_GAMES)
    first = one_of("first player", first, FIRST_PLAYERS)
    if openings is None:
        openings = usual_opening_plies(truth.game)
    openings = whole_number("length of the openings", openings, 0, truth.game.max_plies // 2)
    agents = load_agents([a, b], truth, settings)

    seats_of_a = alternating_seats(games) if first == "alternate" else np.full(games, "ab".index(first))
    rng = np.random.default_rng(seed)
    duel = play_duel(truth.game, agents, seats_of_a, openings, rng, Stage(progress, "playing", games))
    result = _summary(duel, (agents[0].name, agents[1].name), seed)
    if not analyse:
        return result
    judge = truth if patient else impatient(truth)
    try:
        return _with_analysis(result, duel, judge, progress)
    except OutOfReachError:
        _log.warning(f"The games are not analysed: {_why_not_analysed(judge, patient)}")
        return result


def _why_not_analysed(judge: Truth, patient: bool) -> str:
    more_nodes = "--max-nodes (in Python, max_nodes)" if patient else "--analyse (in Python, patient=True)"
    return (
        f"a position on {judge.board} is out of reach of {judge.max_nodes:,} nodes, and no result is guessed.\n"
        f"To search further, give {more_nodes}. To skip it at once, give --no-analyse. "
        "Later positions need fewer nodes: start later with --openings."
    )


def _summary(duel: Duel, names: tuple[str, str], seed: int) -> Match:
    played = duel.played
    results = duel.results
    tally = Tally.of(results)
    length = duel.mean_ply(played.games.plies)
    assert length is not None

    def rate(cases: Array) -> Estimate:
        estimate = duel.rate(cases)
        assert estimate is not None
        return estimate

    openings = duel.opening_plies
    assert played.illegal_actions is not None
    by_game = zip(
        played.games.moves(),
        duel.seats_of_a.tolist(),
        played.winners.tolist(),
        played.forfeited.tolist(),
        played.illegal_actions.tolist(),
        strict=True,
    )
    return Match(
        a=names[0],
        b=names[1],
        board=str(played.games.board),
        games=len(results),
        openings=openings,
        seed=seed,
        analysed=False,
        distinct_games=duel.distinct_games,
        wins=tally.wins,
        draws=tally.draws,
        losses=tally.losses,
        rates={"wins": rate(results == 1), "draws": rate(results == 0), "losses": rate(results == -1)},
        score=duel.score,
        length=length,
        sides={"a": _side(duel, duel.seats_of_a), "b": _side(duel, 1 - duel.seats_of_a)},
        records=[
            GameRecord(
                moves=moves,
                first=names[seat_of_a],
                second=names[1 - seat_of_a],
                winner=winner or None,
                forfeit=forfeit,
                opening_plies=openings,
                illegal_column=action + 1 if forfeit else None,
            )
            for moves, seat_of_a, winner, forfeit, action in by_game
        ],
    )


def _side(duel: Duel, seats: Integers) -> Side:
    moving_first = Tally.of(duel.played.results(seats)[seats == 0])
    return Side(moving_first._asdict(), duel.forfeits(seats))


def _with_analysis(result: Match, duel: Duel, truth: Truth, progress: Progress | None) -> Match:
    played = duel.played
    stage = Stage(progress, "analysing", result.games)
    starts = played.games.until(np.full(result.games, result.openings))
    if truth.max_nodes is not None:
        with stage.batch(0):
            truth.value_states(starts.states)  # the likeliest to be out of reach, so they go first
    by_seat = first_blunders(played.games, result.openings, truth, stage)
    movers_values = truth.value_states(starts.states)
    sides = {}
    blunder_plies = []
    for name, seats in (("a", duel.seats_of_a), ("b", 1 - duel.seats_of_a)):
        start_values = np.where(starts.seats == seats, movers_values, -movers_values)
        results = played.results(seats)
        plies = by_seat[np.arange(result.games), seats]
        sides[name] = replace(
            result.sides[name],
            won_starts_kept=duel.rate(results == 1, start_values == 1),
            drawn_starts_kept=duel.rate(results >= 0, start_values == 0),
            first_blunder_ply=duel.mean_ply(plies, plies != NO_BLUNDER),
            games_with_a_blunder=int(np.count_nonzero(plies != NO_BLUNDER)),
        )
        blunder_plies.append([None if ply == NO_BLUNDER else ply for ply in plies.tolist()])
    records = [
        replace(record, first_blunder_a=ply_of_a, first_blunder_b=ply_of_b)
        for record, ply_of_a, ply_of_b in zip(result.records, *blunder_plies, strict=True)
    ]
    return replace(result, analysed=True, sides=sides, records=records)
