"""The learners' PyTorch networks. A name in NETWORKS means one architecture for good, as checkpoints store it."""

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from c4oracle.rl_eval.agents.checkpoints import Arrays
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.lines import lines_of
from c4oracle.solver import Board, Game
from c4oracle.solver.common.checks import require_extra

_FAR_BELOW = 100.0
"""What an illegal move's logit is lowered by."""


class Network(nn.Module):
    encoding: ClassVar[str]
    outputs: ClassVar[tuple[str, ...]]

    def __init__(self, game: Game) -> None:
        super().__init__()
        self.board = game.board

    def arrays(self) -> Arrays:
        return {name: tensor.contiguous().numpy() for name, tensor in self.state_dict().items()}

    def fill(self, arrays: Arrays) -> None:
        self.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})

    def to_onnx(self) -> bytes:
        """With any batch size, and with the encoding and board in its metadata."""
        require_extra("onnx", "train", "ONNX export")
        from c4oracle.rl_eval.agents.models.onnx_export import onnx_model

        shape = Encoding.parse(self.encoding).shape(self.board)
        return onnx_model(self, shape, self.outputs, {"encoding": self.encoding, "board": str(self.board)})


def _convolution(inputs: int, outputs: int, size: int = 3) -> nn.Module:
    layers = nn.Sequential(nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False), nn.BatchNorm2d(outputs))
    return layers.to(memory_format=torch.channels_last)  # type: ignore[call-overload,no-any-return]


class Shallow(Network):
    """Q-values from one hidden layer over one-hot cells."""

    encoding = "mover,opponent,empty"
    outputs = ("q",)

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.layers = nn.Sequential(
            nn.Flatten(), nn.Linear(3 * game.board.cells, 512), nn.ReLU(), nn.Linear(512, game.num_actions), nn.Tanh()
        )

    def forward(self, planes: Tensor) -> tuple[Tensor]:
        return (self.layers(planes),)


class Convolutional(Network):
    """Q-values from three convolutions."""

    encoding = "mover,opponent,empty"
    outputs = ("q",)

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.layers = nn.Sequential(
            _convolution(3, 32, 5),
            nn.ReLU(),
            _convolution(32, 32),
            nn.ReLU(),
            _convolution(32, 32),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(32 * game.board.cells, 64),
            nn.ReLU(),
            nn.Linear(64, game.num_actions),
            nn.Tanh(),
        )

    def forward(self, planes: Tensor) -> tuple[Tensor]:
        return (self.layers(planes),)


class Residual(Network):
    """Policy logits and a value from three residual blocks. The turn is an input, as row parity depends on it."""

    encoding = "mover,opponent,empty,first-to-move"
    outputs = ("logits", "value")

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.stem = _convolution(4, 32, 5)
        self.blocks = nn.ModuleList(
            nn.Sequential(_convolution(32, 32), nn.ReLU(), _convolution(32, 32)) for _ in range(3)
        )
        self.neck = nn.Sequential(_convolution(32, 8, 1), nn.ReLU(), nn.Flatten())
        self.policy = nn.Linear(8 * game.board.cells, game.num_actions)
        self.value = nn.Sequential(nn.Linear(8 * game.board.cells, 64), nn.ReLU(), nn.Linear(64, 1), nn.Tanh())

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        features = self.stem(planes).relu()
        for block in self.blocks:
            features = (features + block(features)).relu()
        features = self.neck(features)
        return self.policy(features), self.value(features)[:, 0]


class Pooled(Network):
    """A value from two convolutions, averaged over the board. A pattern learned in one place counts in all."""

    encoding = "mover,opponent,empty,first-to-move"
    outputs = ("value",)

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.layers = nn.Sequential(
            _convolution(4, 32, 5),
            nn.ReLU(),
            _convolution(32, 32),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(32, 32),
            nn.ReLU(),
            nn.Linear(32, 1),
            nn.Tanh(),
        )

    def forward(self, planes: Tensor) -> tuple[Tensor]:
        return (self.layers(planes)[:, 0],)


