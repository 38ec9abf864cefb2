"""The agents of one comparison, with as few of them in memory as can be."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Self

from c4oracle.rl_eval.agents.built_in import is_built_in
from c4oracle.rl_eval.agents.loading import Loader
from c4oracle.rl_eval.agents.names import AgentLike, name_of, split_settings
from c4oracle.rl_eval.agents.wiring import AgentSettings, Wiring
from c4oracle.rl_eval.agents.worker_process import reusing_workers
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.solver import Truth


def _is_in_a_file(agent: AgentLike) -> bool:
    """Whether it is `FILE` or `FILE:NAME`, and that file is there."""
    if not isinstance(agent, str | os.PathLike):
        return False
    source, _ = split_settings(str(agent))
    paths = (source, source.rpartition(":")[0])
    return not is_built_in(source) and any(os.path.isfile(os.path.expanduser(path)) for path in paths)


class Entrants:
    """An agent in a file is loaded for its turn. The first and all others load at once, so that a slip shows at once.

    A setting that no agent takes is refused at the start too, unless it is `taken_elsewhere`.

    The end of its `with` block closes all that it loaded. An Agent that the caller made is the caller's to close.
    """

    def __init__(
        self,
        given: Sequence[AgentLike],
        truth: Truth,
        settings: AgentSettings,
        taken_elsewhere: Collection[str] = (),
    ) -> None:
        self._given = given
        self._loader = Loader(truth, settings)
        self._loader.unused -= set(taken_elsewhere)
        self._settings = settings
        self._loaded: dict[int, Agent] = {}
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(reusing_workers())
            stack.callback(self._free_all)
            self._check_all()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def _free_all(self) -> None:
        for index in list(self._loaded):
            self._free(index)

    def load_all(self) -> list[Agent]:
        return [self._load(index) for index in range(len(self._given))]

    @contextmanager
    def turn_of(self, index: int) -> Iterator[Agent]:
        """That agent, which is freed when the block ends."""
        try:
            yield self._load(index)
        finally:
            self._free(index)

    def _check_all(self) -> None:
        for index, agent in enumerate(self._given):
            if _is_in_a_file(agent):
                Wiring.of({**self._settings, **split_settings(str(agent))[1]})
            else:
                self._load(index)
        if self._given:
            self._load(0)
        for index in range(len(self._given)):
            if self._loader.unused and index not in self._loaded:
                self._load(index)
                self._free(index)
        self._loader.refuse_unused(list(map(name_of, self._given)) or ["a predictions file"])

    def _load(self, index: int) -> Agent:
        if index not in self._loaded:
            self._loaded[index] = self._loader.load(self._given[index])
        return self._loaded[index]

    def _free(self, index: int) -> None:
        agent = self._loaded.pop(index, None)
        if agent is not None and not isinstance(self._given[index], Agent):
            agent.close()
