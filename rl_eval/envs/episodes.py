"""Games between a learner and its opponents, a step at a time. It knows nothing of Gymnasium."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from c4oracle.db import Oracle
from c4oracle.rl_eval.agents.loading import AgentLike, load_agent
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import Played, is_legal, play_out, random_games
from c4oracle.solver import Board, InputError, PositionError, Solver
from c4oracle.solver.common.arrays import Floats, Integers, Mask
from c4oracle.solver.common.checks import number, one_of

_MOST_TRIES = 1000
_log = logging.getLogger("c4oracle")


class Episodes:
    """The settings are described in docs/environments.md."""

    def __init__(
        self,
        count: int,
        opponent: AgentLike = "random",
        encoding: str = "planes",
        seat: str = "random",
        start_plies: int | tuple[int, int] = 0,
        start_value: int | None = None,
        truth: bool = False,
        reward: str = "result",
        illegal: str = "forfeit",
        board: Board | str | None = None,
        oracle: Solver | None = None,
    ) -> None:
        self.oracle = oracle or Oracle(board=board, threads=1 if count == 1 else None)
        self.board, self.encoding = self.oracle.board, Encoding.parse(encoding)
        if isinstance(opponent, Mapping):
            mix = list(opponent.items())
        else:
            mix = [(each, 1) for each in (opponent if isinstance(opponent, list | tuple) else [opponent])]
        self.opponents = [load_agent(agent, self.oracle) for agent, _ in mix]
        self.weights = np.array([number("weight of an opponent", weight, 0, 1e12) for _, weight in mix])
        if not self.weights.sum():
            raise InputError("give at least one opponent with a weight above 0")
        self.seat = one_of("seat", seat, ("first", "second", "random"))
        fewest, most = start_plies if isinstance(start_plies, tuple | list) else (start_plies, start_plies)
        self.fewest = int(number("first start ply", fewest, 0, self.board.cells - 2, True))
        self.most = int(number("last start ply", most, self.fewest, self.board.cells - 2, True))
        self.start_value = None if start_value is None else number("start value", start_value, -1, 1, True)
        self.truth, self.shaped = truth, one_of("reward", reward, ("result", "regret")) == "regret"
        self.raises, self._warned = one_of("rule for illegal moves", illegal, ("forfeit", "raise")) == "raise", False
        self.games = Games.start(self.board, count)
        self.facing, self.seats = np.zeros((2, count), np.int64)

    def _put(self, rows: Integers, games: Games) -> None:
        keys, actions = self.games.states.copy(), self.games.histories.copy()
        keys[rows], actions[rows] = games.states, games.histories
        self.games = Games(self.board, keys, actions)

    def _answer(self, rows: Integers, games: Games, rng: np.random.Generator) -> Played:
        """The opponents move, wherever it is their turn."""
        until = games.plies + (games.plies % 2 != self.seats[rows])
        return play_out(games, self.opponents, np.tile(self.facing[rows, None], 2), rng, until)

    def reset(self, rows: Integers, rng: np.random.Generator) -> None:
        """Start these games afresh, with the learner to move."""
        self.facing[rows] = rng.choice(len(self.opponents), len(rows), p=self.weights / self.weights.sum())
        for _ in range(_MOST_TRIES):
            if not len(rows):
                return
            self.seats[rows] = rng.integers(2, size=len(rows)) if self.seat == "random" else self.seat == "second"
            openings = random_games(self.board, rng.integers(self.fewest, self.most + 1, len(rows)), rng)
            games, forfeited = self._answer(rows, openings, rng)
            fit = ~games.finished & ~forfeited
            if self.start_value is not None:
                fit &= self.oracle.score_states(games.states, -1, 1) == self.start_value
            self._put(rows[fit], games[fit])
            rows = rows[~fit]
        raise InputError(f"{_MOST_TRIES:,} tries gave no start with these start_plies, start_value and seat")

    def step(self, rows: Integers, actions: Integers, rng: np.random.Generator) -> tuple[Floats, Mask, Mask]:
        """Play the learner's moves and the replies. Returns the rewards, which games ended, and the illegal moves."""
        before = self.games[rows]
        legal = is_legal(before, actions)
        for row in np.flatnonzero(~legal)[:1]:
            fault = f"the action {actions[row]} is illegal after '{before[[row]].moves()[0]}'; see action_masks()"
            if self.raises:
                raise PositionError(fault)
            if not self._warned:
                _log.warning("A game was forfeited: %s. Later forfeits show only in info['illegal_action'].", fault)
            self._warned = True
        after, rows = before[legal].play(actions[legal]), rows[legal]
        played = self._answer(rows, after, rng)
        self._put(rows, played.games)
        rewards, ended = np.full(len(legal), -1.0), ~legal
        rewards[legal] = np.array([0, 1, -1])[played.winners] * (1 - 2 * self.seats[rows])
        ended[legal] = played.games.finished | played.forfeited
        if self.shaped:
            kept = np.full(len(legal), -1)
            kept[legal] = -self.oracle.score_states(after.states, -1, 1)
            rewards += (kept - self.oracle.score_states(before.states, -1, 1)) / 2
        return rewards, ended, ~legal

    def observations(self) -> NDArray[Any]:
        return self.encoding.encode(self.games)

    def info(self) -> dict[str, NDArray[Any]]:
        found = {"action_mask": self.games.legal.copy(), "opponent": self.facing.copy(), "seat": self.seats + 1}
        if self.truth:
            labels = self.oracle.label_states(self.games.states)
            found |= {"value": labels.values, "score": labels.scores, "move_scores": labels.move_scores}
        return found
