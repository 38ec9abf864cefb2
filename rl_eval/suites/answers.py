"""An agent's reply to each position, beside the truth: a grade or a search for mistakes, as rows."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from c4oracle.rl_eval.agents.function import CallableAgent
from c4oracle.rl_eval.core.agent import Agent, Reply
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import draw_actions
from c4oracle.rl_eval.core.results import Displayed
from c4oracle.rl_eval.core.storage import Store, StoredReply
from c4oracle.rl_eval.suites.label_columns import columns_by_move, label_columns, observation_column
from c4oracle.rl_eval.suites.parts import is_large, runs_of
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver import InputError, Labels
from c4oracle.solver.common.arrays import NO_ACTION, Array, Floats, Integers, Mask, slices
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.tables import Columns, open_writer, output_format
from c4oracle.solver.common.text import counted, quoted

_WRITTEN_AT_ONCE = 8192
_FORFEIT = -1
_LONGEST_NAME_SHOWN = 200
_log = logging.getLogger("c4oracle")


@dataclass(frozen=True, eq=False, repr=False)
class Answers(Displayed):
    """Positions, each with its true labels and one agent's reply. See docs/data.md.

    `Report.positions`, `Report.mistakes` and `mine_mistakes` give them. A slice, a mask or row numbers select some.

    >>> from c4oracle.rl_eval import mine_mistakes
    >>> mistakes = mine_mistakes("centre", 20, min_ply=20)
    >>> mistakes.observations("planes").shape, mistakes.labels.good.shape
    ((20, 2, 6, 7), (20, 7))
    """

    agent: str
    games: Games
    labels: Labels
    reply: Reply
    actions: Integers | None
    """The action that it played, or -1 for an illegal one. None if it makes no moves."""
    encoding: str | None = None
    """The agent's input, if it has one."""
    game_numbers: Integers | None = None
    kinds: Array | None = None
    graded_suite: str | None = None
    """The name of the suite that they are from, if they are from a grade."""

    def __len__(self) -> int:
        return len(self.games)

    def __getitem__(self, rows: slice | Array | list[int]) -> "Answers":
        if not isinstance(rows, slice):
            rows = np.atleast_1d(np.arange(len(self))[rows])
        return replace(
            self,
            games=self.games[rows],
            labels=self.labels[rows],
            reply=self.reply[rows],
            actions=None if self.actions is None else self.actions[rows].astype(np.int64),
            kinds=None if self.kinds is None else self.kinds[rows],
            game_numbers=None if self.game_numbers is None else self.game_numbers[rows],
        )

    def __repr__(self) -> str:
        counts = [counted(len(self), "position")]
        if self.actions is not None:
            counts.append(counted(int(self.is_mistake.sum()), "mistake"))
        return f"<Answers of {self.agent!r} on {self.games.board}: {', '.join(counts)}>"

    @property
    def moves(self) -> list[str]:
        """Each position as a move string, which an environment takes as a start."""
        return self.games.moves()

    @property
    def mistakes(self) -> "Answers":
        """The rows where `is_mistake` holds."""
        return self[self.is_mistake]

    @cached_property
    def is_mistake(self) -> Mask:
        """Where its move gave away a win or a draw, or was illegal. Raises InputError if it makes no moves."""
        return ~self._of_its_move(self.labels.good, False)

    @property
    def columns(self) -> Columns:
        """The columns of a CSV file, by name, as `pandas.DataFrame` takes them."""
        return self._columns("csv", None, self._outputs())

    def observations(self, encoding: str | None = None) -> Array:
        """The positions as a network takes them.

        Args:
            encoding: The default is the agent's own, or else `"canonical"`.
        """
        warn_of_training(self.graded_suite)
        return Encoding.parse(encoding or self.encoding or "canonical").encode(self.games)

    def save(self, output: PathLike, *, encoding: str | None = None, format: str | None = None) -> None:
        """Write a row for each position, whole or not at all.

        Args:
            output: The file. `-` is stdout.
            encoding: Adds observations. An NPZ has them anyway, by default as `observations` gives them.
            format: `"csv"`, `"tsv"`, `"jsonl"`, `"npz"` or `"parquet"`. By default the extension says.

        Raises:
            InputError: For an unknown format or encoding, or a path that cannot be written.
        """
        save_answers([self], output, encoding, format)

    def _of_its_move(self, by_move: Array, if_illegal: Array | int) -> Array:
        if self.actions is None:
            raise InputError(f"{self.agent} makes no moves, so it has no mistakes; save its positions instead")
        chosen = by_move[np.arange(len(self)), self.actions]
        return np.where(self.actions == NO_ACTION, if_illegal, chosen)

    def _outputs(self) -> dict[str, Floats]:
        """Those that it gives. An output for a move is NaN where that move is illegal."""
        legal = self.labels.legal
        q = self.reply.q
        outputs = {
            "agent_value": self.reply.value,
            "agent_policy": self.reply.policy(legal),
            "agent_q": None if q is None else np.where(legal & np.isfinite(q), q, np.nan),
        }
        return {name: output for name, output in outputs.items() if output is not None}

    def _columns(self, format: str, layout: Encoding | None, outputs: dict[str, Floats]) -> Columns:
        columns: Columns = {"moves": np.array(self.moves, str), "ply": self.games.plies}
        if self.kinds is not None:
            columns["kind"] = self.kinds
        if self.game_numbers is not None:
            columns["game"] = self.game_numbers
        columns |= observation_column(self.games, layout, format)
        columns |= label_columns(self.labels, True, format)
        columns["agent"] = np.full(len(self), self.agent)
        if self.actions is not None:
            columns |= self._move_columns(format)
        for name, output in outputs.items():
            columns |= {name: output} if output.ndim == 1 else columns_by_move(name, output, format, self.games.board)
        return columns

    def _move_columns(self, format: str) -> Columns:
        labels = self.labels
        chances = self.reply.action_probabilities(labels.legal)
        assert self.actions is not None and chances is not None
        columns: Columns = {"agent_action": self.actions} if format == "npz" else {"agent_column": self.actions + 1}
        game = self.games.game
        if game.row_names:
            columns["agent_move"] = np.array([*game.action_names, ""])[self.actions]  # NO_ACTION takes the last
        columns["value_after"] = self._of_its_move(np.sign(labels.move_scores), _FORFEIT)
        if not labels.weak:
            worst_scores = np.where(labels.legal, labels.move_scores, labels.scores[:, None]).min(axis=1)
            columns["regret"] = labels.scores - self._of_its_move(labels.move_scores, worst_scores)
        columns["mistake"] = self.is_mistake
        columns["good_move_chance"] = (chances * labels.good).sum(axis=1)
        return columns


