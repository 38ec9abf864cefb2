"""The positions that the benchmarks solve."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from c4oracle.solver import game_for
from c4oracle.solver.board import STANDARD
from c4oracle.solver.common.arrays import States, distinct, slices

PONS_SETS = {"L2_R2": 1000, "L1_R2": 200, "L1_R3": 30}
"""Pascal Pons's test sets, and how many positions are taken from each."""
ALL_WORKLOADS = (*PONS_SETS, "empty", "ply12", "ply16")
DEFAULT_WORKLOADS = ("L1_R2", "L1_R3", "empty", "ply12", "ply16")

_PLY12_POSITIONS = 2000
_PLY16_POSITIONS = 5000
_KEYS_AT_ONCE = 100_000


class Workload(NamedTuple):
    """Positions as move strings, and their scores."""

    games: list[str]
    scores: list[int] | None
    """None where no published scores exist; the solvers must then agree with each other."""


def all_keys(ply: int) -> States:
    """Every unfinished position of a ply, one of each mirror pair."""
    game = game_for(STANDARD)
    keys = game.start(1)
    for _ in range(ply):
        parts = [game.canonical(game.successors(keys[part])) for part in slices(len(keys), _KEYS_AT_ONCE)]
        keys = distinct(np.concatenate(parts))
    return keys


def workload(name: str, pons_folder: Path | None) -> Workload:
    """One of ALL_WORKLOADS. Those in PONS_SETS need the folder."""
    if name == "empty":
        return Workload(games=[""], scores=[1])
    if name == "ply12":
        keys = np.random.default_rng(12).choice(all_keys(12), _PLY12_POSITIONS, replace=False)
        return Workload(game_for(STANDARD).move_strings(keys), scores=None)
    if name == "ply16":
        game = game_for(STANDARD)
        keys = game.uniform_states(16, _PLY16_POSITIONS, np.random.default_rng(16))
        return Workload(game.move_strings(keys), scores=None)
    assert pons_folder is not None
    lines = (pons_folder / f"Test_{name}").read_text().splitlines()
    rows = [line.split() for line in lines[: PONS_SETS[name]]]
    return Workload(games=[moves for moves, _ in rows], scores=[int(score) for _, score in rows])
