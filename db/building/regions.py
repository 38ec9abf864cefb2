"""What a build is asked for, and how that fits with what the file was asked for before."""

import numpy as np

from c4oracle.db.format.manifest import Manifest, Region
from c4oracle.db.format.table import Table
from c4oracle.solver import Board, Game, InputError, Position
from c4oracle.solver.common.arrays import Mask, distinct
from c4oracle.solver.common.text import quoted
from c4oracle.solver.games import game_for
from c4oracle.solver.games.bitboards import Keys


def plain_root(written: str, board: Board, zero_based: bool) -> str:
    """A root as its game writes it, which is how it is stored. Raises InputError unless it is legal."""
    try:
        Position.from_moves(written, board, zero_based=zero_based)
    except InputError as error:
        raise type(error)(f"the root {quoted(written)}: {error}") from None
    game = game_for(board)
    return game.format_moves(game.pad([game.parse_moves(written, zero_based)]))[0]


def checked_root(moves: str, board: Board, depth: int) -> Position:
    """The position after a plain root. Raises InputError unless a region of this depth can start there."""
    root = Position.from_moves(moves, board)
    if root.is_over:
        raise InputError(f"the root {quoted(moves)} is a finished game, so no position follows it")
    if not isinstance(depth, int) or depth < root.ply:
        raise InputError(f"the depth counts stones on the board, so it must be at least {root.ply}, not {depth}")
    return root


def new_region(moves: str, root: Position, depth: int) -> Region:
    """A region of which nothing is listed yet. `root` is the position after `moves`."""
    return Region(root=moves, depth=min(depth, root.board.cells), listed=root.ply - 1)


def add_region(table: Table, new: Region, root: Position) -> None:
    """Record a region that starts at `root`, unless the file covers it. Raises InputError if it does not belong."""
    if table.board != root.board:
        raise InputError(f"{table.path} is a different database, for {table.board}; choose another path")
    regions = table.manifest.regions

    def root_of(region: Region) -> Position:
        return Position.from_moves(region.root, table.board)

    def is_inside_new(region: Region) -> bool:
        return region.depth <= new.depth and follows(root_of(region), root)

    if regions and not any(follows(root, root_of(region)) for region in regions):
        widest_root = quoted(regions[0].root)
        raise InputError(f"{table.path} is a different database, under the root {widest_root}; choose another path")
    if is_covered(new, table.manifest):
        return
    # Regions inside the new one need no record of their own, and their scores stay.
    kept = [region for region in regions if not is_inside_new(region)]
    with table.editing() as edit:
        edit.manifest.regions = sorted([*kept, new], key=lambda region: root_of(region).ply)


def is_covered(region: Region, manifest: Manifest) -> bool:
    """Whether one of the manifest's regions has all of its positions."""
    root = Position.from_moves(region.root, manifest.board)
    deep_enough = [other for other in manifest.regions if other.depth >= region.depth]
    return any(follows(root, Position.from_moves(other.root, manifest.board)) for other in deep_enough)


def follows(position: Position, root: Position) -> bool:
    """Whether some moves lead from the root to an unfinished position, or to one of its symmetric twins."""
    game = game_for(root.board)
    state = position.to_states()
    twins = np.concatenate([state, *(game.transform(state, symmetry) for symmetry in game.symmetries)])
    keys = root.to_states()
    if not root.board.gravity:  # the missing stones can be played in any order
        return bool(_is_part_of_any(game, keys, twins, position.ply - root.ply)[0])
    for ply in range(root.ply + 1, position.ply + 1):
        children, legal = game.children(keys)
        keys = distinct(children[legal])
        keys = keys[_is_part_of_any(game, keys, twins, position.ply - ply)]
    return bool(np.isin(keys, twins).any())


def _is_part_of_any(game: Game, keys: Keys, targets: Keys, plies_apart: int) -> Mask:
    """Whether one of the targets has all the stones of each key, in the same colours."""
    cells = game.cells(keys)[:, None]
    targets_cells = -game.cells(targets) if plies_apart % 2 else game.cells(targets)
    is_matched = (cells == 0) | (cells == targets_cells)
    return np.asarray(is_matched.all(axis=(2, 3)).any(axis=1))
