"""Time what the packaged database makes fast, beside BitBully with its 12-ply book, and check that they agree.

Needs `pip install bitbully`. With no names, it runs every measurement. Exits with 1 on a disagreement.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import bitbully
import click
import numpy as np

from c4oracle.db import Oracle
from c4oracle.rl_eval import match
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Position, game_for
from c4oracle.solver.common.arrays import NO_ACTION, Cells, States, first_occurrences
from c4oracle.solver.scores import NO_SCORE

GAME = game_for("7x6")
BOOK_PLY = 12
THREAD_COUNTS = (1, 2)
NAMES = ("lookup", "start", "single", "selfplay", "moves", "games", "deepest")
SELF_PLAYER = "alphazero:4+temperature=0.7"
LATE_PLY = 30
DEEPEST_SAMPLE = 20_000


class Timing(NamedTuple):
    seconds: float
    result: Any


def timed(work: Callable[[], Any]) -> Timing:
    began = time.perf_counter()
    result = work()
    return Timing(time.perf_counter() - began, result)


def timed_in_turn(works: list[Callable[[], Any]], rounds: int) -> list[Timing]:
    """The median time and the first result of each. They take turns, so that a drift in speed touches all alike."""
    table = [[timed(work) for work in works] for _ in range(rounds)]
    return [Timing(statistics.median(run.seconds for run in runs), runs[0].result) for runs in zip(*table, strict=True)]


def require_agreement(ours: object, theirs: object) -> None:
    if ours != theirs:
        raise click.ClickException("c4oracle and BitBully disagree")


def print_times(work: str, ours: float, theirs: float) -> None:
    print(f"{work:52}{ours:14,.2f}{theirs:12,.2f} {'s':8}{theirs / ours:7.1f}", flush=True)


def print_rates(work: str, ours: float, theirs: float, unit: str) -> None:
    print(f"{work:52}{ours:14,.0f}{theirs:12,.0f} {unit:8}{ours / theirs:7.1f}", flush=True)


def warm_oracle(threads: int) -> Oracle:
    """Compiled, with an empty search table."""
    oracle = Oracle(threads=threads)
    oracle.searcher.prepare()
    return oracle


def peer_boards(states: States) -> list[Any]:
    histories, _ = GAME.histories(states)
    return [bitbully.Board(actions[actions != NO_ACTION].tolist()) for actions in histories]


def stored_sample(oracle: Oracle, count: int) -> States:
    """Positions of the database, half of them mirrored."""
    assert oracle.database
    rng = np.random.default_rng(0)
    stored = np.concatenate([block.keys for ply in range(BOOK_PLY + 1) for block in oracle.database.scan(ply)])
    states = rng.choice(stored, count)
    mirrored = GAME.transform(states, GAME.symmetries[0])
    return np.where(rng.random(count) < 0.5, states, mirrored)


def measure_lookup() -> None:
    """BitBully gets ply 12 alone, which is its fastest; once with its boards made beforehand, and once from arrays."""
    oracle = Oracle()
    peer = bitbully.BitBully()
    states = stored_sample(oracle, 1_000_000)
    boards = GAME.cells(states)
    peer_rows = np.flatnonzero(GAME.plies(states) == BOOK_PLY)[:100_000]
    made_boards = peer_boards(states[peer_rows])
    marks = boards[peer_rows] % 3  # the first player is to move, so its stones become 1 and the other's 2

    ours, from_boards, from_arrays = timed_in_turn(
        [
            lambda: oracle.label(boards, moves=False).scores,
            lambda: [peer.mtdf(board) for board in made_boards],
            lambda: [peer.mtdf(bitbully.Board(cells)) for cells in marks.tolist()],
        ],
        rounds=5,
    )
    for source, theirs in (("arrays", from_arrays), ("its own boards", from_boards)):
        require_agreement(ours.result[peer_rows].tolist(), theirs.result)
        our_rate = len(states) / ours.seconds
        their_rate = len(peer_rows) / theirs.seconds
        print_rates(f"look-up; BitBully from {source}", our_rate, their_rate, "/s")


def measure_start() -> None:
    commands = [
        [str(Path(sys.executable).with_name("c4oracle")), "analyze", "4453"],
        [sys.executable, "-c", "import bitbully as b; print(b.BitBully().mtdf(b.Board([3, 3, 4, 2])))"],
    ]
    ours, theirs = timed_in_turn([partial(subprocess.check_output, command) for command in commands], rounds=21)
    print_times("whole process: analyze 4453; BitBully's one score", ours.seconds, theirs.seconds)


def print_call_times(work: str, ours: float, theirs: float) -> None:
    print(f"{work:52}{1e6 * ours:14,.1f}{1e6 * theirs:12,.1f} {'us':8}{theirs / ours:7.2f}", flush=True)


def self_play_positions(games: int) -> Games:
    """Distinct and unfinished."""
    played = match(SELF_PLAYER, SELF_PLAYER, games, openings=0, analyse=False)
    positions, _ = Games.of(GAME, [record.moves for record in played.records]).steps()
    return positions[first_occurrences(positions.states)]


def measure_single_calls() -> None:
    """Both solvers have met the positions before, so the median round is the cost of a call. The first is shown too."""
    met = self_play_positions(1000)
    for work, games in (("ply 12", met[met.plies == BOOK_PLY]), ("ply 30 or later", met[met.plies >= LATE_PLY])):
        oracle = warm_oracle(threads=1)
        peer = bitbully.BitBully()
        moves = games.moves()
        calls = {
            "Position": partial(each, oracle.score, [Position.from_moves(game) for game in moves]),
            "move string": partial(each, oracle.score, moves),
        }
        their_call = partial(each, peer.mtdf, peer_boards(games.states))
        first_rounds = timed_in_turn([calls["Position"], their_call], rounds=1)
        print_call_times(f"one score, {work}, first time", *(run.seconds / len(games) for run in first_rounds))
        *ours, theirs = timed_in_turn([*calls.values(), their_call], rounds=9)
        for form, timing in zip(calls, ours, strict=True):
            require_agreement(timing.result, theirs.result)
            print_call_times(
                f"one score, {work}, of a {form}", timing.seconds / len(games), theirs.seconds / len(games)
            )


def each(function: Callable[[Any], Any], items: list[Any]) -> list[Any]:
    return [function(item) for item in items]


def measure_self_play() -> None:
    """Each run has a new Oracle, with an empty search table and nothing of the database decoded."""
    games = self_play_positions(100)
    boards = games.cells()
    theirs = timed(partial(each, bitbully.BitBully().score_all_moves, peer_boards(games.states)))
    for weak in (False, True):
        runs = [timed(partial(warm_oracle(threads=1).label, boards, weak=weak)) for _ in range(3)]
        expected = [
            {action: np.sign(score) if weak else score for action, score in row.items()} for row in theirs.result
        ]
        require_agreement([legal_move_scores(row) for row in runs[0].result.move_scores.tolist()], expected)
        seconds = statistics.median(run.seconds for run in runs)
        work = f"all move {'values' if weak else 'scores'} of {len(games):,} self-play positions"
        print_rates(work, len(games) / seconds, len(games) / theirs.seconds, "/s")
    calls = timed(partial(each, warm_oracle(threads=1).move_scores, games.moves()))
    print_rates(
        "the same by a `move_scores` call for each", len(games) / calls.seconds, len(games) / theirs.seconds, "/s"
    )


def measure_deepest() -> None:
    """A check more than a timing: seeded samples of the deepest scores and values, which BitBully has to search."""
    oracle = Oracle()
    assert oracle.database
    look_ups = {max(oracle.database.plies): oracle.stored_scores, oracle.database.weak_depth: oracle.value_states}
    for ply, look_up in look_ups.items():
        states = GAME.uniform_states(ply, 2 * DEEPEST_SAMPLE, np.random.default_rng(ply))[:DEEPEST_SAMPLE]
        ours = timed(partial(look_up, GAME.canonical(states)))
        theirs = timed(partial(each, bitbully.BitBully().mtdf, peer_boards(states)))
        is_weak = ply == oracle.database.weak_depth
        require_agreement(ours.result.tolist(), np.sign(theirs.result).tolist() if is_weak else theirs.result)
        work = f"equal {'values' if is_weak else 'scores'} for {len(states):,} positions of ply {ply}"
        print_times(work, ours.seconds, theirs.seconds)
    if oracle.nodes:
        raise click.ClickException("some were searched, and not looked up")


def read_kaggle_boards(path: Path) -> Cells:
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    marks = np.array([row["board"] for row in rows]).reshape(-1, 6, 7)
    first_players_view = np.where(marks == 2, -1, marks)
    plies = np.count_nonzero(marks, axis=(1, 2), keepdims=True)
    return np.where(plies % 2 == 0, first_players_view, -first_players_view)


def legal_move_scores(move_scores: list[int]) -> dict[int, int]:
    """In BitBully's form."""
    return {action: score for action, score in enumerate(move_scores) if score != NO_SCORE}


