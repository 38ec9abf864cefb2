"""Each learner's settings. They need no PyTorch, so they can be listed and checked without it."""

from dataclasses import dataclass

from c4oracle.rl_eval.learning.fields import Between, Choice, Described, Location, Stages, Switch, Whole, setting
from c4oracle.solver import InputError

MAX_GAMES = 10**12
MAX_GAMES_SAMPLED = 1_000_000
"""A round's sample is held in memory at once."""
_SHARE = Between(0, 1)
_GAMES = Whole(1, 100_000)
_ROUNDS = Whole(1, 10**9)
_MOVES = Whole(1000, 10_000_000)
_USES = Whole(1, 100)
_RATE = Between(0, 1)
_TEMPERATURE = Between(0.001, 1000)
_TEMPERATURES = Stages(Whole(0, MAX_GAMES), _TEMPERATURE)

_FULL_ROUND = "The games in a full round. Rounds start at 16 games and double."
_REPLAY = "How many of the newest moves are kept to train on."
_REUSE = "How many times a stored move is trained on, on average."
_FIRST_RATE = "AdamW's learning rate in the first round."
_HALVING = "After this many rounds the learning rate is half its first; after twice as many, a third."


@dataclass(frozen=True, kw_only=True)
class LearnerSettings(Described):
    """What every learner has."""

    games_per_round: int = setting(256, _GAMES, _FULL_ROUND)


@dataclass(frozen=True, kw_only=True)
class PlayingSettings(LearnerSettings):
    """What every learner has that plays games."""

    opening_share: float = setting(
        0.2, Between(0, 0.5), "A game starts after random moves that fill up to this share of the board."
    )


@dataclass(frozen=True, kw_only=True)
class TabularSettings(PlayingSettings):
    """The settings of `tabular`. `describe` gives the meaning and the range of each."""

    games_per_round: int = setting(8192, _GAMES, _FULL_ROUND)
    discount: float = setting(0.98, _SHARE, "What a result is multiplied by for each ply before it.")
    temperatures: str = setting(
        "0:1.0,50000:0.3,200000:0.15,1000000:0.08",
        _TEMPERATURES,
        "From each number of games on, the temperature at which moves are drawn.",
    )

    def temperature_after(self, games: int) -> float:
        """The temperature once this many games have been played."""
        stages = _TEMPERATURES.parse("temperatures", self.temperatures)
        return stages[max(began for began in stages if began <= games)]


@dataclass(frozen=True, kw_only=True)
class FittingSettings(LearnerSettings):
    """What every learner with a network has."""

    batch_size: int = setting(256, Whole(1, 65_536), "The most moves in one step of the optimiser.")
    learning_rate: float = setting(1e-3, _RATE, _FIRST_RATE)
    halving_rounds: int = setting(50, _ROUNDS, _HALVING)
    weight_decay: float = setting(0.05, _SHARE, "AdamW's weight decay.")


@dataclass(frozen=True, kw_only=True)
class NeuralSettings(FittingSettings, PlayingSettings):
    """What every learner has that trains a network on its own games."""

    replay_capacity: int = setting(60_000, _MOVES, _REPLAY)


@dataclass(frozen=True, kw_only=True)
class SamplingSettings(NeuralSettings):
    """What the learners have that train on a sample of their replay."""

    uses_per_move: int = setting(5, _USES, _REUSE)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.games_per_round * self.uses_per_move > MAX_GAMES_SAMPLED:
            raise InputError(f"games_per_round times uses_per_move must be at most {MAX_GAMES_SAMPLED:,}")


@dataclass(frozen=True, kw_only=True)
class DqnSettings(SamplingSettings):
    """The settings of `dqn`. `describe` gives the meaning and the range of each."""

    games_per_round: int = setting(1024, _GAMES, _FULL_ROUND)
    replay_capacity: int = setting(500_000, _MOVES, _REPLAY)
    halving_rounds: int = setting(200, _ROUNDS, _HALVING)
    uses_per_move: int = setting(3, _USES, _REUSE)
    discount: float = setting(0.98, _SHARE, "What a value is multiplied by for each ply before it.")
    epsilon_decay_rounds: int = setting(
        30, _ROUNDS, "The chance of a random move starts at 1, and falls at a pace that reaches 0 in this many rounds."
    )
    final_epsilon: float = setting(0.2, _SHARE, "Where the chance of a random move stops falling.")


