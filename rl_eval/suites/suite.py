"""A suite, and the file format of the packaged ones."""

import hashlib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.results import Displayed
from c4oracle.solver import Labels, game_for
from c4oracle.solver.common.arrays import Array, Floats, Integers, Mask, Scores
from c4oracle.solver.common.outputs import PathLike, atomic_output

FORMAT = 1
FOLDER = Path(__file__).parents[1] / "assets"
PACKAGED = {"standard": 1, "quick": 1, "tactics": 1, "hard": 1}
"""The newest version of each. A released version never changes, so that grades on it always compare."""


_SELECTIVE = ("tactics", "hard")
_LEAST_SHARE = 0.1


class SelfPlay(NamedTuple):
    """How the games of the suite `own` ended, for each of their positions."""

    agents: tuple[Agent, ...]
    players: Integers
    """The index of the agent that played both sides of the game, or -1 if none did."""
    results: Floats
    """For the mover."""
    plies_left: Integers

    def part(self, rows: slice | Array) -> "SelfPlay":
        return SelfPlay(self.agents, self.players[rows], self.results[rows], self.plies_left[rows])


@dataclass(frozen=True)
class Proofs:
    """How a suite was come by, on a board where not every position is in reach."""

    candidates: int
    unproved: int
    """The candidates that were left out, since the score of some move could not be proved."""
    nodes: int
    """The budget for all the moves of one candidate."""


@dataclass(frozen=True, eq=False, repr=False)
class Suite(Displayed):
    """Unfinished positions with their true move scores. `load_suite` and `make_suite` give one; `grade` takes it."""

    name: str
    games: Games
    labels: Labels
    kinds: Array | None = None
    """A word for each position, such as its game phase or tactic."""
    unfinished_rows: Mask | None = None
    """For a user's positions: which of them these are. Finished games are left out, as are unproved ones."""
    game_numbers: Integers | None = None
    """Where positions share games: the game that each is from."""
    self_play: SelfPlay | None = None
    recipe: str | None = None
    """For a packaged suite, or one made like it: its name without a version."""
    proofs: Proofs | None = None
    is_every_position: bool = False
    """Whether it is drawn from the whole game, so that no position is left to train on apart from it."""
    excluded: int | None = None
    """If a grade was given positions to exclude: how many of the suite's it left out."""

    @classmethod
    def of(cls, name: str, games: Games, move_scores: Scores, kinds: Array | None = None) -> "Suite":
        """A suite with this `name` from `games`, their `move_scores`, and any `kinds`. For c4oracle's own use."""
        labels = Labels(games.board, games.plies, move_scores.max(axis=1), games.legal, False, move_scores)
        return cls(name, games, labels, kinds)

    def __len__(self) -> int:
        return len(self.games)

    def __getitem__(self, rows: slice | Array) -> "Suite":
        kinds = None if self.kinds is None else self.kinds[rows]
        return replace(
            Suite.of(self.name, self.games[rows], self.labels.move_scores[rows], kinds),
            game_numbers=None if self.game_numbers is None else self.game_numbers[rows],
            self_play=None if self.self_play is None else self.self_play.part(rows),
            recipe=self.recipe,
            proofs=self.proofs,
            is_every_position=self.is_every_position,
            excluded=self.excluded,
        )

    def __repr__(self) -> str:
        return f"<Suite {self.name}: {len(self):,} positions on {self.games.board}>"

    @property
    def can_calibrate(self) -> bool:
        """Whether a value's scale can be judged on it: it has wins and losses, and is not chosen for its difficulty."""
        values = self.labels.values
        is_selective = self.recipe in _SELECTIVE or self.proofs is not None
        return not is_selective and min((values > 0).mean(), (values < 0).mean()) >= _LEAST_SHARE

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
        return replace(Suite.of(name, games, file["move_scores"], file["kinds"]), recipe=name.rpartition("-v")[0])
