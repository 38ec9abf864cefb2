"""A suite, and the file format of the packaged ones."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Game, Labels, game_for
from c4oracle.solver.common.arrays import Array, Mask, Scores, States, distinct
from c4oracle.solver.common.outputs import PathLike, atomic_output

FORMAT = 1
FOLDER = Path(__file__).parent
PACKAGED = {"standard": 1, "quick": 1, "tactics": 1}
"""The newest version of each. A released version never changes, so that grades on it always compare."""


@dataclass(frozen=True, eq=False, repr=False)
class Suite:
    """Unfinished positions with their true move scores. `load_suite` and `make_suite` give one; `grade` takes it."""

    name: str
    games: Games
    labels: Labels
    kinds: Array | None = None
    """A word for each position, such as its game phase or tactic."""
    unfinished_rows: Mask | None = None
    """For a user's positions: which of them these are. Finished games are left out."""

    @classmethod
    def of(cls, name: str, games: Games, move_scores: Scores, kinds: Array | None = None) -> "Suite":
        """A suite with this `name` from `games`, their `move_scores`, and any `kinds`. For c4oracle's own use."""
        labels = Labels(games.board, games.plies, move_scores.max(axis=1), games.legal, False, move_scores)
        return cls(name, games, labels, kinds)

    def __len__(self) -> int:
        return len(self.games)

    def __getitem__(self, rows: slice | Array) -> "Suite":
        kinds = None if self.kinds is None else self.kinds[rows]
        return Suite.of(self.name, self.games[rows], self.labels.move_scores[rows], kinds)

    def __repr__(self) -> str:
        return f"<Suite {self.name}: {len(self):,} positions on {self.games.board}>"

    @property
    def digest(self) -> str:
        """Equal for two suites with the same positions in the same order."""
        states = self.games.states
        little_endian = states.astype(states.dtype.newbyteorder("<"))
        return hashlib.sha256(str(self.games.board).encode() + little_endian.tobytes()).hexdigest()[:16]

    def save(self, path: PathLike) -> None:
        """Write it to `path` in the format of the packaged suites. `export_suite` writes the formats for people."""
        members: dict[str, Any] = {
            "format": FORMAT,
            "size": str(self.games.board),
            "actions": self.games.histories,
            "move_scores": self.labels.move_scores,
            "kinds": self.kinds,
        }
        with atomic_output(path) as file:
            np.savez_compressed(file, **members)


def packaged_names() -> list[str]:
    """Every version of every packaged suite."""
    return [f"{name}-v{version}" for name, newest in PACKAGED.items() for version in range(1, newest + 1)]


@cache
def packaged(name: str) -> Suite:
    """By its name, with or without a version."""
    if name in PACKAGED:
        return packaged(f"{name}-v{PACKAGED[name]}")
    with np.load(FOLDER / f"{name}.npz", allow_pickle=False) as file:
        games = Games.from_histories(game_for(str(file["size"])), file["actions"])
        return Suite.of(name, games, file["move_scores"], file["kinds"])


def packaged_states(game: Game) -> States:
    """The canonical state of every position in a packaged suite of this game, sorted."""
    suites = [suite for suite in map(packaged, packaged_names()) if suite.games.board == game.board]
    return distinct(np.concatenate([game.start(0), *(suite.games.canonical for suite in suites)]))