@cache
def warn_of_training(graded_suite: str | None) -> None:
    """Once for each suite, since a training loop may grade on it again and again."""
    if graded_suite is not None:
        _log.warning(
            "Do not train on these positions: they are the suite %s, whose grades would then be too high."
            " `c4oracle mine`, or mine_mistakes in Python, finds mistakes in fresh positions, if the game has any.",
            quoted(graded_suite, _LONGEST_NAME_SHOWN),
        )


def answers_on(suite: Suite, agent: str, reply: Reply, encoding: str | None, seed: int) -> Answers:
    """Those of a grade."""
    rng = np.random.default_rng(seed)
    by_run = [played_actions(reply[rows], suite.labels.legal[rows], rng) for rows in runs_of(len(suite))]
    played = [actions for actions in by_run if actions is not None]
    actions = np.concatenate(played) if played else None
    return Answers(
        agent, suite.games, suite.labels, reply, actions, encoding, suite.game_numbers, suite.kinds, suite.name
    )


def put_away_answers(answers: Answers, store: Store) -> Answers:
    """The same answers, with a byte for each position left in memory beside the suite."""
    reply = answers.reply
    return replace(
        answers,
        reply=reply if isinstance(reply, StoredReply) else StoredReply.of([reply], store),
        actions=None if answers.actions is None else answers.actions.astype(np.int8),
    )


def played_actions(reply: Reply, legal: Mask, rng: np.random.Generator) -> Integers | None:
    """The `actions` of Answers. The move of an agent that plays by chance is drawn."""
    chances = reply.action_probabilities(legal)
    if chances is None:
        return None
    actions = np.full(len(legal), NO_ACTION)
    is_legal = chances.any(axis=1)
    actions[is_legal] = draw_actions(chances[is_legal], rng)
    return actions


def encoding_of(agent: Agent) -> str | None:
    """The `encoding` of Answers."""
    return str(agent.core.encoding) if isinstance(agent.core, CallableAgent) else None


def save_answers(
    by_agent: Sequence[Answers], output: PathLike, encoding: str | None, format: str | None, only_mistakes: bool = False
) -> None:
    """One agent's rows after another's. An output that only some agents give is NaN for the others."""
    wanted = [answers.is_mistake if only_mistakes else None for answers in by_agent]
    format = output_format(output, format)
    if len({answers.actions is None for answers in by_agent}) > 1:
        raise InputError("only some of these agents make moves, so their rows do not fit in one file")
    if format == "npz":
        own_encodings = {answers.encoding for answers in by_agent} - {None}
        encoding = encoding or (own_encodings.pop() if len(own_encodings) == 1 else "canonical")
    layout = Encoding.parse(encoding) if encoding else None
    shapes = {name: output.shape[1:] for answers in by_agent for name, output in answers[:0]._outputs().items()}
    with open_writer(output, format) as write:
        for answers, is_wanted in zip(by_agent, wanted, strict=True):
            for part in _parts_to_write(answers, is_wanted):
                gaps = {name: np.full((len(part), *shape), np.nan) for name, shape in shapes.items()}
                write(part._columns(format, layout, gaps | part._outputs()))
    warn_of_training(by_agent[0].graded_suite)


def _parts_to_write(answers: Answers, is_wanted: Mask | None) -> Iterator[Answers]:
    """The wanted rows of a large suite are picked a part at a time, since all of them may not fit in memory."""
    if is_wanted is not None and not (is_large(answers) and is_wanted.any()):
        answers = answers[is_wanted]
        is_wanted = None
    for rows in slices(max(len(answers), 1), _WRITTEN_AT_ONCE):  # a file with no rows still gets its columns
        if is_wanted is None:
            yield answers[rows]
        elif is_wanted[rows].any():
            yield answers[rows][is_wanted[rows]]
