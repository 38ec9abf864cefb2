"""The strongest packaged network, made to take another input and to give its outputs another way."""

from typing import NamedTuple

import numpy as np

from c4oracle.rl_eval.core.encodings import Encoding, Plane
from c4oracle.rl_eval.core.probabilities import softmax
from c4oracle.solver.board import STANDARD
from tests.rl_eval.planting import healthy

PLANES = [
    "signed",
    "signed-first",
    "marks",
    "mover,opponent",
    "opponent,mover",
    "first,second",
    "mover,empty,opponent",
    "first-to-move,first,second",
    "empty,second,first",
    "mover,opponent,player",
    "opponent,empty,first-to-move,mover",
    "mover,opponent,mover@1,opponent@1,first-to-move",
    "first,first@1,first@2,second,second@1,second@2,first-to-move",
]


class Rewiring(NamedTuple):
    encoding: Encoding
    output: tuple[str, ...]
    value_side: str = "mover"
    value_range: tuple[float, float] = (-1.0, 1.0)
    single: bool = False

    @classmethod
    def drawn(cls, seed):
        rng = np.random.default_rng(seed)
        layout = rng.choice(["", "", ":last", ":flat"]) + rng.choice(["", ":bottom"])
        output = rng.permutation([rng.choice(["logits", "policy"]), "value"]).tolist()
        side = str(rng.choice(["mover", "mover", "first", "opponent"]))
        value_range = [(-1.0, 1.0), (0.0, 1.0)][rng.integers(2)]
        return cls(Encoding.parse(PLANES[seed % len(PLANES)] + layout), tuple(output), side, value_range)

    def __call__(self, observations):
        """It trusts its input, as a network would: a wrong encoding gives it a wrong board, not an error."""
        if self.single:
            observations = observations[None]
        if observations.shape[1:] != self.encoding.shape(STANDARD):
            raise ValueError("wrong shape")
        planes = self._planes(observations)
        reply = healthy(planes.astype(np.float32))
        signs = {"mover": 1, "opponent": -1, "first": 2 * planes[:, 3, 0, 0] - 1}[self.value_side]
        low, high = self.value_range
        outputs = {
            "value": low + (high - low) * (1 + signs * reply["value"].ravel()) / 2,
            "logits": reply["logits"],
            "policy": softmax(reply["logits"].astype(np.float64)),
        }
        return tuple(outputs[name][0] if self.single else outputs[name] for name in self.output)

    def _planes(self, observations):
        """The network's own: mover, opponent, empty and first-to-move."""
        given = dict(zip(self.encoding.planes, self.encoding._planes_of(observations, STANDARD).swapaxes(0, 1)))  # noqa: B905
        named = {plane.name: values for plane, values in given.items() if plane == Plane(plane.name)}
        if "marks" in named:
            named["signed-first"] = 1.0 * (named["marks"] == 1) - (named["marks"] == 2)
        for name, one, other in (("signed", "mover", "opponent"), ("signed-first", "first", "second")):
            if name in named:
                named[one] = 1.0 * (named[name] == 1)
                named[other] = 1.0 * (named[name] == -1)
        stones = named["mover"] + named["opponent"] if "mover" in named else named["first"] + named["second"]
        by_count = np.broadcast_to(stones.sum(axis=(1, 2), keepdims=True) % 2 == 0, stones.shape)
        is_first = 2 - named["player"] if "player" in named else named.get("first-to-move", by_count)
        if "first" in named:
            named["mover"] = np.where(is_first, named["first"], named["second"])
            named["opponent"] = np.where(is_first, named["second"], named["first"])
        return np.stack([named["mover"], named["opponent"], named.get("empty", 1 - stones), is_first], axis=1)
