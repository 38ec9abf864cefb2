"""The positions that `supervised` learns from, with the oracle's value of every move."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from c4oracle.rl_eval.arena.winning_tree import Walk
from c4oracle.rl_eval.core.agent import Agent, Reply, Wrapper
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import run_games
from c4oracle.rl_eval.core.probabilities import best_legal, draw_actions, normalised
from c4oracle.rl_eval.learning.augmentation import images_of
from c4oracle.rl_eval.learning.teacher import Teacher
from c4oracle.solver import Game
from c4oracle.solver.common.arrays import Array, Floats, Integers, Mask, Scores, States, first_occurrences
from c4oracle.solver.common.progress import Stage

_RANDOM_MOVES = (0.05, 0.7)
"""Each game has its own share of them, from this range."""
_WINS_TAKEN = 0.5
_THREATS_SEEN = 0.9
_PLAIN_KEPT = 0.25
_URGENT_KEPT = 0.125
_SURE = 0.9
_REPEATS_OF_A_DOUBT = 4


class Lessons(NamedTuple):
    states: States
    move_values: Scores
    """1, 0 or -1, and NO_SCORE for an illegal move."""

    @classmethod
    def join(cls, parts: Sequence["Lessons"]) -> "Lessons":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def part(self, rows: slice | Array) -> "Lessons":
        return Lessons(self.states[rows], self.move_values[rows])

    def shuffled(self, game: Game, rng: np.random.Generator) -> "Lessons":
        """In a random order, and each under a random symmetry or none."""
        states, values = self.part(rng.permutation(len(self.states)))
        choices = rng.integers(len(game.symmetries) + 1, size=len(states))
        images, sources = images_of(game, states, choices)
        return Lessons(images, np.take_along_axis(values, sources, axis=1))

    def value_weights(self) -> Floats:
        """Wins by an only move are kept more often than losses, which would bias the value if they counted in full."""
        return np.where((self.move_values == 1).sum(axis=1) == 1, _PLAIN_KEPT, 1.0)

    def right_moves(self, game: Game) -> Mask:
        """The good moves that are the most urgent: so it takes a win, and blocks even when it is lost."""
        games = Games(game, self.states)
        return best_legal(
            _urgency(games, takes_wins=True, sees_threats=True), best_legal(self.move_values, games.legal)
        )


def _urgency(games: Games, takes_wins: Mask | bool, sees_threats: Mask | bool) -> Floats:
    threats = games.threats()
    of_threats = (2.0 * threats.blocks - threats.unders) * sees_threats
    return np.where(threats.wins, np.where(takes_wins, 3, -3), of_threats)


def from_games(teacher: Teacher, count: int, rng: np.random.Generator) -> Lessons:
    """From games of good and random moves. They seldom give away a win in one, and pass up half of their own."""
    game = teacher.truth.game
    random_shares = rng.uniform(*_RANDOM_MOVES, count)
    parts = []

    def choose(rows: Integers, games: Games) -> Integers:
        is_taught, move_values = teacher.move_scores(games.states, weak=True)
        parts.append(Lessons(games.states[is_taught], move_values))
        luck = rng.random((3, len(games), 1))
        merits = np.zeros(games.legal.shape)
        merits[is_taught] = move_values / 4  # less than any step in urgency
        merits *= luck[0] >= random_shares[rows, None]
        merits += _urgency(games, luck[1] < _WINS_TAKEN, luck[2] < _THREATS_SEEN)
        return draw_actions(normalised(best_legal(merits, games.legal)), rng)

    run_games(Games.start(game, count), choose)
    lessons = Lessons.join(parts)
    lessons = lessons.part(first_occurrences(game.canonical(lessons.states)))
    return lessons.part(rng.random(len(lessons.states)) < _worth(lessons, game))


def _worth(lessons: Lessons, game: Game) -> Floats:
    """The chance to keep each. A label costs far less than a step on it, so most of the easy ones are dropped."""
    games = Games(game, lessons.states)
    threats = games.threats()
    is_urgent = (threats.wins | threats.blocks).any(axis=1)
    has_one_good_move = best_legal(lessons.move_values, games.legal).sum(axis=1) == 1
    is_draw = lessons.move_values.max(axis=1) == 0
    return np.select([is_urgent, is_draw | has_one_good_move], [_URGENT_KEPT, 1], _PLAIN_KEPT)


class _Watched(Wrapper):
    """Another agent, with a record of its policies."""

    def __init__(self, inner: Agent) -> None:
        super().__init__(inner)
        self.record: list[tuple[States, Floats | None]] = []

    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        reply = self.inner.reply(games, rng)
        self.record.append((games.states, reply.policy(games.legal)))
        return reply


def from_winning_tree(teacher: Teacher, agent: Agent, budget: int, rng: np.random.Generator) -> tuple[Lessons, Walk]:
    """Where the agent errs in its tree as the first player, or is not sure of the good moves; each several times."""
    watched = _Watched(agent)
    walk = Walk(watched, teacher.truth, seat=0, budget=budget, wanted=0, rng=rng)
    walk.run(Stage(None, "walking"))
    states, policies = map(np.concatenate, zip(*watched.record, strict=True))
    is_taught, move_values = teacher.move_scores(states, weak=True)
    lessons = Lessons(states[is_taught], move_values)
    is_good = best_legal(move_values, teacher.truth.game.legal(lessons.states))
    doubts = np.flatnonzero((policies[is_taught] * is_good).sum(axis=1) < _SURE)
    return lessons.part(doubts.repeat(_REPEATS_OF_A_DOUBT)), walk
