"""Counting a database's positions by their result."""

from dataclasses import dataclass

import numpy as np

from c4oracle.db.format.blocks import EMPTY, Block
from c4oracle.db.format.table import Table
from c4oracle.db.keys import count_images
from c4oracle.solver import Game, Outcome, Position
from c4oracle.solver.common.arrays import Scores, distinct
from c4oracle.solver.common.progress import Stage
from c4oracle.solver.games.bitboards import Keys
from c4oracle.solver.scores import NO_SCORE


@dataclass(frozen=True)
class Outcomes:
    """Positions of one ply by their result for the first player.

    Symmetric twins count apart, and finished games are included, as in the published counts.

    Args:
        ply: The stones on the board.
        won: Positions that the first player wins with perfect play, or has won.
        drawn: Likewise, draws.
        lost: Likewise, losses.
        unsolved: Positions that are listed and have no score yet.
        finished: How many of the won, drawn and lost are finished games.
    """

    ply: int
    won: int
    drawn: int
    lost: int
    unsolved: int
    finished: int

    @property
    def recorded(self) -> list[int]:
        """As a manifest has them."""
        return [self.won, self.drawn, self.lost, self.finished]


def count_outcomes(table: Table, stage: Stage) -> list[Outcomes]:
    """Those that the manifest records are not counted again."""
    recorded = table.manifest.outcomes
    counter = OutcomeCounter(table)
    for ply in counter.plies:
        is_needed = ply not in recorded or (ply + 1 in counter.plies and ply + 1 not in recorded)
        for block in table.scan(ply) if is_needed else ():
            counter.add(ply, block)
            stage.advance(len(block.keys))
    rows = []
    for ply in counter.plies:
        if ply in recorded:
            won, drawn, lost, finished = recorded[ply]
            rows.append(Outcomes(ply, won, drawn, lost, unsolved=0, finished=finished))
        elif counted := counter.outcomes(ply):
            rows.append(counted)
    return rows


def count_up_to_symmetry(table: Table) -> int:
    """The positions that the outcomes count, with symmetric twins as one. It takes a scan."""
    plies = _listed_plies(table)
    count = 0
    for ply in plies:
        finished = [EMPTY.keys]
        for block in table.scan(ply):
            count += len(block.keys)
            if table.manifest.regions and ply + 1 in plies:
                finished.append(_finished_children(table.game, ply, block.keys))
        count += len(distinct(np.concatenate(finished)))
    return count


class OutcomeCounter:
    """Takes a file's blocks, ply after ply. Finished games are not stored, so they are made from the ply before."""

    def __init__(self, table: Table) -> None:
        manifest = table.manifest
        self.plies = _listed_plies(table)
        self._game = table.game
        self._is_database = bool(manifest.regions)
        self._tallies = {ply: _Tally(table.game) for ply in self.plies}
        self._finished: dict[int, list[Keys]] = {}

    def add(self, ply: int, block: Block) -> None:
        if ply not in self.plies:
            return
        self._count_finished(ply)
        self._tallies[ply].add_stored(block.keys, block.scores)
        if self._is_database and ply + 1 in self.plies:
            self._finished.setdefault(ply + 1, []).append(_finished_children(self._game, ply, block.keys))

    def outcomes(self, ply: int) -> Outcomes | None:
        """Once that ply and the one before it have been added. None if it has no position."""
        self._count_finished(ply)
        tally = self._tallies[ply]
        return tally.outcomes(ply) if tally.total else None

    def _count_finished(self, ply: int) -> None:
        if ply in self._finished:
            self._tallies[ply].add_finished(distinct(np.concatenate(self._finished.pop(ply))))


def _listed_plies(table: Table) -> range:
    manifest = table.manifest
    if not manifest.regions:
        return range(max(table.plies, default=-1) + 1)
    first = min(Position.from_moves(region.root, manifest.board).ply for region in manifest.regions)
    last = max(region.listed for region in manifest.regions)
    return range(first, last + 1)


def _finished_children(game: Game, ply: int, keys: Keys) -> Keys:
    """The finished games one move on: folded, sorted and distinct."""
    fills_the_board = ply + 1 == game.max_plies
    parents = keys if fills_the_board else keys[game.can_win(keys)]
    children, legal = game.children(parents)
    children = children[legal]
    return distinct(game.canonical(children[game.finished(children)]))


class _Tally:
    """One ply's positions by their result for the mover. A folded key counts for its symmetric twins too."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self.wins = 0
        self.draws = 0
        self.losses = 0
        self.unsolved = 0
        self.finished = 0

    @property
    def total(self) -> int:
        return self.wins + self.draws + self.losses + self.unsolved

    def add_finished(self, keys: Keys) -> None:
        images = count_images(self.game, keys)
        is_lost = self.game.outcome(keys) > Outcome.DRAW
        self.losses += int(images @ is_lost)
        self.draws += int(images @ ~is_lost)
        self.finished += int(images.sum())

    def add_stored(self, keys: Keys, scores: Scores) -> None:
        images = count_images(self.game, keys)
        is_unsolved = scores == NO_SCORE
        self.wins += int(images @ (scores > 0))
        self.draws += int(images @ (scores == 0))
        self.losses += int(images @ ((scores < 0) & ~is_unsolved))
        self.unsolved += int(images @ is_unsolved)

    def outcomes(self, ply: int) -> Outcomes:
        first_player_moves = ply % 2 == 0
        return Outcomes(
            ply=ply,
            won=self.wins if first_player_moves else self.losses,
            drawn=self.draws,
            lost=self.losses if first_player_moves else self.wins,
            unsolved=self.unsolved,
            finished=self.finished,
        )