@dataclass(frozen=True, kw_only=True)
class TdSettings(NeuralSettings):
    """The settings of `td`. `describe` gives the meaning and the range of each.

    >>> TdSettings(method="sarsa", trace_decay="0.8").trace_decay
    0.8
    """

    games_per_round: int = setting(1024, _GAMES, _FULL_ROUND)
    method: str = setting(
        "q",
        Choice("q", "sarsa"),
        "The next turn is valued by its best move, as in Peng's Q(lambda), or by the move played, as in Sarsa(lambda).",
    )
    trace_decay: float = setting(
        0.5, _SHARE, "Lambda: the share of a target that is the next turn's target, not the network's value of it."
    )
    discount: float = setting(0.97, _SHARE, "What a value is multiplied by for each of a player's own turns before it.")
    learn_from_opponent: bool = setting(True, Switch(), "Train on the opponent's moves as well as its own.")
    epsilon: float = setting(0.05, _SHARE, "The chance of a random move, in a familiar position.")
    rarity_exploration: float = setting(
        0.0, Between(0, 100), "The chance of a random move rises by this much times the position's rarity. 0 is off."
    )
    pattern_size: int = setting(3, Whole(1, 3), "Rarity is by the patterns in squares of cells with this side.")
    promotion_score: float = setting(
        0.55, _SHARE, "The score over a full round, exploration included, that earns the next opponent."
    )
    deepest_opponent: int = setting(8, Whole(0, 12), "The last opponent's lookahead.")
    held_out_one_in: int = setting(10, Whole(2, 10**6), "One pair of games in this many is kept for validation.")


@dataclass(frozen=True, kw_only=True)
class AlphaZeroSettings(SamplingSettings):
    """The settings of `alphazero`. `describe` gives the meaning and the range of each."""

    replay_capacity: int = setting(80_000, _MOVES, _REPLAY)
    learning_rate: float = setting(3e-3, _RATE, _FIRST_RATE)
    halving_rounds: int = setting(30, _ROUNDS, _HALVING)
    simulations: int = setting(32, Whole(1, 10_000), "The size of the search for each move.")
    root_noise: float = setting(0.25, _SHARE, "The share of the root's priors that is Dirichlet noise.")
    temperature: float = setting(0.4, _TEMPERATURE, "At which a move is drawn from the search's visits.")
    result_share: float = setting(
        0.5, _SHARE, "The share of the value's target that is the game's result. The rest is the search's value."
    )
    oracle_weight: float = setting(
        0.0, Between(0, 100), "The weight of a loss on the chance that the policy gives to good moves. 0 is off."
    )


@dataclass(frozen=True, kw_only=True)
class SupervisedSettings(SamplingSettings):
    """The settings of `supervised`. `describe` gives the meaning and the range of each."""

    replay_capacity: int = setting(1_000_000, _MOVES, _REPLAY)
    learning_rate: float = setting(4e-3, _RATE, _FIRST_RATE)
    halving_rounds: int = setting(10, _ROUNDS, _HALVING)
    uses_per_move: int = setting(6, _USES, _REUSE)
    epsilon: float = setting(0.03, _SHARE, "The chance of a random move.")
    temperature: float = setting(0.4, _TEMPERATURE, "At which any other move is drawn from the policy.")


@dataclass(frozen=True, kw_only=True)
class DistilSettings(FittingSettings):
    """The settings of `distil`. `describe` gives the meaning and the range of each."""

    games_per_round: int = setting(
        256, _GAMES, "A full round draws as many positions as so many of the teacher's games held. Rounds start at 16."
    )
    learning_rate: float = setting(1e-2, _RATE, _FIRST_RATE)
    halving_rounds: int = setting(10, _ROUNDS, _HALVING)
    teacher: str = setting("", Location(), "The folder of a tabular run, or one of its checkpoints. It is required.")


SETTINGS: dict[str, type[LearnerSettings]] = {
    "tabular": TabularSettings,
    "dqn": DqnSettings,
    "td": TdSettings,
    "alphazero": AlphaZeroSettings,
    "supervised": SupervisedSettings,
    "distil": DistilSettings,
}
"""Each learner's dataclass."""
