"""The global random generators that users' agents draw from: Python's, NumPy's and PyTorch's."""

import functools
import pickle
import random
import secrets
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

import numpy as np

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass
class Watch:
    """See `watching_generators`."""

    has_drawn: bool = False


current_watch: ContextVar[Watch | None] = ContextVar("watch", default=None)
_SEEDS = 2**32
_source: ContextVar[np.random.Generator | None] = ContextVar("source", default=None)


def _torch_generators() -> list[Any]:
    """`torch.manual_seed` would also seed a GPU that is not yet in use, which could not be undone."""
    torch = sys.modules.get("torch")
    return [] if torch is None else [torch.default_generator, *torch.cuda.default_generators]


def seed_generators(seed: int) -> None:
    """Seed them all. PyTorch's are passed over unless it has been imported."""
    random.seed(seed)
    np.random.seed(seed)
    for generator in _torch_generators():
        generator.manual_seed(seed)


def next_seed() -> int:
    """One that follows from the seed of the `seeded` block around it, or else a fresh one."""
    source = _source.get()
    return secrets.randbelow(_SEEDS) if source is None else int(source.integers(_SEEDS))


def _states() -> bytes:
    torch_states = [generator.get_state().numpy() for generator in _torch_generators()]
    return pickle.dumps((random.getstate(), np.random.get_state(legacy=False), torch_states))


@contextmanager
def watching_generators() -> Iterator[Watch]:
    """A block after which its Watch tells whether any was drawn from, here or in a worker."""
    watch = Watch()
    before = _states()
    token = current_watch.set(watch)
    try:
        yield watch
    finally:
        current_watch.reset(token)
        watch.has_drawn |= _states() != before


@contextmanager
def keeping_generators() -> Iterator[None]:
    """A block after which they are as they were before it."""
    python_state = random.getstate()
    numpy_state = np.random.get_state(legacy=False)
    torch_states = [(generator, generator.get_state()) for generator in _torch_generators()]
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        for generator, state in torch_states:
            generator.set_state(state)


@contextmanager
def seeded(seed: int | np.random.Generator | None) -> Iterator[None]:
    """A block in which agents' own chance follows from a seed, here and in workers. None leaves it alone."""
    if seed is None:
        yield
        return
    token = _source.set(np.random.default_rng(seed).spawn(1)[0])
    try:
        with keeping_generators():
            seed_generators(next_seed())
            yield
    finally:
        _source.reset(token)


def seeding_agents(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run a function in a block that is `seeded` by its keyword `seed`, whose default is 0."""

    @functools.wraps(function)
    def in_seeded_block(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        seed: Any = keywords.get("seed", 0)
        with seeded(seed):
            return function(*arguments, **keywords)

    return in_seeded_block
