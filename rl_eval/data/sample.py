"""Labelled data sets for supervised training."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from c4oracle.db.resuming import resumable
from c4oracle.rl_eval.agents.load import load_agent, truth_for
from c4oracle.rl_eval.agents.names import AgentLike, files_of
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.results import Displayed
from c4oracle.rl_eval.core.seeding import seeded
from c4oracle.rl_eval.data.choosing import (
    Drawn,
    played_rounds,
    ply_range,
    seed_for,
    take_distinct,
    uniform_rounds,
    with_images,
    without_held_out,
)
from c4oracle.rl_eval.data.in_reach import Sieve
from c4oracle.rl_eval.suites.label_columns import label_columns, observation_column
from c4oracle.rl_eval.suites.load import SuiteLike, excluded_states, named_files
from c4oracle.solver import InputError, Truth
from c4oracle.solver.common.arrays import Integers, slices
from c4oracle.solver.common.checks import number, whole_number
from c4oracle.solver.common.outputs import PathLike, all_or_none, check_output
from c4oracle.solver.common.progress import Progress, Stage
from c4oracle.solver.common.tables import Columns, open_writer, output_format

SPLITS = ("train", "validation", "test")
MAX_SIZE = 20_000_000
_LABELLED_AT_ONCE = 8192


@dataclass(frozen=True)
class Sampled(Displayed):
    """What `sample` wrote."""

    rows: dict[str, int]
    """By file."""
    seed: int
    """The one that repeats it."""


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
    exclude: SuiteLike | Sequence[SuiteLike] = (),
    exclude_suites: bool = True,
    encoding: str | None = None,
    weak: bool = False,
    moves: bool = True,
    format: str | None = None,
    seed: int | None = None,
    oracle: Truth | None = None,
    progress: Progress | None = None,
) -> Sampled:
    """Write distinct labelled positions. See docs/data.md.

    Where not every position is in reach, it keeps only those that are proved, and logs their share and their plies.

    Args:
        output: The file. `-` is stdout.
        size: The positions, no two of them mirror twins: up to 20 million.
        min_ply: The fewest stones.
        max_ply: The most stones.
        players: Take positions from games among these agents, instead of uniformly within each ply.
        balance: Take wins, draws and losses equally.
        mirror: Add each position's mirror image as another row; without gravity, its turns and flips too.
        split: Shares such as `(80, 10, 10)`, for `NAME.train.EXT`, `NAME.validation.EXT` and `NAME.test.EXT`.
            They share no game, position or twin with each other.
        exclude: Positions to leave out, with their images, each as `load_suite` takes it: your other sets.
        exclude_suites: Leave out the positions that the board's named suites ask about.
        encoding: Add observations. An NPZ has them anyway, by default as `"canonical"`.
        weak: Find only who wins, and not how soon.
        moves: Add the move scores and best moves.
        format: `"csv"`, `"tsv"`, `"jsonl"`, `"npz"` or `"parquet"`. By default the extension says.
        seed: Seeds all chance. By default a fresh one is drawn, logged, and kept for a resumed run.
        oracle: Sets the board, and labels the positions. The default is an `Oracle` on 7x6.
        progress: Called with the stage, the positions done, and their total. It may raise to cancel.

    Raises:
        InputError: For a bad argument, a path that cannot be written, too few distinct positions, or a part of
            an older split that this one would not replace.
        OutOfReachError: If next to none of the positions in these plies can be proved.

    >>> sample("set.npz", 100, max_ply=10, split=(80, 20), encoding="planes").rows
    {'set.train.npz': 80, 'set.validation.npz': 20}
    """
    format = output_format(output, format)
    truth = truth_for(oracle)
    shares = _shares_by_path(output, split)
    size = whole_number("size", size, 1, MAX_SIZE)
    plies = ply_range(truth.game, min_ply, max_ply)
    layout = Encoding.parse(encoding or "canonical") if encoding or format == "npz" else None
    inputs = [*files_of(players, {}), *named_files(exclude)]
    for path in shares:
        check_output(path, *inputs)
    if split is not None:
        _refuse_older_parts(output, shares)
    excluded = excluded_states(exclude, truth, {})

    with resumable(truth, output) as truth, seed_for(output, seed) as seed, seeded(seed), all_or_none():
        rng = np.random.default_rng(seed)
        if players:
            rounds = played_rounds(truth.game, [load_agent(player, truth) for player in players], plies, size, rng)
        else:
            rounds = uniform_rounds(truth.game, plies, size, rng)
        if exclude_suites:
            rounds = without_held_out(rounds)
        sieve = Sieve(truth)
        choosing = Stage(progress, "choosing", size)
        drawn = take_distinct(sieve.rounds(rounds), size, excluded, truth if balance else None, choosing)
        sieve.warn_of_gaps()
        if len(drawn.games) < size:
            what = "balanced positions" if balance else "positions"
            beside = ", beside those that are held out for grades" if exclude_suites else ""
            raise InputError(
                f"found only {len(drawn.games):,} distinct {what} of {size:,}{beside}; widen the plies, or vary the"
                " players"
            )
        drawn = drawn.part(rng.permutation(size))
        part_of_row = _parts_by_game(drawn.origins, list(shares.values()), rng)

        stage = Stage(progress, "labelling", size)
        written = dict.fromkeys(shares, 0)
        for part, path in enumerate(shares):
            members = np.flatnonzero(part_of_row == part)
            with open_writer(path, format) as write:
                for rows in slices(max(len(members), 1), _LABELLED_AT_ONCE):  # an empty part still gets its columns
                    batch = drawn.part(members[rows])
                    with stage.batch(len(batch.games)):
                        batch = with_images(batch) if mirror else batch
                        labels = truth.label_states(batch.games.states, weak=weak, moves=moves)
                    write(_position_columns(batch, layout, format) | label_columns(labels, moves, format))
                    written[path] += len(labels)
    return Sampled(written, seed)


def _refuse_older_parts(output: PathLike, new_parts: Collection[str]) -> None:
    for path in _part_paths(output):
        if path not in new_parts and Path(path).expanduser().exists():
            raise InputError(
                f"{path} is part of an older split, and would share positions with this one."
                " Remove it, or choose another name"
            )


def _part_paths(output: PathLike) -> list[str]:
    path = Path(output)
    is_compressed = path.suffix in (".gz", ".zst")
    ending = "".join(path.suffixes[-2:]) if is_compressed else path.suffix
    stem = str(path).removesuffix(ending)
    return [f"{stem}.{name}{ending}" for name in SPLITS]


def _shares_by_path(output: PathLike, split: Sequence[float] | str | None) -> dict[str, float]:
    if split is None:
        return {str(output): 1.0}
    given = split.split(",") if isinstance(split, str) else split
    shares = [number("share of a split", share, 0, 1e9) for share in given]
    if len(shares) not in (2, 3) or not shares[0] or str(output) == "-":
        raise InputError(
            "a split is the shares TRAIN,VALIDATION,TEST, such as 80,10,10, and needs a file to name its parts by"
        )
    return {path: share / sum(shares) for path, share in zip(_part_paths(output), shares, strict=False) if share}


def _parts_by_game(origins: Integers, shares: list[float], rng: np.random.Generator) -> Integers:
    """Each row's part. Whole games, in a random order, go to one part until it has its share of the rows."""
    _, game_of_row, rows_in_game = np.unique(origins, return_inverse=True, return_counts=True)
    order = rng.permutation(len(rows_in_game))
    rows_before = np.empty_like(rows_in_game)
    rows_before[order] = np.cumsum(rows_in_game[order]) - rows_in_game[order]
    boundaries = np.cumsum(shares)[:-1] * len(origins) - 1e-6
    return np.asarray(boundaries.searchsorted(rows_before, "right")[game_of_row])


def _position_columns(drawn: Drawn, layout: Encoding | None, format: str) -> Columns:
    columns: Columns = {"moves": np.array(drawn.games.moves(), str), "game": drawn.origins}
    return columns | observation_column(drawn.games, layout, format)