def measure_moves(refmoves: Path | None) -> None:
    if refmoves is None:
        print("moves: skipped without --refmoves")
        return
    boards = read_kaggle_boards(refmoves)
    peer = bitbully.BitBully()
    made_boards = peer_boards(Oracle().states_of(boards))
    theirs = timed(lambda: [peer.score_all_moves(board) for board in made_boards])
    for threads in THREAD_COUNTS:
        ours = timed(partial(warm_oracle(threads).label, boards))
        require_agreement([legal_move_scores(row) for row in ours.result.move_scores.tolist()], theirs.result)
        print_times(f"all move scores of {len(boards):,} positions, threads: {threads}", ours.seconds, theirs.seconds)


def peer_beats_random(peer: Any, rng: np.random.Generator) -> bool:
    board = bitbully.Board()
    while not board.is_game_over():
        peer_moves = board.count_tokens() % 2 == 0
        board.play(peer.best_move(board) if peer_moves else int(rng.choice(board.legal_moves())))
    return bool(board.winner() == 1)


def measure_games() -> None:
    """The perfect player moves first, and wins as fast as it can."""
    count = 2000
    peer = bitbully.BitBully()
    rng = np.random.default_rng(0)
    theirs = timed(lambda: sum(peer_beats_random(peer, rng) for _ in range(count)))
    require_agreement(count, theirs.result)
    for threads in THREAD_COUNTS:
        ours = timed(partial(match, "perfect", "random", count, first="a", openings=0, oracle=warm_oracle(threads)))
        require_agreement(ours.result.wins, theirs.result)
        work = f"perfect against random, analysed, threads: {threads}"
        print_rates(work, count / ours.seconds, count / theirs.seconds, "games/s")


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--refmoves", type=click.Path(exists=True, path_type=Path), help="Kaggle's refmoves1k.jsonl.")
def main(names: tuple[str, ...], refmoves: Path | None) -> None:
    measurements: dict[str, Callable[[], None]] = {
        "lookup": measure_lookup,
        "start": measure_start,
        "single": measure_single_calls,
        "selfplay": measure_self_play,
        "moves": partial(measure_moves, refmoves),
        "games": measure_games,
        "deepest": measure_deepest,
    }
    print(f"{'work':52}{'c4oracle':>14}{'BitBully':>12} {'':8}{'ratio':>7}")
    for name in names or NAMES:
        measurements[name]()


if __name__ == "__main__":
    main()
