"""Connect 4 as a Game. A state is a position's int64 key (see `board`)."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import NO_ACTION, Actions, Cells, Histories, Integers, Mask, States
from c4oracle.solver.common.errors import PositionError
from c4oracle.solver.game import Faults, Game, Outcome, Symmetry, Threats
from c4oracle.solver.games import bitboards, single
from c4oracle.solver.games.histories import find_histories
from c4oracle.solver.games.notation import checked_action, parse_columns
from c4oracle.solver.games.packing import pack_boards
from c4oracle.solver.games.uniform import uniform_keys

_SHORTEST_GAME = 7


def key_after(board: Board, key: int, actions: Iterable[int]) -> int:
    """One key after some actions. Raises PositionError, naming the first that is illegal."""
    occupied = bitboards.filled(board, key)
    for action in actions:
        ply = occupied.bit_count()
        action = checked_action(action, ply, board.width)
        if ply == board.cells or (ply >= _SHORTEST_GAME and bitboards.has_four(board, occupied & ~key)):
            raise PositionError(f"move {ply + 1} follows the end of the game")
        stone = bitboards.landing_cells(board, occupied, action)
        if not stone:
            raise PositionError(f"move {ply + 1}: column {action + 1} is full")
        key = bitboards.with_stone(board, key, occupied, stone)
        occupied |= stone
    return key


class ConnectFour(Game):
    """Stones fall down their column, and four in a row wins. A move is written as its column, from 1."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self.action_names = tuple(str(action + 1) for action in range(board.width))
        self.centre_first = board.centre_first
        self.symmetries = (Symmetry("mirror", tuple(reversed(range(board.width)))),)

    def start(self, count: int) -> States:
        return np.full(count, self.board.bottom, np.int64)

    def legal(self, states: States) -> Mask:
        if states.shape == single.SHAPE:
            return single.legal(self.board, states.item())
        return bitboards.legal(self.board, states)

    def play(self, states: States, actions: Actions) -> States:
        if states.shape == actions.shape == single.SHAPE:
            return single.play(self.board, states.item(), int(actions.item()))
        return bitboards.play(self.board, states, actions)

    def outcome(self, states: States) -> Integers:
        plies = self.plies(states)
        last_player = 2 - plies % 2
        without_winner = np.where(plies == self.max_plies, Outcome.DRAW, Outcome.UNFINISHED)
        return np.where(bitboards.lost(self.board, states), last_player, without_winner)

    def cells(self, states: States) -> Cells:
        if states.shape == single.SHAPE:
            return single.to_arrays(self.board, states.item())
        return bitboards.to_arrays(self.board, states)

    def transform(self, states: States, symmetry: Symmetry) -> States:
        return bitboards.mirrored(self.board, states)

    def threats(self, states: States) -> Threats:
        keys = states[:, None]
        occupied = bitboards.filled(self.board, keys)
        moves = bitboards.landing_cells(self.board, occupied, np.arange(self.num_actions))
        own = bitboards.threats(self.board, occupied & keys, occupied)
        theirs = bitboards.threats(self.board, occupied & ~keys, occupied)
        return Threats(wins=(moves & own) != 0, blocks=(moves & theirs) != 0, unders=(moves & (theirs >> 1)) != 0)

    def winning_cells(self, states: States) -> Mask:
        last_players = bitboards.filled(self.board, states) & ~states
        return np.asarray(bitboards.cells_of(self.board, bitboards.fours(self.board, last_players)), np.bool_)

    def pack(self, cells: ArrayLike) -> tuple[States, Faults]:
        return pack_boards(self.board, cells)

    def histories(self, states: States) -> tuple[Histories, Mask]:
        return find_histories(self.board, states)

    def uniform_states(self, ply: int, count: int, rng: "np.random.Generator") -> States:
        return uniform_keys(self.board, ply, count, rng)

    def parse_moves(self, text: str, zero_based: bool = False) -> list[int]:
        return parse_columns(self, text, zero_based)

    def check_moves(self, actions: Iterable[int]) -> None:
        key_after(self.board, self.board.bottom, actions)

    def key_after(self, key: int, actions: Iterable[int]) -> int:
        return key_after(self.board, key, actions)

    # Faster forms of what Game derives.

    def ply_of(self, key: int) -> int:
        return int(bitboards.filled(self.board, key).bit_count())

    def is_won(self, key: int) -> bool:
        return bool(bitboards.has_four(self.board, bitboards.filled(self.board, key) & ~key))

    def children_of(self, key: int) -> dict[int, int]:
        return single.children(self.board, key)

    def format_moves(self, histories: Histories) -> list[str]:
        """A row of code points, ended by zeros, is a NumPy string."""
        code_points = np.zeros((len(histories), histories.shape[1] + 1), np.uint32)
        code_points[:, :-1] = np.where(histories == NO_ACTION, 0, histories + ord("1"))
        strings: list[str] = code_points.view(f"U{code_points.shape[1]}")[:, 0].tolist()
        return strings

    def plies(self, states: States) -> Integers:
        if states.shape == single.SHAPE:
            return single.plies(self.board, states.item())
        return bitboards.plies(self.board, states)

    def finished(self, states: States) -> Mask:
        if states.shape == single.SHAPE:
            return single.finished(self.board, states.item())
        return bitboards.finished(self.board, states)

    def can_win(self, states: States) -> Mask:
        return bitboards.can_win(self.board, states)

    def allows(self, states: States, actions: Actions) -> Mask:
        if states.shape == actions.shape == single.SHAPE and actions.item() in range(self.num_actions):
            return self.legal(states)[:, int(actions.item())]
        columns = np.clip(actions, 0, self.num_actions - 1).astype(np.int64)
        occupied = bitboards.filled(self.board, states)
        has_room = bitboards.landing_cells(self.board, occupied, columns) != 0
        is_won = bitboards.has_four(self.board, occupied & ~states)
        return np.asarray((columns == actions) & has_room & ~is_won)

    def legal_actions(self, state: States) -> tuple[int, ...]:
        key = state.item()
        return single.legal_actions(self.board, key, bitboards.filled(self.board, key))

    def play_one(self, state: States, action: int) -> tuple[States, tuple[int, ...]]:
        key, occupied = single.after(self.board, state.item(), action)
        return np.array([key], np.int64), single.legal_actions(self.board, key, occupied)

    def children(self, states: States) -> tuple[States, Mask]:
        return bitboards.children(self.board, states)

    def canonical(self, states: States) -> States:
        return bitboards.folded(self.board, states)
