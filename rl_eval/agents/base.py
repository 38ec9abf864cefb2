"""What every agent is: a function from a batch of unfinished games to a reply."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from c4oracle.rl_eval.games import Floats, Games
from c4oracle.solver import Board, InputError, Position
from c4oracle.solver.keys import KeyArray, Mask


class AgentError(InputError):
    """An agent could not be loaded, raised an exception, or gave an answer that cannot be read."""


def softmax(logits: Floats) -> Floats:
    """Along the last axis. Rows of nothing but -inf come out uniform."""
    logits = np.maximum(logits, -1e300)
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return shares(weights)


def shares(weights: NDArray[Any]) -> Floats:
    """Rows scaled to sum to 1. Rows of zeros stay so."""
    total = weights.sum(axis=-1, keepdims=True, dtype=np.float64)
    scaled: Floats = weights / np.where(total > 0, total, 1)
    return scaled


def draw(probabilities: Floats, rng: np.random.Generator) -> KeyArray:
    """One index from each row."""
    cumulative = probabilities.cumsum(axis=1)
    drawn: KeyArray = (cumulative > rng.random((len(cumulative), 1)) * cumulative[:, -1:]).argmax(axis=1)
    return drawn


def among(legal: Mask, preference: NDArray[Any]) -> Floats:
    """Preferences with every illegal move below every legal one."""
    return np.where(legal, np.maximum(preference.astype(np.float64), -1e299), -np.inf)


@dataclass(frozen=True)
class Reply:
    """An agent's outputs in one convention: values run from -1 to 1 and are for the mover."""

    value: Floats | None = None
    q: Floats | None = None
    logits: Floats | None = None
    """The policy's logarithm, up to a constant, before full columns are masked."""
    action: KeyArray | None = None
    """A move given outright. It may be illegal."""
    mixed: Floats | None = None
    """For an agent that plays at random: the chance of each move."""
    ranking: Floats | None = None
    """What orders the moves of an agent with only values."""

    @classmethod
    def join(cls, parts: list["Reply"]) -> "Reply":
        names = [field.name for field in fields(cls) if getattr(parts[0], field.name) is not None]
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in names})

    def __getitem__(self, rows: Any) -> "Reply":
        return Reply(**{name: array[rows] for name, array in vars(self).items() if array is not None})

    @property
    def preference(self) -> Floats | None:
        return next((array for array in (self.logits, self.q, self.ranking) if array is not None), None)

    def policy(self, legal: Mask) -> Floats | None:
        """Probabilities of the legal moves, if the agent has any."""
        return self.mixed if self.logits is None else softmax(among(legal, self.logits)) * legal

    def choice(self, legal: Mask) -> Floats | None:
        """The chance that each move is played: the best legal one, leftmost on a tie. Zeros for an illegal action."""
        if self.mixed is not None:
            return self.mixed
        action = self.action
        if action is None:
            if self.preference is None:
                return None
            action = among(legal, self.preference).argmax(axis=1)
        chosen: Floats = ((np.arange(legal.shape[1]) == action[:, None]) & legal).astype(np.float64)
        return chosen

    def illegal(self, legal: Mask) -> Mask:
        """Where the choice before masking is a full column, or no column at all."""
        if self.action is None and self.preference is not None:
            return ~legal[np.arange(len(legal)), self.preference.argmax(axis=1)]  # type: ignore[no-any-return]
        choice = self.choice(legal)
        return np.zeros(len(legal), np.bool_) if choice is None else choice.sum(axis=1) == 0


class Agent(ABC):
    """A player on one board. Make one with `load_agent`."""

    name: str
    board: Board
    training: dict[str, Any] | None = None
    """For a checkpoint: how long it had trained."""

    @property
    def core(self) -> "Agent":
        """Itself, without any temperature or search on top. For c4oracle's own use."""
        return self

    @abstractmethod
    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        """Outputs for a batch of unfinished games. For c4oracle's own use."""

    def act(self, games: Games, rng: np.random.Generator) -> KeyArray:
        """An action for each game, which may be illegal. For c4oracle's own use."""
        reply = self.reply(games, rng)
        if reply.action is not None and reply.mixed is None:
            return reply.action
        choice = reply.choice(games.legal)
        if choice is None:
            raise AgentError(f"{self.name} cannot choose moves")
        return draw(choice, rng)

    def move(self, position: Position | str, seed: int | np.random.Generator | None = None) -> int:
        """The 0-based action that it plays in an unfinished position."""
        games = Games.of(self.board, [position])
        if games.finished[0]:
            raise InputError("the game is over, so there is no move to make")
        return int(self.act(games, np.random.default_rng(seed))[0])

    def __repr__(self) -> str:
        return f"<agent {self.name} on {self.board}>"


class Wrapper(Agent):
    def __init__(self, inner: Agent) -> None:
        self.inner, self.name, self.board, self.training = inner, inner.name, inner.board, inner.training

    @property
    def core(self) -> Agent:
        return self.inner.core


class Tempered(Wrapper):
    """Another agent, drawing its moves from its policy, Q-values or lookahead values at a temperature."""

    def __init__(self, inner: Agent, temperature: float) -> None:
        super().__init__(inner)
        self.temperature = temperature

    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        reply = self.inner.reply(games, rng)
        if reply.preference is None:
            raise AgentError(f"{self.name} gives only an action, so it has no temperature")
        weights = among(games.legal, reply.preference)
        with np.errstate(over="ignore"):
            weights = (weights - weights.max(axis=1, keepdims=True)) / self.temperature
        return replace(reply, mixed=softmax(weights), action=None)
