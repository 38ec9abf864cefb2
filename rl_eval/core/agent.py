"""What every agent is: a function from a batch of unfinished games to a reply."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, NotRequired, Self, TypedDict, TypeVar

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import draw_actions, legal_first, softmax
from c4oracle.rl_eval.core.seeding import seeded
from c4oracle.solver import Board, InputError, Position, Symmetry, game_for
from c4oracle.solver.common.arrays import Array, Floats, Integers, Mask


class AgentError(InputError):
    """An agent could not be loaded, raised an exception, or gave an answer that cannot be read."""


class Training(TypedDict):
    """How long a checkpoint had trained."""

    learner: str
    seed: int
    games: int
    minutes: float
    status: dict[str, int | float]
    settings: NotRequired[dict[str, Any]]
    """The learner's. Checkpoints of format 1 have none."""


@dataclass(frozen=True)
class Reply:
    """An agent's outputs in one convention: values run from -1 to 1 and are for the mover."""

    value: Floats | None = None
    q: Floats | None = None
    logits: Floats | None = None
    """The policy's logarithm, up to a constant, before illegal moves are masked."""
    action: Integers | None = None
    """A move given outright. It may be illegal."""
    mixed_strategy: Floats | None = None
    """For an agent that plays at random: the chance of each move."""
    ranking: Floats | None = None
    """What orders the moves of an agent with only values."""

    @classmethod
    def join(cls, parts: list["Reply"]) -> "Reply":
        """One batch's reply after another's."""
        names = [field.name for field in fields(cls) if getattr(parts[0], field.name) is not None]
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in names})

    def outputs(self) -> Mapping[str, Array]:
        """Those that it has, by name."""
        return {name: array for name, array in vars(self).items() if array is not None}

    def __getitem__(self, rows: slice | Array) -> "Reply":
        return Reply(**{name: array[rows] for name, array in self.outputs().items()})

    def seen_through(self, symmetry: Symmetry) -> "Reply":
        """A reply to the images of some positions, as a reply to the positions themselves."""
        by_move = {name: array[:, symmetry.actions] for name, array in vars(self).items() if np.ndim(array) == 2}
        if self.action is None:
            return replace(self, **by_move)
        is_a_move = (self.action >= 0) & (self.action < len(symmetry.actions))
        origins = np.argsort(symmetry.actions)[np.where(is_a_move, self.action, 0)]
        return replace(self, action=np.where(is_a_move, origins, self.action), **by_move)

    @property
    def preference(self) -> Floats | None:
        """What it ranks the moves by: its logits, or else its Q-values, or else its lookahead."""
        return next((array for array in (self.logits, self.q, self.ranking) if array is not None), None)

    def policy(self, legal: Mask) -> Floats | None:
        """Its probabilities for the legal moves, if it has any."""
        if self.logits is None:
            return self.mixed_strategy
        return softmax(legal_first(self.logits, legal)) * legal

    def action_probabilities(self, legal: Mask) -> Floats | None:
        """The chance that each move is played: the best legal one, the first on a tie. Zeros for an illegal action."""
        if self.mixed_strategy is not None:
            return self.mixed_strategy
        if self.action is not None:
            actions = self.action
        elif self.preference is not None:
            actions = legal_first(self.preference, legal).argmax(axis=1)
        else:
            return None
        is_chosen = np.arange(legal.shape[1]) == actions[:, None]
        return np.asarray(is_chosen & legal, np.float64)

    def prefers_illegal(self, legal: Mask) -> Mask:
        """Where its choice before masking is an illegal move, or no move at all."""
        if self.action is None and self.preference is not None:
            return np.asarray(~legal[np.arange(len(legal)), self.preference.argmax(axis=1)])
        probabilities = self.action_probabilities(legal)
        if probabilities is None:
            return np.zeros(len(legal), np.bool_)
        return np.asarray(probabilities.sum(axis=1) == 0)


class Agent(ABC):
    """A player on one board. Make one with `load_agent`."""

    name: str
    board: Board
    training: Training | None = None
    """For a checkpoint: how long it had trained."""
    argument: str = ""
    """The AGENT argument that loads it with all its settings. It has none if it was given as an object."""

    @property
    def core(self) -> "Agent":
        """Itself, without any search, temperature or remedy on top. For c4oracle's own use."""
        return self

    @property
    def sees_history(self) -> bool:
        """Whether its reply may depend on the order of the moves, and not only on the board."""
        return True

    @abstractmethod
    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        """Its outputs for a batch of unfinished `games`, with any chance drawn from `rng`. For c4oracle's own use."""

    def act(self, games: Games, rng: np.random.Generator) -> Integers:
        """An action, perhaps illegal, for each of `games`, with any chance drawn from `rng`. For c4oracle's own use."""
        reply = self.reply(games, rng)
        if reply.action is not None and reply.mixed_strategy is None:
            return reply.action
        probabilities = reply.action_probabilities(games.legal)
        if probabilities is None:
            raise AgentError(f"{self.name} cannot choose moves")
        return draw_actions(probabilities, rng)

    def move(self, position: Position | str, seed: int | np.random.Generator | None = None) -> int:
        """The 0-based action that it plays.

        Args:
            position: An unfinished Position or move string.
            seed: Fixes any chance in its choice.

        Raises:
            InputError: If the position is illegal, on another board, or a finished game.
            AgentError: If the agent fails.

        >>> from c4oracle.rl_eval import load_agent
        >>> load_agent("perfect").move("")
        3
        """
        games = Games.of(game_for(self.board), [position])
        if games.finished[0]:
            raise InputError("the game is over, so there is no move to make")
        with seeded(seed):
            return int(self.act(games, np.random.default_rng(seed))[0])

    def close(self) -> None:  # noqa: B027
        """Stop any processes that it runs in. They start again if it is used again."""

    def __repr__(self) -> str:
        return f"<agent {self.name} on {self.board}>"


class BoardAgent(Agent):
    """An agent that looks only at the board."""

    @property
    def sees_history(self) -> bool:
        return False


class Wrapper(Agent):
    """An agent that changes how another plays, and goes by its name."""

    def __init__(self, inner: Agent) -> None:
        self.inner = inner
        self.name = inner.name
        self.board = inner.board
        self.training = inner.training

    @property
    def core(self) -> Agent:
        return self.inner.core

    @property
    def sees_history(self) -> bool:
        return self.inner.sees_history

    def close(self) -> None:
        self.inner.close()

    def around(self, inner: Agent) -> Self:
        """The same change, made to another agent."""
        wrapper = copy.copy(self)
        wrapper.inner = inner
        return wrapper


AnyWrapper = TypeVar("AnyWrapper", bound=Wrapper)


def wrapper_in(agent: Agent, kind: type[AnyWrapper]) -> AnyWrapper | None:
    """The wrapper of this kind that the agent has, if it has one."""
    if isinstance(agent, kind):
        return agent
    return wrapper_in(agent.inner, kind) if isinstance(agent, Wrapper) else None
