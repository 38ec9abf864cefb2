"""What the learners share: rounds, which for most are of playing, storing and learning."""

from abc import ABC, abstractmethod

import numpy as np

from c4oracle.rl_eval.agents.checkpoints import Arrays, Checkpoint, under_prefix, with_prefix
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import random_games
from c4oracle.rl_eval.learning.self_play import Lineup, Steps, self_play
from c4oracle.rl_eval.learning.settings import LearnerSettings, PlayingSettings
from c4oracle.solver import Truth

_GAMES_IN_FIRST_ROUND = 16
_MOST_DOUBLINGS = 20


class Learner(ABC):
    """One method of learning. Everything follows from the seed and the rounds done, never from the clock."""

    model: str
    """What a checkpoint's weights belong to: "table", or a name in `networks.NETWORKS`."""
    encoding: str | None = None
    """A network's input."""

    def __init__(self, truth: Truth, seed: int, settings: LearnerSettings) -> None:
        self.settings = settings
        self.game = truth.game
        self.seed = seed
        self.rounds = 0
        self.games_played = 0
        self.status: dict[str, float] = {}
        """Figures to show, such as the loss. They are saved and restored too."""

    @abstractmethod
    def agent(self) -> Agent:
        """The learner as it stands, with no exploration."""

    @abstractmethod
    def learn_from_games(self, count: int, rng: np.random.Generator) -> None:
        """The work of one round."""

    @abstractmethod
    def weights(self) -> Arrays:
        """What a checkpoint stores."""

    def to_onnx(self) -> bytes | None:
        """Its network as an ONNX model, if it has one."""
        return None

    def run_round(self) -> None:
        """Learn from the next batch of games."""
        count = self._round_size()
        self.learn_from_games(count, np.random.default_rng([self.seed, self.rounds]))
        self.rounds += 1
        self.games_played += count

    def _round_size(self) -> int:
        doublings = min(self.rounds, _MOST_DOUBLINGS)
        return min(_GAMES_IN_FIRST_ROUND * int(2**doublings), self.settings.games_per_round)

    def resume_arrays(self) -> Arrays:
        """Every array that `restore` needs."""
        return with_prefix("weights", self.weights())

    def restore(self, saved: Checkpoint) -> None:
        """Go back to the moment at which a run was saved."""
        self.rounds = int(saved.facts["rounds"])
        self.games_played = saved.facts["games"]
        self.status = dict(saved.facts["status"])


class PlayingLearner(Learner):
    """Learns from games of its own."""

    settings: PlayingSettings
    replay: Steps | None = None

    @abstractmethod
    def lineup(self, count: int) -> Lineup:
        """Who plays the next `count` games."""

    @abstractmethod
    def learn(self, fresh: Steps, replay: Steps, rng: np.random.Generator) -> None:
        """Improve after a round. `replay` ends with the round's `fresh` moves."""

    @property
    def replay_capacity(self) -> int:
        """How many of the newest moves are kept after their round."""
        return 0

    def targets(self, steps: Steps) -> Steps:
        """What to store of newly played games."""
        return steps

    def learn_from_games(self, count: int, rng: np.random.Generator) -> None:
        """Play them, store their moves, and learn."""
        openings = self._openings(count, rng)
        played = self_play(openings, self.lineup(count), rng, first_number=self.games_played)
        fresh = self.targets(played)
        remembered = fresh if self.replay is None else Steps.join([self.replay, fresh])
        self.replay = remembered.newest(self.replay_capacity)
        self.learn(fresh, self.replay, rng)

    def _openings(self, count: int, rng: np.random.Generator) -> Games:
        most_plies = int(self.settings.opening_share * self.game.max_plies)
        return random_games(self.game, rng.integers(most_plies + 1, size=count), rng)

    def resume_arrays(self) -> Arrays:
        arrays = super().resume_arrays()
        if self.replay:
            arrays |= with_prefix("replay", self.replay.arrays())
        return arrays

    def restore(self, saved: Checkpoint) -> None:
        super().restore(saved)
        replay = under_prefix("replay", saved.arrays)
        if replay:
            self.replay = Steps.from_arrays(replay)
