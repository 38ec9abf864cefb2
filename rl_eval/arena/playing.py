"""The game loop. Many games advance together, so that each agent sees batches."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from c4oracle.rl_eval.agents.base import Agent, draw, shares
from c4oracle.rl_eval.games import Games
from c4oracle.rl_eval.progress import Share
from c4oracle.solver import Board, InputError
from c4oracle.solver import keys as rules
from c4oracle.solver.keys import KeyArray, Mask


class Played(NamedTuple):
    games: Games
    forfeited: Mask
    """Where the player to move chose an illegal move, which ended the game."""

    @property
    def winners(self) -> KeyArray:
        """1 or 2 for the player who won, by a line or a forfeit; 0 for a draw."""
        return np.where(self.forfeited, 2 - self.games.plies % 2, self.games.winners)


def is_legal(games: Games, actions: KeyArray) -> Mask:
    legal: Mask = (games.legal & (np.arange(games.board.width) == actions[:, None])).any(axis=1)
    return legal


def play_out(
    start: Games,
    agents: Sequence[Agent],
    seats: KeyArray,
    rng: np.random.Generator,
    until: KeyArray | None = None,
    progress: Share | None = None,
) -> Played:
    """Play each game to its end, or to its ply in `until`. `seats[game]` indexes its first and second player."""
    board, keys, history = start.board, start.keys.copy(), start.actions.copy()
    forfeited, live = np.zeros(len(start), np.bool_), np.arange(len(start))
    while True:
        plies = rules.plies(board, keys[live])
        going = ~forfeited[live] & ~rules.finished(board, keys[live]) & (True if until is None else plies < until[live])
        live, plies = live[going], plies[going]
        if progress:
            progress(1 - len(live) / max(len(start), 1))
        if not len(live):
            return Played(Games(board, keys, history), forfeited)
        movers = seats[live, plies % 2]
        for index in np.unique(movers).tolist():
            rows = live[movers == index]
            games = Games(board, keys[rows], history[rows])
            actions = agents[index].act(games, rng)
            legal = is_legal(games, actions)
            after = games[legal].play(actions[legal])
            keys[rows[legal]], history[rows[legal]], forfeited[rows[~legal]] = after.keys, after.actions, True


def random_games(board: Board, plies: KeyArray, rng: np.random.Generator) -> Games:
    """Unfinished games of these lengths, by random moves that do not end the game."""
    if len(plies) and not 0 <= plies.min() <= plies.max() < board.cells:
        raise InputError(f"an unfinished game on {board} has 0 to {board.cells - 1} plies, not {plies.max()}")
    start = Games.start(board, len(plies))
    keys, history = start.keys.copy(), start.actions.copy()
    while len(rows := np.flatnonzero(rules.plies(board, keys) < plies)):
        games = Games(board, keys[rows], history[rows])
        after, legal = rules.children(board, games.keys)
        allowed = legal & ~rules.finished(board, after)
        stuck = allowed.sum(axis=1) == 0
        moved = games[~stuck].play(draw(shares(allowed[~stuck]), rng))
        keys[rows[~stuck]], history[rows[~stuck]] = moved.keys, moved.actions
        keys[rows[stuck]], history[rows[stuck]] = board.bottom, -1
    return Games(board, keys, history)
