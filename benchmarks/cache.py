"""What a cache and a resume file add to the CPU time of work that they cannot help. With no names, it runs both."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from benchmarks.costs import GAME
from c4oracle.db import Oracle
from c4oracle.db.cache import Cache
from c4oracle.db.format.blocks import Block
from c4oracle.db.format.journal_table import JOURNAL_POSITIONS
from c4oracle.db.resuming import resumable
from c4oracle.rl_eval import label_file
from c4oracle.rl_eval.core.playing import random_games
from c4oracle.solver import Position, SearchTask, Truth
from c4oracle.solver.common.arrays import Scores, States, distinct

ENTRIES = 10_000_000
ROWS = 1_000_000
TARGET = 0.15
MIDDLE_PLIES = range(15, 23)
LATE_PLIES = range(30, 37)
CACHED_PLIES = range(MIDDLE_PLIES.start, LATE_PLIES.stop)
TURNS = 20
"""The two sides of a comparison alternate this many times."""


class Seconds(NamedTuple):
    """CPU time for the same work."""

    without: float
    cached: float


def cpu_seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def report(name: str, seconds: Seconds, count: int) -> None:
    overhead = seconds.cached / seconds.without - 1
    verdict = "met" if overhead < TARGET else "MISSED"
    without, cached = (1e6 * total / count for total in seconds)
    print(f"{name} ({count:,}): {without:.1f} us each without, {cached:.1f} us with: {overhead:+.0%}, target {verdict}")


def random_layers(plies: range, count: int, rng: np.random.Generator) -> Iterator[States]:
    """For each ply, up to `count` distinct canonical positions of random play that need a search."""
    states = GAME.start(1)
    for ply in range(1, plies.stop):
        children, legal = GAME.children(rng.choice(states, count // 2))
        states = distinct(GAME.canonical(children[legal]))
        states = states[~GAME.can_win(states)]
        states = rng.permutation(states)[:count]
        if ply in plies:
            yield states


def draw_queries(plies: range, count: int, rng: np.random.Generator) -> States:
    return rng.permutation(np.concatenate(list(random_layers(plies, count // len(plies), rng))))


def placeholders(keys: States, rng: np.random.Generator) -> Block:
    return Block(np.sort(keys), rng.integers(-3, 4, len(keys), np.int8))


def make_cache(path: Path, entries: int, queries: States, rng: np.random.Generator) -> None:
    """Placeholder scores for positions other than the queries. A twentieth of them are in the journal."""
    table = Cache(path, GAME.board).table
    recent = []
    for ply, keys in zip(CACHED_PLIES, random_layers(CACHED_PLIES, entries // len(CACHED_PLIES), rng), strict=True):
        keys = keys[~np.isin(keys, queries[GAME.plies(queries) == ply])]
        recent.append(keys[: len(keys) // 20].copy())
        with table.editing(len(keys)) as edit:
            edit.merge(ply, placeholders(keys[len(keys) // 20 :], rng))
    table.append(placeholders(np.concatenate(recent), rng))
    print(f"a cache of {table.manifest.positions:,} positions, in {path.stat().st_size / 1e6:.0f} MB")


def ask_singly(oracle: Oracle, states: States) -> float:
    positions = [Position(GAME.board, key) for key in states.tolist()]
    return cpu_seconds(lambda: list(map(oracle.score, positions)))


def ask_at_once(oracle: Oracle, states: States) -> float:
    return cpu_seconds(lambda: oracle.score_states(states))


def compare(ask: Callable[[Oracle, States], float], plain: Oracle, cached: Oracle, states: States) -> Seconds:
    """The two answer each part in turn, and take turns to go first. The last save counts."""
    assert cached.cache
    seconds = {plain: 0.0, cached: 0.0}
    for turn, part in enumerate(np.array_split(states, TURNS)):
        for oracle in (plain, cached) if turn % 2 else (cached, plain):
            seconds[oracle] += ask(oracle, part)
    return Seconds(seconds[plain], seconds[cached] + cpu_seconds(cached.cache.save))


def ready_oracle(cache: Path | None) -> Oracle:
    oracle = Oracle(threads=1, cache=cache)
    oracle.searcher.prepare().clear()
    return oracle


def misses(folder: Path, scale: float) -> None:
    """Cold is the first calls after opening, which decode the blocks; steady is those that follow."""
    rng = np.random.default_rng(0)
    middle = draw_queries(MIDDLE_PLIES, 24_000, rng)
    late = draw_queries(LATE_PLIES, 140_000, rng)
    path = folder / "cache.c4db"
    make_cache(path, int(scale * ENTRIES), np.append(middle, late), rng)
    print(f"opening it: {1000 * cpu_seconds(partial(Cache, path, GAME.board)):.0f} ms")

    plain = ready_oracle(None)
    cached = ready_oracle(path)
    for name, states in (("plies 15-22", middle), ("plies 30-36", late)):
        cold, steady, batches = np.split(states, [1000, len(states) // 2])
        report(f"{name}, single calls, cold", compare(ask_singly, plain, cached, cold), len(cold))
        report(f"{name}, single calls, steady", compare(ask_singly, plain, cached, steady), len(steady))
        report(f"{name}, {TURNS} batches, steady", compare(ask_at_once, plain, cached, batches), len(batches))

    assert cached.cache
    table = cached.cache.table
    table.append(placeholders(draw_queries(CACHED_PLIES, JOURNAL_POSITIONS, rng), rng))
    results = len(table.journal.results.keys)
    seconds = cpu_seconds(table.empty_full_journal)
    print(f"emptying a full journal ({results:,}): {seconds:.1f} s, or {1e6 * seconds / results:.1f} us more for each")


class BothWays(Truth):
    """Makes each search twice, with a resume file and without, on two tables. `label` gives it no file of its own."""

    def __init__(self, plain: Oracle, resuming: Truth) -> None:
        self.game = plain.game
        self.threads = plain.threads
        self.seconds = {plain: 0.0, resuming: 0.0}
        self._plain = plain
        self._order = [plain, resuming]

    def stored_scores(self, states: States) -> Scores:
        return self._plain.stored_scores(states)

    def search(self, task: SearchTask) -> Scores:
        self._order.reverse()
        for truth in self._order:
            began = time.process_time()
            scores = truth.search(task)
            self.seconds[truth] += time.process_time() - began
        return scores


def labelling(folder: Path, scale: float) -> None:
    """The rows of `benchmarks.costs`, labelled once. All but the searches counts for both sides."""
    rng = np.random.default_rng(0)
    rows = int(scale * ROWS)
    games = random_games(GAME, rng.choice([*range(4, 12), *range(28, 36)], rows), rng)
    lines = [f"{moves},{number}\n" for number, moves in enumerate(games.moves())]
    (folder / "in.csv").write_text("moves,id\n" + "".join(lines))

    plain = ready_oracle(None)
    with resumable(ready_oracle(None), folder / "out.csv") as resuming:
        both = BothWays(plain, resuming)
        total = cpu_seconds(partial(label_file, folder / "in.csv", folder / "out.csv", oracle=both))
    report("label, rows", Seconds(without=total - both.seconds[resuming], cached=total - both.seconds[plain]), rows)


MEASUREMENTS = {measure.__name__: measure for measure in (misses, labelling)}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(MEASUREMENTS)))
@click.option("--scale", default=1.0, help="Multiplies the cache's 10 million entries, and the million rows.")
def main(names: tuple[str, ...], scale: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in names or MEASUREMENTS:
            MEASUREMENTS[name](Path(folder), scale)


if __name__ == "__main__":
    main()