class _LineCounts(nn.Module):
    """A fixed first layer. To the planes it adds what a player sees at a glance.

    That is the empty cells; whose turn it is; the playable cells; the empty cells of odd rows, and of the rows that
    favour the mover; and for each empty cell, how many of each player's open lines through it hold one stone, two
    stones, and so on.
    """

    def __init__(self, board: Board) -> None:
        super().__init__()
        stones = torch.arange(1.0, board.line)
        self.planes = 7 + 2 * len(stones)
        self.lines = _constant(lines_of(board).cells.reshape(-1, board.cells))
        self.crossings = _constant(self.lines.T)
        self.above = _constant(np.eye(board.cells, k=-board.width) * board.gravity)
        self.totals = _constant(np.ones((board.cells, board.cells)))
        self.odd_rows = _constant((board.height - np.arange(board.cells) // board.width) % 2)
        self.tally = _constant(np.repeat([[1, -board.line], [-board.line, 1]], len(stones), axis=0))
        """A player's stones in a line, and below 0 if the other player has one there."""
        self.stones = _constant(stones.repeat(2)[:, None])

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        """From (N, 2, cells): all the planes, and that of the playable cells."""
        mover, opponent = planes[:, 0:1], planes[:, 1:2]
        empty = 1 - mover - opponent
        first_to_move = 1 - (opponent - mover) @ self.totals
        playable = empty * (1 - empty @ self.above)
        movers_rows = (self.odd_rows - first_to_move).abs()
        tallies = self.tally @ (planes @ self.crossings)
        open_lines = (1 - (tallies - self.stones).abs()).relu() @ self.lines
        seen = [planes, empty, first_to_move, playable, empty * self.odd_rows, empty * movers_rows, empty * open_lines]
        return torch.cat(seen, 1), playable


def _constant(numbers: Any) -> Tensor:
    """A checkpoint does not store it."""
    return nn.Buffer(torch.as_tensor(numbers).float().contiguous(), persistent=False)


class _PoolingBlock(nn.Module):
    """A residual block that also tells every cell of the whole board, as zugzwang depends on that."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first = _convolution(channels, channels)
        self.second = _convolution(channels, channels)
        self.pooled = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, channels))
        self.channels = channels

    def forward(self, features: Tensor) -> Tensor:
        hidden = self.first(features).relu()
        overview = self.pooled(hidden).reshape(-1, self.channels, 1, 1)
        return (features + self.second(hidden) + overview).relu()  # type: ignore[no-any-return]


class Lines(Network):
    """Logits, a value and Q-values, from line counts and residual blocks. A move is judged at its cell."""

    encoding = "planes"
    outputs = ("logits", "value", "q")

    def __init__(self, game: Game, channels: int, blocks: int) -> None:
        super().__init__(game)
        self.counts = _LineCounts(game.board)
        self.stem = _convolution(self.counts.planes, channels)
        self.blocks = nn.Sequential(*(_PoolingBlock(channels) for _ in range(blocks)))
        self.moves = nn.Conv2d(channels, 4, 1)
        self.result = nn.Sequential(
            nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 64), nn.ReLU(), nn.Linear(64, 3)
        )
        self.move_of_cell = _constant(np.eye(game.num_actions)[np.arange(game.board.cells) % game.num_actions])
        self.values = _constant([-1, 0, 1])

    def heads(self, planes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The logits: of the policy; of a loss, a draw and a win; and of those after each move, as (N, 3, moves)."""
        board = self.board
        seen, playable = self.counts(planes.reshape(-1, 2, board.cells))
        features = self.blocks(self.stem(seen.reshape(-1, self.counts.planes, board.height, board.width)).relu())
        by_move = (self.moves(features).reshape(-1, 4, board.cells) * playable) @ self.move_of_cell
        is_illegal = 1 - playable @ self.move_of_cell
        return by_move[:, 0] - is_illegal[:, 0] * _FAR_BELOW, self.result(features), by_move[:, 1:4]

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, result, move_results = self.heads(planes)
        return logits, result.softmax(1) @ self.values, self.values @ move_results.softmax(1)


NETWORKS: dict[str, Callable[[Game], Network]] = {
    "shallow": Shallow,
    "convolutional": Convolutional,
    "residual": Residual,
    "pooled": Pooled,
    "lines-small": partial(Lines, channels=48, blocks=4),
    "lines-large": partial(Lines, channels=64, blocks=10),
}
