"""A search for games that beat an agent.

It tries every move of its own, asks the agent for each reply, and goes on ply by ply, so the first
wins that it finds are short. When the positions outgrow the budget it keeps those that the truth
scores best for it: the ones where the agent has already gone most wrong. Where searches have a
budget, it goes by the wins and losses that are a few plies away.
"""

import math
from contextlib import suppress

import numpy as np

from c4oracle.rl_eval.agents.mcts import Mcts
from c4oracle.rl_eval.agents.opponents import Centre, Lookahead, Perfect
from c4oracle.rl_eval.agents.puct import Searching
from c4oracle.rl_eval.core.agent import Agent, AgentError, wrapper_in
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.generators import watching_generators
from c4oracle.rl_eval.core.playing import play_out
from c4oracle.solver import Board, OutOfReachError, Truth
from c4oracle.solver.common.arrays import Integers, Mask, Scores, first_occurrences, slices
from c4oracle.solver.common.progress import Progress, Stage
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE

_MOST_SMALL_CELLS = 20
_MOST_SMALL_FREE_CELLS = 16
_TURNS_AHEAD = 6
_TURNS_IN_SIGHT = 4
_NODES_FOR_A_GLANCE = 20_000
_FEWEST_ASKINGS = 21
"""Of each position. A coin toss between two moves goes unseen once in a million times."""
_FEWEST_ANSWERS = 10_000
"""In all. One random move in a thousand then shows, though the game be tiny."""
_MOST_ASKINGS = 1000
_FEWEST_CALLS = 1000
"""An agent may toss one coin for a whole batch."""
_ASKED_AGAIN_AT_ONCE = 1 << 16


def is_small(board: Board) -> bool:
    """Whether the search tries to cover the whole game."""
    return board.cells <= (_MOST_SMALL_CELLS if board.gravity else _MOST_SMALL_FREE_CELLS)


def _guiding_scores(truth: Truth, games: Games) -> Scores:
    """The true scores. Where searches have a budget: those of the quick wins and losses that it proves, or else 0."""
    if truth.max_nodes is None:
        return truth.score_states(games.states)
    glancing = truth.with_budget(most=_NODES_FOR_A_GLANCE)
    empty = games.game.max_plies - games.plies
    too_slow_win = np.maximum((empty + 1) // 2 - _TURNS_IN_SIGHT, 0)
    too_slow_loss = np.minimum(_TURNS_IN_SIGHT - empty // 2, 0)
    wins = glancing.try_score_states(games.states, too_slow_win, MAX_SCORE)
    losses = glancing.try_score_states(games.states, -MAX_SCORE, too_slow_loss)
    is_lost = (losses < too_slow_loss) & (losses != NO_SCORE)
    return np.select([wins > too_slow_win, is_lost], [wins, losses], np.int8(0))


def _as_mask(games: Games, actions: Integers) -> Mask:
    """Each game's action, if it is legal."""
    return np.asarray((np.arange(games.game.num_actions) == actions[:, None]) & games.legal)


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
        self._is_small = is_small(truth.board)

        self.asked = 0
        self.is_exhaustive = self._is_small
        """Nothing has been left out so far."""
        self.has_known_odds = isinstance(agent.core, Centre | Lookahead | Perfect)
        """Whether it is a built-in that states the chance of every move that it could make."""
        self._seen: list[tuple[Games, Mask]] = []
        """While it is exhaustive: the positions that were asked about, and the moves that were followed from each."""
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
            if not self.agent.sees_history:
                games = games[first_occurrences(games.states)]
            stage.reach(self.asked)
        if len(games):
            self.is_exhaustive = False

    @property
    def askings(self) -> int:
        """How often a proof asks about each position."""
        if self.has_known_odds:
            return 1
        return min(max(math.ceil(_FEWEST_ANSWERS / self.asked), _FEWEST_ASKINGS), _MOST_ASKINGS)

    def is_predictable(self, progress: Progress | None) -> bool:
        """After an exhaustive run: whether the agent keeps to its moves when it is asked again, and draws nothing."""
        if isinstance(self.agent.core, Mcts):
            return False
        games = Games.join(self.truth.game, [games for games, _ in self._seen])
        moves = np.concatenate([moves for _, moves in self._seen])
        order = self.rng.permutation(len(games))
        answers = (self.askings - 1) * len(games)
        calls = 1 if wrapper_in(self.agent, Searching) else _FEWEST_CALLS  # a search makes many calls itself
        stage = Stage(progress, "asking again", answers)
        for part in slices(answers, min(math.ceil(answers / calls), _ASKED_AGAIN_AT_ONCE) or 1):
            rows = self.rng.permutation(order[np.arange(part.start, part.stop) % len(order)])
            with watching_generators() as watch:
                moves_now = self._possible_moves(games[rows])
            if watch.has_drawn or (moves_now != moves[rows]).any():
                return False
            stage.reach(part.stop)
        return True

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
        if self.is_exhaustive:
            moves = self._possible_moves(games)
            self._seen.append((games, moves))
        else:
            moves = _as_mask(games, self.agent.act(games, self.rng))
        is_legal = moves.any(axis=1)
        if self.a_forfeited_game is None and not is_legal.all():
            self.a_forfeited_game = games.moves_at(int(is_legal.argmin()))
        rows, actions = np.nonzero(moves)
        return games[rows].play(actions)

    def _possible_moves(self, games: Games) -> Mask:
        """A proof must cover every move that the agent says it might make. An illegal one gives none."""
        if type(self.agent).act is not Agent.act and not self.has_known_odds:  # its play may differ from its reply
            return _as_mask(games, self.agent.act(games, self.rng))
        chances = self.agent.reply(games, self.rng).action_probabilities(games.legal)
        if chances is None:
            raise AgentError(f"{self.agent.name} cannot choose moves")
        return np.asarray(chances > 0)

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
