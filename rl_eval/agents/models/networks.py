"""The learners' PyTorch networks. A name in NETWORKS means one architecture for good, as checkpoints store it."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from c4oracle.rl_eval.agents.checkpoints import Arrays
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.solver import Game
from c4oracle.solver.common.checks import require_extra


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


NETWORKS: dict[str, type[Network]] = {
    "shallow": Shallow,
    "convolutional": Convolutional,
    "residual": Residual,
    "pooled": Pooled,
}
