"""A search for games that beat an agent.

It tries every move of its own, asks the agent for each reply, and goes on ply by ply, so the first
wins that it finds are short. When the positions outgrow the budget it keeps those that the truth
scores best for it: the ones where the agent has already gone most wrong. Where searches have a
budget, it goes by the wins and losses that are a few plies away.
"""

from contextlib import suppress

import numpy as np

from c4oracle.rl_eval.agents.callables import CallableAgent
from c4oracle.rl_eval.agents.mcts import Mcts
from c4oracle.rl_eval.agents.opponents import Perfect
from c4oracle.rl_eval.arena.hurrying import with_budget
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import play_out
from c4oracle.solver import Board, OutOfReachError, Truth
from c4oracle.solver.common.arrays import Scores, first_occurrences
from c4oracle.solver.common.progress import Stage
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE

_MOST_SMALL_CELLS = 20
_MOST_SMALL_FREE_CELLS = 16
_TURNS_AHEAD = 6
_TURNS_IN_SIGHT = 4
_NODES_FOR_A_GLANCE = 20_000


def is_small(board: Board) -> bool:
    """Whether the search tries to cover the whole game."""
    return board.cells <= (_MOST_SMALL_CELLS if board.gravity else _MOST_SMALL_FREE_CELLS)


def _guiding_scores(truth: Truth, games: Games) -> Scores:
    """The true scores. Where searches have a budget: those of the quick wins and losses that it proves, or else 0."""
    if truth.max_nodes is None:
        return truth.score_states(games.states)
    glancing = with_budget(truth, _NODES_FOR_A_GLANCE)
    empty = games.game.max_plies - games.plies
    too_slow_win = np.maximum((empty + 1) // 2 - _TURNS_IN_SIGHT, 0)
    too_slow_loss = np.minimum(_TURNS_IN_SIGHT - empty // 2, 0)
    wins = glancing.try_score_states(games.states, too_slow_win, MAX_SCORE)
    losses = glancing.try_score_states(games.states, -MAX_SCORE, too_slow_loss)
    is_lost = (losses < too_slow_loss) & (losses != NO_SCORE)
    return np.select([wins > too_slow_win, is_lost], [wins, losses], np.int8(0))


class Probe:
    """One search, with the agent in one seat. After `run`, its attributes say what it found."""

    def __init__(
        self, agent: Agent, truth: Truth, seat: int, budget: int, wanted: int, rng: np.random.Generator
    ) -> None:
        self.agent = agent
        self.truth = truth
        self.seat = seat
        self.budget = budget
        self.wanted = wanted
        self.rng = rng
        core = agent.core
        self._sees_history = isinstance(core, CallableAgent) and core.encoding.needs_history
        self._is_small = is_small(truth.board)

        self.asked = 0
        self.is_exhaustive = self._is_small
        """Nothing has been left out so far."""
        self.is_predictable = not isinstance(core, Mcts)
        """Every move that the agent could make has been seen."""
        self.lost_games = Games.start(truth.game, 0)
        self.a_drawn_game: str | None = None
        self.a_forfeited_game: str | None = None

    def run(self, stage: Stage) -> None:
        games = Games.start(self.truth.game, 1)
        while len(games) and len(self.lost_games) < self.wanted:
            if games.seats[0] != self.seat:
                games = self._narrowed(games).children()
            elif len(games) <= self.budget - self.asked:
                games = self._after_replies(games)
            else:
                self._play_out_won_games(games)
                return
            games = self._without_finished(games)
            if not self._sees_history:
                games = games[first_occurrences(games.states)]
            stage.reach(self.asked)
        if len(games):
            self.is_exhaustive = False

    def _without_finished(self, games: Games) -> Games:
        """Note the games that have ended, and return the others."""
        opponent = 2 - self.seat
        self._add_lost(games[games.winners == opponent])
        drawn = np.flatnonzero(games.finished & (games.winners == 0))
        if len(drawn):
            self.a_drawn_game = games.moves_at(drawn[0])
        return games[~games.finished]

    def _add_lost(self, games: Games) -> None:
        self.lost_games = Games.join(games.game, [self.lost_games, games])

    def _narrowed(self, games: Games) -> Games:
        """Early turns get more of the budget: most wins are found early, and late searches have few moves."""
        turns_left = (games.game.max_plies - games.plies[0] + 1) // 2
        turns = 1 if self._is_small else min(turns_left, _TURNS_AHEAD)
        room = max(int((self.budget - self.asked) // (games.game.num_actions * turns)), 1)
        if len(games) <= room:
            return games
        self.is_exhaustive = False
        shuffled = games[self.rng.permutation(len(games))]
        best_first = np.argsort(-_guiding_scores(self.truth, shuffled), kind="stable")
        return shuffled[best_first[:room]]

    def _after_replies(self, games: Games) -> Games:
        self.asked += len(games)
        if self.is_exhaustive:  # a proof must cover every move that the agent might make
            mixed_strategy = self.agent.reply(games, self.rng).mixed_strategy
            if mixed_strategy is not None:
                rows, possible_actions = np.nonzero(mixed_strategy)
                return games[rows].play(possible_actions)
        actions = self.agent.act(games, self.rng)
        if self.is_exhaustive and self.is_predictable:
            asked_again = self.agent.act(games[::-1], self.rng)[::-1]
            self.is_predictable = bool((asked_again == actions).all())
        is_legal = games.allows(actions)
        if self.a_forfeited_game is None and not is_legal.all():
            self.a_forfeited_game = games.moves_at(int(is_legal.argmin()))
        return games[is_legal].play(actions[is_legal])

    def _play_out_won_games(self, games: Games) -> None:
        """The budget is spent, but a position that is already won can still be played out."""
        self.is_exhaustive = False
        scores = _guiding_scores(self.truth, games)
        count = min(int(np.count_nonzero(scores < 0)), self.wanted)
        soonest_lost = games[np.argsort(scores, kind="stable")[:count]]
        seating = np.tile([self.seat, 1 - self.seat], (count, 1))
        with suppress(OutOfReachError):
            played = play_out(soonest_lost, [self.agent, Perfect(self.truth)], seating, self.rng)
            self._add_lost(played.games[~played.forfeited])
