"""What a user's function shows of itself before it is called."""

from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

_JAX_PACKAGES = ("jax", "jaxlib", "flax")


class Traits(NamedTuple):
    input_bounds: tuple[float, float] | None = None
    """The least and the greatest number that its model is declared to take."""
    compiles: bool = False
    """It may be compiled afresh for each size of batch."""


def traits_of(function: Any) -> Traits:
    """A function in a worker process has them from there."""
    stated = getattr(function, "traits", None)
    return stated if isinstance(stated, Traits) else Traits(compiles=any(map(_is_of_jax, _within_reach(function))))


def _within_reach(function: Any) -> list[Any]:
    """The function, and what it may call: its module's names, its closure, and its object's attributes."""
    owner = getattr(function, "__self__", function)
    closure = []
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):  # its variable is not yet set
            closure.append(cell.cell_contents)
    of_a_partial = [function.func, *function.args] if isinstance(function, partial) else []
    names = [*getattr(function, "__globals__", {}).values(), *getattr(owner, "__dict__", {}).values()]
    return [function, *closure, *of_a_partial, *names]


def _is_of_jax(thing: Any) -> bool:
    modules = [thing.__name__] if isinstance(thing, ModuleType) else [kind.__module__ for kind in type(thing).__mro__]
    return any(module.partition(".")[0] in _JAX_PACKAGES for module in modules)
