"""From whatever an agent returns to a Reply, or to a message with the position and the fix."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from c4oracle.rl_eval.agents.wiring import HEADS, OUTPUTS, Wiring
from c4oracle.rl_eval.core.agent import AgentError, Reply
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import legal_first, softmax
from c4oracle.solver.common.arrays import Floats, Mask
from c4oracle.solver.common.text import quoted

Array = NDArray[Any]
_SLACK = 1e-3  # float32 and float16 round a little past the ends of a range


def place(games: Games, row: int) -> str:
    moves = games[[row]].moves()[0]
    return f"position {moves}" if moves else "the empty board"


def as_array(output: Any) -> Array:
    if hasattr(output, "detach"):  # a PyTorch tensor, on any device
        output = output.detach().cpu()
        output = (output.double() if output.is_floating_point() else output).numpy()
    return np.asarray(output)


def _is_distribution(array: Array) -> bool:
    """Rows of zeros are let through: a policy that masks itself may have nothing left."""
    sums = array.sum(axis=-1)
    return bool((array >= 0).all() and sums.any() and ((np.abs(sums - 1) < 10 * _SLACK) | (sums == 0)).all())


class OutputReader:
    """Reads one agent's outputs. What it infers from the first batch holds for all later ones."""

    def __init__(self, name: str, wiring: Wiring) -> None:
        self.name, self.wiring = name, wiring
        self.names = wiring.output
        self.inferred = False
        self._head_is_logits: bool | None = None

    def error(self, games: Games, row: int, fault: str) -> AgentError:
        return AgentError(f"{self.name}, at {place(games, row)}: {fault}")

    def arrays(self, games: Games, returned: Any, single: bool) -> list[Array]:
        """The things returned, as arrays of numbers with a batch axis."""
        if hasattr(returned, "_fields") and set(returned._fields) <= set(OUTPUTS):
            returned = returned._asdict()
        if isinstance(returned, Mapping) and self.wiring.output is None:
            names = tuple(name for name in OUTPUTS if returned.get(name) is not None)
            if not names:
                raise self.error(
                    games, 0, f"its reply has the keys {quoted(list(returned))}; use {', '.join(OUTPUTS[:6])}"
                )
            if self.names not in (None, names):
                raise self.error(games, 0, f"its reply has {', '.join(names)}, but an earlier one had other keys")
            self.names, parts = names, [returned[name] for name in names]
        elif isinstance(returned, Mapping):
            named = all(name in returned for name in self.wiring.output or ())
            parts = [returned[name] for name in self.wiring.output or ()] if named else list(returned.values())
        else:
            several = isinstance(returned, tuple) or (isinstance(returned, list) and len(self.names or ()) > 1)
            parts = list(returned) if several else [returned]
        if self.names is not None and len(parts) != len(self.names):
            raise self.error(games, 0, f"it returned {len(parts)} things, but --output names {len(self.names)}")
        arrays = []
        for index, part in enumerate(parts):
            try:
                array = np.zeros(len(games)) if self.names and self.names[index] == "_" else as_array(part)
            except (ValueError, TypeError, RuntimeError):
                array = np.array(None)
            if array.dtype.kind not in "biuf":
                raise self.error(games, 0, f"it returned {quoted(repr(part))}, where an array of numbers was expected")
            arrays.append(array.reshape(1, -1) if single else array)
        return arrays

    def reply(self, games: Games, arrays: list[Array]) -> Reply:
        if self.names is None:
            self.names, self.inferred = tuple(self._infer(games, array) for array in arrays), True
            if len(set(self.names)) < len(self.names):
                raise self.error(games, 0, "two of its outputs have one shape; name them in order with --output")
        found: dict[str, Any] = {}
        for name, array in zip(self.names, arrays, strict=True):
            if name != "_":
                found[name] = self._checked(games, name, array)
        value, q, logits = found.get("value"), found.get("q"), found.get("logits")
        if value is not None:
            value = self._for_mover(games, self._rescaled(self._in_range(games, value)))
        for head in (head for head in HEADS if head in found and "value" not in found):
            if self._head_is_logits is None:
                self._head_is_logits = not _is_distribution(found[head])
            odds = softmax(found[head]) if self._head_is_logits else found[head]
            value = self._for_mover(games, np.clip(odds[:, head.index("w")] - odds[:, head.index("l")], -1, 1))
        if q is not None:
            q = self._for_mover(games, self._rescaled(q).T, keep=np.isinf(q).T).T
            value = np.clip(legal_first(games.legal, q).max(axis=1), -1, 1) if value is None else value
        if "policy" in found and logits is None:
            self._refuse(games, found["policy"] < 0, "its policy is negative. If these are logits, use --output logits")
            with np.errstate(divide="ignore"):
                logits = np.log(found["policy"])
        action = found.get("action")
        if action is not None:
            self._refuse(
                games, action % 1 != 0, "its action is not a whole number. If it is a value, use --output value"
            )
            action = np.clip(action, -1, games.board.width).astype(np.int64)
        return Reply(value=value, q=q, logits=logits, action=action)

    def _infer(self, games: Games, array: Array) -> str:
        if array.size == len(games):
            return "value" if array.dtype.kind == "f" else "action"
        if array.size == 3 * len(games):
            return "wdl"
        return "policy" if array.ndim and _is_distribution(array) else "logits"

    def _checked(self, games: Games, name: str, array: Array) -> Floats:
        width = 3 if name in HEADS else 1 if name in ("value", "action") else games.board.width
        expected = (len(games), width) if width > 1 else (len(games),)
        if [size for size in array.shape if size != 1] != [size for size in expected if size != 1]:
            fix = "name its outputs with --output, or use --single if it takes one position at a time"
            raise self.error(games, 0, f"its {name} has shape {array.shape}, not {expected}; {fix}")
        values = array.astype(np.float64).reshape(expected)
        bad = ~np.isfinite(values)
        if width == games.board.width:  # a full column may hold anything, and -inf rules a move out
            values[bad & ~games.legal] = 0 if name == "policy" else -np.inf
            bad &= games.legal & ((values != -np.inf) | (name == "policy"))
        self._refuse(games, bad, f"its {name} is NaN or infinite. Look for diverged weights or a division by zero")
        return values

    def _refuse(self, games: Games, bad: Mask, fault: str) -> None:
        if bad.any():
            raise self.error(games, int(np.argwhere(bad)[0, 0]), fault)

    def _in_range(self, games: Games, value: Floats) -> Floats:
        low, high = self.wiring.value_range
        outside = np.abs(self._rescaled(value)) > 1 + _SLACK
        if outside.any() and not self.wiring.clip:
            fault = f"its value is {value[outside][0]:.4g}, outside the range {low:g} to {high:g}"
            self._refuse(games, outside, f"{fault}. Give its range with --value-range LOSS,WIN, or use --clip")
        return np.clip(value, low, high)

    def _rescaled(self, value: Floats) -> Floats:
        low, high = self.wiring.value_range
        return (value - (low + high) / 2) / ((high - low) / 2)

    def _for_mover(self, games: Games, value: Floats, keep: Any = False) -> Floats:
        return np.where(keep, value, value * side_signs(games, self.wiring.value_side))


def side_signs(games: Games, side: str) -> Array:
    """+1 where a value from this side is the mover's, and -1 where it is the opponent's."""
    first = 1 - 2 * (games.plies % 2)
    return {"mover": np.abs(first), "opponent": -np.abs(first), "first": first, "second": -first}[side]
