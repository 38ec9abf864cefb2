"""Labelled data sets for supervised training."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from c4oracle.db import Oracle
from c4oracle.db.resuming import resumable
from c4oracle.rl_eval.agents.loading import AgentLike, load_agent
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import play_out
from c4oracle.rl_eval.data.labelling import label_games
from c4oracle.rl_eval.files.labels import label_columns
from c4oracle.rl_eval.suites.suite import packaged_keys
from c4oracle.solver import Board, InputError, Solver
from c4oracle.solver.common.arrays import Integers
from c4oracle.solver.common.checks import number
from c4oracle.solver.common.outputs import PathLike, check_output
from c4oracle.solver.common.progress import Progress, portion
from c4oracle.solver.common.tables import open_writer, output_format
from c4oracle.solver.games import bitboards
from c4oracle.solver.history import histories

SPLITS = ("train", "validation", "test")
MAX_SIZE = 20_000_000
_BATCH, _BARREN_ROUNDS, _MOST_TRIES = 8192, 12, 1 << 20


class Drawn(NamedTuple):
    games: Games
    sources: Integers
    """The number of the game that each position is from."""


@cache
def _piles(board: Board) -> tuple[Integers, Integers]:
    """Every way to fill the columns, as a mask of cells, and its number of stones."""
    heights = np.indices((board.height + 1,) * board.width, np.int8).reshape(board.width, -1)
    masks = sum(((np.int64(1) << column) - 1) << action * board.stride for action, column in enumerate(heights))
    return masks, heights.sum(axis=0, dtype=np.int8)  # type: ignore[return-value]


def uniform_keys(board: Board, ply: int, count: int, rng: np.random.Generator) -> Integers:
    """Up to `count` positions, each of the ply's unfinished ones being equally likely.

    Every pile of stones and every colouring of it is equally likely, and boards that no unfinished
    game reaches are rejected.
    """
    masks, stones = _piles(board)
    masks, found, tries = masks[stones == ply], list[Integers](), 4 * count
    while (missing := count - sum(map(len, found))) > 0 and tries < 8 * _MOST_TRIES:
        occupied = rng.choice(masks, min(tries, _MOST_TRIES))
        mover, left, wanted = np.zeros_like(occupied), occupied.copy(), np.full(len(occupied), ply // 2)
        for remaining in range(ply, 0, -1):
            stone, taken = left & -left, rng.integers(remaining, size=len(left)) < wanted
            mover, left, wanted = mover | stone * taken, left ^ stone, wanted - taken
        open_game = ~(bitboards.has_four(board, mover) | bitboards.has_four(board, mover ^ occupied))
        keys = (mover + occupied + board.bottom)[open_game][: 2 * missing]
        found.append(keys[histories(board, keys)[1]][:missing])
        tries *= 3
    return np.concatenate([np.empty(0, np.int64), *found])


def _uniform_rounds(board: Board, plies: range, count: int, rng: np.random.Generator) -> Iterator[Drawn]:
    for round_number in itertools.count():
        counts = rng.multinomial(count, np.full(len(plies), 1 / len(plies)))
        parts = [uniform_keys(board, ply, int(share), rng) for ply, share in zip(plies, counts, strict=True)]
        keys = rng.permutation(np.concatenate(parts))
        yield Drawn(Games(board, keys, Games(board, keys).actions), round_number * count + np.arange(len(keys)))


def _played_rounds(
    oracle: Solver, players: Sequence[AgentLike], plies: range, count: int, rng: np.random.Generator, settings: Any
) -> Iterator[Drawn]:
    agents = [load_agent(player, oracle, **settings) for player in players]
    for round_number in itertools.count():
        seats, until = rng.integers(len(agents), size=(count, 2)), np.full(count, plies.stop)
        positions, sources = play_out(Games.start(oracle.board, count), agents, seats, rng, until).games.steps()
        rows = rng.permutation(np.flatnonzero(positions.plies >= plies.start))
        yield Drawn(positions[rows], round_number * count + sources[rows])


def draw_positions(
    oracle: Solver,
    size: int,
    plies: range,
    rng: np.random.Generator,
    players: Sequence[AgentLike] = (),
    balance: bool = False,
    exclude_suites: bool = False,
    progress: Progress | None = None,
    **settings: Any,
) -> Drawn:
    """Distinct unfinished positions, no two of them mirror twins. Fewer than `size` if they run out."""
    board = oracle.board
    if players:
        games = min(max(size // min(len(plies), 8), 100), 5000)
        rounds = _played_rounds(oracle, players, plies, games, rng, settings)
    else:
        rounds = _uniform_rounds(board, plies, min(max(size, 300), 100_000), rng)
    seen = packaged_keys(board) if exclude_suites else np.empty(0, np.int64)
    missing = np.array([(size + part) // 3 for part in range(3)] if balance else [size])
    parts, barren = list[Drawn](), 0
    while missing.any() and barren < _BARREN_ROUNDS:
        drawn = next(rounds)
        folded = drawn.games.canonical
        rows = np.sort(np.unique(folded, return_index=True)[1])
        rows = rows[np.append(seen, 0)[seen.searchsorted(folded[rows])] != folded[rows]]
        kinds = oracle.score_states(folded[rows], -1, 1) + 1 if balance else np.zeros(len(rows), np.int8)
        chosen = [rows[kinds == kind][:wanted] for kind, wanted in enumerate(missing)]
        missing, rows = missing - [len(part) for part in chosen], np.concatenate(chosen)
        seen, barren = np.sort(np.concatenate([seen, folded[rows]]), kind="stable"), 0 if len(rows) else barren + 1
        parts.append(Drawn(drawn.games[rows], drawn.sources[rows]))
        if progress:
            progress("choosing", size - int(missing.sum()), size)
    games_, sources = (
        Games.join(board, [part.games for part in parts]),
        np.concatenate([part.sources for part in parts]),
    )
    order = rng.permutation(len(sources))
    return Drawn(games_[order], sources[order])


def _split_paths(output: PathLike, split: Sequence[float] | str | None) -> dict[str, float]:
    if split is None:
        return {str(output): 1.0}
    shares = [
        number("share of a split", share, 0, 1e9) for share in (split.split(",") if isinstance(split, str) else split)
    ]
    if len(shares) not in (2, 3) or not shares[0] or str(output) == "-":
        raise InputError(
            "a split is the shares TRAIN,VALIDATION,TEST, such as 80,10,10, and needs a file to name its parts by"
        )
    path = Path(output)
    ending = "".join(path.suffixes[-2 if path.suffix in (".gz", ".zst") else -1 :])
    stem = str(path).removesuffix(ending)
    return {f"{stem}.{name}{ending}": share / sum(shares) for name, share in zip(SPLITS, shares, strict=False) if share}


def sample(
    output: PathLike,
    size: int = 10_000,
    *,
    min_ply: int = 0,
    max_ply: int | None = None,
    players: Sequence[AgentLike] = (),
    balance: bool = False,
    mirror: bool = False,
    split: Sequence[float] | str | None = None,
    exclude_suites: bool = False,
    encoding: str | None = None,
    weak: bool = False,
    moves: bool = True,
    format: str | None = None,
    seed: int = 0,
    oracle: Oracle | None = None,
    progress: Progress | None = None,
) -> dict[str, int]:
    """Write `size` distinct labelled positions, and return the rows in each file. See docs/data.md.

    They are uniform within each ply, or from games among `players`. `balance` takes wins, draws and
    losses equally. `mirror` adds each one's mirror image. `split`, such as `(80, 10, 10)`, writes
    `NAME.train.EXT` and so on, by game, sharing no position or twin with each other or a packaged suite.
    """
    format, oracle, paths = output_format(output, format), oracle or Oracle(), _split_paths(output, split)
    size, last = int(number("size", size, 1, MAX_SIZE, True)), oracle.board.cells - 1
    first = int(number("first ply", min_ply, 0, last, True))
    plies = range(
        first, int(number("last ply", last if max_ply is None else min(max_ply, last), first, last, True)) + 1
    )
    layout = Encoding.parse(encoding or "canonical") if encoding or format == "npz" else None
    for path in paths:
        check_output(path)
    rng, written, done = np.random.default_rng(seed), dict.fromkeys(paths, 0), 0
    with resumable(oracle, output) as cached, ExitStack() as stack:
        games, sources = draw_positions(
            cached, size, plies, rng, players, balance, exclude_suites or split is not None, progress
        )
        if len(games) < size:
            what = "balanced positions" if balance else "positions"
            raise InputError(
                f"found only {len(games):,} distinct {what} of {size:,}; widen the plies, or vary the players"
            )
        # Whole games, in a random order, go to one part until it has its share of the positions.
        numbers, game_of, counts = np.unique(sources, return_inverse=True, return_counts=True)
        order = rng.permutation(len(numbers))
        starts = (np.cumsum(counts[order]) - counts[order])[order.argsort()]
        part_of = np.searchsorted(np.cumsum(list(paths.values()))[:-1] * size - 1e-6, starts, "right")[game_of]
        for part, path in enumerate(paths):
            write, members = stack.enter_context(open_writer(path, format)), np.flatnonzero(part_of == part)
            for start in range(0, max(len(members), 1), _BATCH):
                rows = members[start : start + _BATCH]
                batch, origins = games[rows], sources[rows]
                if mirror:
                    twins = batch.mirror().states != batch.states
                    batch, origins = (
                        Games.join(batch.board, [batch, batch[twins].mirror()]),
                        np.append(origins, origins[twins]),
                    )
                report = portion(progress, "labelling", done, len(rows), size)
                labels = label_games(cached, batch, report, weak, moves)
                columns = {"moves": np.array(batch.moves(), str), "game": origins}
                if layout:
                    columns["observations" if format == "npz" else "observation"] = layout.encode(batch)
                write(columns | label_columns(labels, moves, format))
                written[path], done = written[path] + len(batch), done + len(rows)
    return written
