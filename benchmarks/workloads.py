"""The positions that the benchmarks solve."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from c4oracle.solver.board import STANDARD
from c4oracle.solver.games import bitboards
from c4oracle.solver.history import move_strings

PONS = {"L2_R2": 1000, "L1_R2": 200, "L1_R3": 30}
NAMES = ("L1_R2", "L1_R3", "empty", "ply12")


class Workload(NamedTuple):
    games: list[str]
    scores: list[int] | None
    """None where no published scores exist; the solvers must then agree with each other."""


def all_keys(ply: int) -> bitboards.Keys:
    """Every unfinished position of a ply, one of each mirror pair."""
    keys = np.array([STANDARD.bottom])
    for _ in range(ply):
        parts = np.array_split(keys, len(keys) // 100_000 + 1)
        keys = bitboards.distinct(np.concatenate([bitboards.successors(STANDARD, part) for part in parts]))
    return keys


def workload(name: str, pons: Path | None) -> Workload:
    if name == "empty":
        return Workload([""], [1])
    if name == "ply12":
        return Workload(
            move_strings(STANDARD, np.random.default_rng(12).choice(all_keys(12), 2000, replace=False)), None
        )
    assert pons is not None
    rows = [line.split() for line in (pons / f"Test_{name}").read_text().splitlines()[: PONS[name]]]
    return Workload([moves for moves, _ in rows], [int(score) for _, score in rows])
