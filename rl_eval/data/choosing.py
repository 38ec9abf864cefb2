"""Choosing the positions of a data set: uniformly within each ply, or from games."""

import itertools
import logging
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import play_out, random_games
from c4oracle.rl_eval.suites.held_out import is_held_out
from c4oracle.solver import Game, InputError, Truth
from c4oracle.solver.common.arrays import Array, Integers, States, first_occurrences, is_among
from c4oracle.solver.common.checks import whole_number
from c4oracle.solver.common.outputs import PathLike, is_stream, write_text
from c4oracle.solver.common.progress import Stage
from c4oracle.solver.common.scratch import hidden_beside

_BARREN_ROUNDS = 12  # after this many in a row with nothing new, the positions have run out


class Drawn(NamedTuple):
    games: Games
    origins: Integers
    """The number of the game that each position is from."""

    def part(self, rows: slice | Array) -> "Drawn":
        return Drawn(self.games[rows], self.origins[rows])

    @classmethod
    def join(cls, parts: Sequence["Drawn"]) -> "Drawn":
        games = Games.join(parts[0].games.game, [part.games for part in parts])
        return cls(games, np.concatenate([part.origins for part in parts]))


def ply_range(game: Game, min_ply: int, max_ply: int | None) -> range:
    """The plies of unfinished games between these two. Raises InputError if there are none."""
    latest = game.max_plies - 1
    first = whole_number("first ply", min_ply, 0, latest)
    last = whole_number("last ply", latest if max_ply is None else min(max_ply, latest), first, latest)
    return range(first, last + 1)


def uniform_rounds(game: Game, plies: range, size: int, rng: np.random.Generator) -> Iterator[Drawn]:
    """Endless batches, fit for a set of this size. Each ply is equally likely, and each position within a ply."""
    count = min(max(size, 300), 100_000)
    for round_number in itertools.count():
        counts = rng.multinomial(count, np.full(len(plies), 1 / len(plies))).tolist()
        by_ply = [game.uniform_states(ply, wanted, rng) for ply, wanted in zip(plies, counts, strict=True)]
        states = rng.permutation(np.concatenate(by_ply))
        histories, _ = game.histories(states)
        yield Drawn(Games(game, states, histories), round_number * count + np.arange(len(states)))


def played_rounds(
    game: Game, players: Sequence[Agent], plies: range, size: int, rng: np.random.Generator, opening_plies: int = 0
) -> Iterator[Drawn]:
    """Endless batches, fit for a set of this size, from games among the players after up to so many random plies."""
    count = min(max(size // min(len(plies), 8), 100), 5000)
    for round_number in itertools.count():
        seating = rng.integers(len(players), size=(count, 2))
        start = Games.start(game, count)
        if opening_plies:
            start = random_games(game, rng.integers(opening_plies + 1, size=count), rng)
        played = play_out(start, players, seating, rng, until=np.full(count, plies.stop))
        positions, origins = played.games.steps()
        rows = rng.permutation(np.flatnonzero((positions.plies >= plies.start) & (positions.plies < plies.stop)))
        yield Drawn(positions[rows], round_number * count + origins[rows])


def without_held_out(rounds: Iterator[Drawn]) -> Iterator[Drawn]:
    """The rounds without the positions that grades ask about."""
    return (drawn.part(~is_held_out(drawn.games)) for drawn in rounds)


def unseen_rounds(rounds: Iterator[Drawn], excluded: States) -> Iterator[Drawn]:
    """The rounds without repeats, twins, or any of the sorted `excluded`. They end when the positions run out."""
    seen = excluded
    barren_rounds = 0
    while barren_rounds < _BARREN_ROUNDS:
        drawn = next(rounds)
        canonical = drawn.games.canonical
        rows = _unseen_rows(canonical, seen)
        seen = _joined(seen, canonical[rows])
        barren_rounds = 0 if len(rows) else barren_rounds + 1
        yield drawn.part(rows)


def take_distinct(
    rounds: Iterator[Drawn], size: int, excluded: States, balance_by: Truth | None, stage: Stage
) -> Drawn:
    """Positions of which no two are twins, and none is among the sorted `excluded`. Fewer than `size` if they run out.

    With `balance_by`, a third each are lost, drawn and won.
    """
    missing = np.array([(size + part) // 3 for part in range(3)] if balance_by else [size])
    seen = excluded
    parts = []
    barren_rounds = 0
    while missing.any() and barren_rounds < _BARREN_ROUNDS:
        drawn = next(rounds)
        canonical = drawn.games.canonical
        rows = _unseen_rows(canonical, seen)
        kinds = balance_by.value_states(canonical[rows]) + 1 if balance_by else np.zeros(len(rows), np.int8)
        by_kind = [rows[kinds == kind][:wanted] for kind, wanted in enumerate(missing)]
        missing -= [len(chosen) for chosen in by_kind]
        rows = np.concatenate(by_kind)
        seen = _joined(seen, canonical[rows])
        barren_rounds = 0 if len(rows) else barren_rounds + 1
        parts.append(drawn.part(rows))
        stage.advance(len(rows))
    return Drawn.join(parts)


def _unseen_rows(canonical: States, seen: States) -> Integers:
    rows = first_occurrences(canonical)
    return rows[~is_among(canonical[rows], seen)]


def _joined(sorted_states: States, more: States) -> States:
    return np.sort(np.concatenate([sorted_states, more]), kind="stable")


def with_images(drawn: Drawn) -> Drawn:
    """The positions, followed by each image that differs from them."""
    images = [Drawn(drawn.games.transformed(symmetry), drawn.origins) for symmetry in drawn.games.game.symmetries]
    everything = Drawn.join([drawn, *images])
    return everything.part(first_occurrences(everything.games.states))


# The seed of a data set. Two sets that were made with the same default would share their positions.

_SEED_BITS = 32
_log = logging.getLogger("c4oracle")


def fresh_seed() -> int:
    """It is logged, so that the work can be repeated."""
    seed = secrets.randbits(_SEED_BITS)
    _log.info("Drawing with --seed %s.", seed)
    return seed


@contextmanager
def seed_for(output: PathLike, given: int | None) -> Iterator[int]:
    """The seed that was given, or a fresh one. That is kept beside the output until the work is done or refused."""
    if given is not None or is_stream(output):
        yield fresh_seed() if given is None else given
        return
    path = hidden_beside(Path(output).expanduser(), "seed")
    if path.exists():
        seed = whole_number(f"seed in {path}", path.read_bytes(), 0, 2**_SEED_BITS)
        _log.info("Going on with --seed %s.", seed)
    else:
        seed = fresh_seed()
        write_text(path, str(seed))
    try:
        yield seed
    except InputError:
        path.unlink(missing_ok=True)
        raise
    path.unlink(missing_ok=True)
