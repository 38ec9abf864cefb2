"""Time what the packaged database makes fast, beside BitBully with its 12-ply book, and check that they agree.

Needs `pip install bitbully`. With no names, it runs every measurement. Exits with 1 on a disagreement.
"""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import bitbully
import click
import numpy as np

from c4oracle.db import Oracle
from c4oracle.rl_eval import match
from c4oracle.solver.board import STANDARD
from c4oracle.solver.games import bitboards
from c4oracle.solver.history import histories

Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def warm_oracle(threads: int) -> Oracle:
    """Compiled, with an empty search table."""
    oracle = Oracle(threads=threads)
    oracle.searcher.prepare()
    return oracle


def peer_boards(keys: bitboards.Keys) -> list[Any]:
    return [bitbully.Board(game[game >= 0].tolist()) for game in histories(STANDARD, keys)[0]]


def agree(same: bool) -> None:
    if not same:
        raise click.ClickException("c4oracle and BitBully disagree")


def row(work: str, ours: float, theirs: float, unit: str) -> None:
    ratio, digits = (theirs / ours, 2) if unit == "s" else (ours / theirs, 0)
    print(f"{work:52}{ours:14,.{digits}f}{theirs:12,.{digits}f} {unit:8}{ratio:7.1f}", flush=True)


def lookup(_: Path | None) -> None:
    """BitBully gets ply 12 alone, which is its fastest; once with its boards made beforehand, and once from arrays."""
    oracle, peer, rng = Oracle(), bitbully.BitBully(), np.random.default_rng(0)
    assert oracle._table
    keys = np.concatenate([block.keys for ply in range(13) for block in oracle._table.scan(ply)])
    keys = rng.choice(keys, 1_000_000)
    keys = np.where(rng.random(len(keys)) < 0.5, keys, bitboards.mirrored(STANDARD, keys))
    boards, deepest = bitboards.to_arrays(STANDARD, keys), np.flatnonzero(bitboards.plies(STANDARD, keys) == 12)[:100_000]
    made, marks = peer_boards(keys[deepest]), boards[deepest] % 3
    ours, prepared, from_arrays = [], [], []
    for _ in range(5):
        ours.append(timed(lambda: oracle.label(boards, moves=False).scores))
        prepared.append(timed(lambda: [peer.mtdf(board) for board in made]))
        from_arrays.append(timed(lambda: [peer.mtdf(bitbully.Board(cells)) for cells in marks.tolist()]))
    agree(ours[0][1][deepest].tolist() == prepared[0][1] == from_arrays[0][1])
    rate = len(keys) / statistics.median(seconds for seconds, _ in ours)
    for name, runs in (("arrays", from_arrays), ("its own boards", prepared)):
        row(f"look-up; BitBully from {name}", rate, len(made) / statistics.median(seconds for seconds, _ in runs), "/s")


def start(_: Path | None) -> None:
    ours = [str(Path(sys.executable).with_name("c4oracle")), "analyze", "4453"]
    theirs = [sys.executable, "-c", "import bitbully as b; print(b.BitBully().mtdf(b.Board([3, 3, 4, 2])))"]
    runs = [[timed(lambda c=command: subprocess.check_output(c))[0] for command in (ours, theirs)] for _ in range(21)]
    row("whole process: analyze 4453; BitBully's one score", *np.median(runs, axis=0), "s")


def moves(refmoves: Path | None) -> None:
    if refmoves is None:
        print("moves: skipped without --refmoves")
        return
    rows = [json.loads(line) for line in refmoves.read_text().splitlines()]
    marks = np.array([row["board"] for row in rows]).reshape(-1, 6, 7)
    boards = np.where(marks == 2, -1, marks) * (-1) ** np.count_nonzero(marks, axis=(1, 2))[:, None, None]
    peer, made = bitbully.BitBully(), peer_boards(Oracle().states_of(boards))
    theirs, answers = timed(lambda: [peer.score_all_moves(board) for board in made])
    for threads in (1, 2):
        oracle = warm_oracle(threads)
        ours, labels = timed(lambda oracle=oracle: oracle.label(boards))
        agree(answers == [{a: s for a, s in enumerate(row) if s != -128} for row in labels.move_scores.tolist()])
        row(f"all move scores of {len(rows):,} positions, threads: {threads}", ours, theirs, "s")


def games(_: Path | None) -> None:
    """The perfect player moves first, and wins as fast as it can."""
    peer, rng, count = bitbully.BitBully(), np.random.default_rng(0), 2000

    def game() -> int:
        board = bitbully.Board()
        while not board.is_game_over():
            board.play(int(rng.choice(board.legal_moves())) if board.count_tokens() % 2 else peer.best_move(board))
        return int(board.winner() == 1)

    theirs, wins = timed(lambda: sum(game() for _ in range(count)))
    for threads in (1, 2):
        oracle = warm_oracle(threads)
        ours, result = timed(lambda oracle=oracle: match("perfect", "random", count, first="a", oracle=oracle))
        agree(wins == result.wins == count)
        row(f"perfect against random, analysed, threads: {threads}", count / ours, count / theirs, "games/s")


MEASUREMENTS = {measure.__name__: measure for measure in (lookup, start, moves, games)}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(MEASUREMENTS)))
@click.option("--refmoves", type=click.Path(exists=True, path_type=Path), help="Kaggle's refmoves1k.jsonl.")
def main(names: tuple[str, ...], refmoves: Path | None) -> None:
    print(f"{'work':52}{'c4oracle':>14}{'BitBully':>12} {'':8}{'ratio':>7}")
    for name in names or MEASUREMENTS:
        MEASUREMENTS[name](refmoves)


if __name__ == "__main__":
    main()
