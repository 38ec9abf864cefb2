"""An agent's mistakes in fresh positions, which may be trained on without spoiling a grade."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from typing import NamedTuple, Unpack

import numpy as np

from c4oracle.rl_eval.agents.load import load_agent, truth_for
from c4oracle.rl_eval.agents.names import AgentLike
from c4oracle.rl_eval.agents.settings import AgentSettings
from c4oracle.rl_eval.core.agent import Agent, AgentError, Reply
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import gives_away_value
from c4oracle.rl_eval.core.seeding import seeded
from c4oracle.rl_eval.data.choosing import Drawn, fresh_seed, played_rounds, ply_range, unseen_rounds, without_held_out
from c4oracle.rl_eval.data.in_reach import Sieve
from c4oracle.rl_eval.suites.answers import Answers, encoding_of, played_actions
from c4oracle.rl_eval.suites.load import SuiteLike, excluded_states
from c4oracle.solver import Labels, Truth
from c4oracle.solver.common.arrays import NO_ACTION, Integers, Mask, slices
from c4oracle.solver.common.checks import named_keywords, whole_number
from c4oracle.solver.common.progress import Progress, Stage
from c4oracle.solver.common.text import counted

MAX_SIZE = 2_000_000
SPARRING_PARTNERS = ("random", "lookahead:2", "lookahead:4")
TRIES_PER_ROW = 50
"""It gives up after this many positions for each row that was asked for."""

_MOST_OPENING_PLIES = 8  # without random openings, a deterministic agent has few games
_MOST_ASKED_AT_ONCE = 2048

_log = logging.getLogger("c4oracle")


class _Asked(NamedTuple):
    drawn: Drawn
    reply: Reply
    actions: Integers

    def part(self, rows: Integers) -> "_Asked":
        return _Asked(self.drawn.part(rows), self.reply[rows], self.actions[rows])


@named_keywords
def mine_mistakes(
    agent: AgentLike,
    size: int = 1000,
    *,
    others: int = 0,
    min_ply: int = 0,
    max_ply: int | None = None,
    players: Sequence[AgentLike] = (),
    exclude: SuiteLike | Sequence[SuiteLike] = (),
    weak: bool = False,
    seed: int | None = None,
    oracle: Truth | None = None,
    progress: Progress | None = None,
    **settings: Unpack[AgentSettings],
) -> Answers:
    """Find distinct positions where an agent gives away a win or a draw. See docs/data.md.

    None is one that a named suite asks about, and no two are mirror twins. If it tries 50 positions for each row
    that was asked for, or the positions run out, it logs a warning and returns those that it found.
    Where not every position is in reach, it tries only those that are proved, and logs their share and their plies.

    Args:
        agent: Anything that `load_agent` takes.
        size: The mistakes to find: up to 2 million.
        others: Also keep this many positions where its move was good. No legal mistake is in a lost position.
        min_ply: The fewest stones.
        max_ply: The most stones.
        players: Take positions from games among these. The default is the agent, `random` and two lookaheads.
        exclude: More suites whose positions to leave out, each as `load_suite` takes it: your own test sets.
        weak: Label only who wins, and not how soon, which is several times as fast.
        seed: Seeds all chance. By default a fresh one is drawn and logged.
        oracle: Sets the board, and labels the positions. The default is as in `load_agent`.
        progress: Called with the stage, the positions done, and their total. It may raise to cancel.
        **settings: As in `load_agent`.

    Raises:
        AgentError: If the agent cannot be loaded, fails, or makes no moves.
        InputError: For a bad argument.
        OutOfReachError: If next to none of the positions in these plies can be proved.

    >>> mine_mistakes("lookahead:2", 20, others=10, min_ply=20)
    <Answers of 'lookahead:2' on 7x6: 30 positions, 20 mistakes>
    """
    size = whole_number("size", size, 1, MAX_SIZE)
    others = whole_number("number of other positions", others, 0, MAX_SIZE)
    truth = truth_for(oracle, [agent])
    plies = ply_range(truth.game, min_ply, max_ply)
    excluded = excluded_states(exclude, truth, {})
    if seed is None:
        seed = fresh_seed()
    rng = np.random.default_rng(seed)

    with seeded(seed), ExitStack() as loaded:

        def load(given: AgentLike, settings: AgentSettings) -> Agent:
            player = load_agent(given, truth, **settings)
            return player if isinstance(given, Agent) else loaded.enter_context(closing(player))

        miner = load(agent, settings)
        seated = [load(player, {}) for player in _as_list(players) or SPARRING_PARTNERS]
        if not players:
            seated.append(miner)
        opening_plies = min(_MOST_OPENING_PLIES, truth.game.max_plies // 4)
        rounds = played_rounds(truth.game, seated, plies, size + others, rng, opening_plies)
        sieve = Sieve(truth)
        fresh_rounds = sieve.rounds(unseen_rounds(without_held_out(rounds), excluded))
        asked = _ask(miner, fresh_rounds, min(size + others, _MOST_ASKED_AT_ONCE), rng)
        found = _sift(asked, truth, size, others, Stage(progress, "mining", size + others))
        sieve.warn_of_gaps()

    found = found.part(rng.permutation(len(found.actions)))
    games = found.drawn.games
    labels = _label(games, truth, weak, Stage(progress, "labelling", len(games)))
    return Answers(miner.name, games, labels, found.reply, found.actions, encoding_of(miner), found.drawn.origins)


def _as_list(given: object) -> list[object]:
    """One name is not a sequence of letters."""
    return list(given) if isinstance(given, list | tuple) else [given]


def _ask(agent: Agent, rounds: Iterator[Drawn], at_once: int, rng: np.random.Generator) -> Iterator[_Asked]:
    for drawn in rounds:
        for rows in slices(len(drawn.games), at_once):
            part = drawn.part(rows)
            reply = agent.reply(part.games, rng)
            actions = played_actions(reply, part.games.legal, rng)
            if actions is None:
                raise AgentError(f"{agent.name} makes no moves, so it has no mistakes")
            yield _Asked(part, reply, actions)


def _sift(batches: Iterator[_Asked], truth: Truth, size: int, others: int, stage: Stage) -> _Asked:
    """The first `size` mistakes, and the first `others` good moves."""
    kept = []
    tried = 0
    mistake_count = 0
    other_count = 0
    for asked in batches:
        with stage.batch(0):
            is_mistake = _is_mistake(asked.drawn.games, asked.actions, truth)
        mistakes = np.flatnonzero(is_mistake)[: size - mistake_count]
        good_moves = np.flatnonzero(~is_mistake)[: others - other_count]
        kept.append(asked.part(np.append(mistakes, good_moves)))
        tried += len(is_mistake)
        mistake_count += len(mistakes)
        other_count += len(good_moves)
        stage.reach(mistake_count + other_count)
        has_enough = (mistake_count, other_count) == (size, others)
        if has_enough or tried >= TRIES_PER_ROW * (size + others):
            break
    if not kept:
        raise AgentError("no game reached a fresh position in these plies; widen the plies, or vary the players")
    if mistake_count < size:
        found = counted(mistake_count, "mistake")
        _log.warning("Found only %s of %s, in %s.", found, f"{size:,}", counted(tried, "fresh position"))
    return _Asked(
        Drawn.join([part.drawn for part in kept]),
        Reply.join([part.reply for part in kept]),
        np.concatenate([part.actions for part in kept]),
    )


def _is_mistake(games: Games, actions: Integers, truth: Truth) -> Mask:
    is_mistake: Mask = actions == NO_ACTION
    rows = np.flatnonzero(~is_mistake)
    is_mistake[rows] = gives_away_value(truth, games.states[rows], games[rows].play(actions[rows]).states)
    return is_mistake


def _label(games: Games, truth: Truth, weak: bool, stage: Stage) -> Labels:
    with stage.batch(len(games)):
        return truth.label_states(games.states, weak=weak)
