"""A suite, and the file format of the packaged ones."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Board, Labels
from c4oracle.solver.common.arrays import Scores
from c4oracle.solver.common.outputs import PathLike, atomic_output
from c4oracle.solver.games import bitboards

FORMAT = 1
FOLDER = Path(__file__).parent
PACKAGED = {"standard": 1, "quick": 1, "tactics": 1}
"""The newest version of each. A released version never changes, so that grades on it always compare."""


@dataclass(frozen=True, eq=False)
class Suite:
    """Unfinished positions with their true move scores."""

    name: str
    games: Games
    labels: Labels
    kinds: NDArray[Any] | None = None
    """A word for each position, such as its game phase or tactic."""
    rows: NDArray[Any] | None = None
    """For a user's file: which of its rows these are. Finished games are left out."""

    def __len__(self) -> int:
        return len(self.games)

    @classmethod
    def of(cls, name: str, games: Games, move_scores: Scores, kinds: NDArray[Any] | None = None) -> "Suite":
        labels = Labels(games.board, games.plies, move_scores.max(axis=1), games.legal, False, move_scores)
        return cls(name, games, labels, kinds)

    def __getitem__(self, rows: Any) -> "Suite":
        kinds = None if self.kinds is None else self.kinds[rows]
        return Suite.of(self.name, self.games[rows], self.labels.move_scores[rows], kinds)

    @property
    def digest(self) -> str:
        """Equal for two suites with the same positions in the same order."""
        return hashlib.sha256(str(self.games.board).encode() + self.games.states.astype("<i8").tobytes()).hexdigest()[:16]

    def save(self, path: PathLike) -> None:
        arrays = {"actions": self.games.histories, "move_scores": self.labels.move_scores, "kinds": self.kinds}
        with atomic_output(path) as file:
            np.savez_compressed(file, format=FORMAT, size=str(self.games.board), **arrays)  # type: ignore[arg-type]


def packaged_names() -> list[str]:
    return [f"{name}-v{version}" for name, newest in PACKAGED.items() for version in range(1, newest + 1)]


@cache
def packaged(name: str) -> Suite:
    """By its name, with or without a version."""
    name = f"{name}-v{PACKAGED[name]}" if name in PACKAGED else name
    with np.load(FOLDER / f"{name}.npz", allow_pickle=False) as file:
        games = Games.from_actions(Board.parse(str(file["size"])), file["actions"])
        return Suite.of(name, games, file["move_scores"], file["kinds"])


def packaged_keys(board: Board) -> NDArray[np.int64]:
    """The folded key of every position in a packaged suite for this board."""
    suites = [suite for suite in map(packaged, packaged_names()) if suite.games.board == board]
    return bitboards.distinct(np.concatenate([np.empty(0, np.int64), *(suite.games.canonical for suite in suites)]))
