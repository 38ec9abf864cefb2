"""The seeded recipes behind the packaged suites."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from c4oracle.rl_eval.agents.loading import load_agent
from c4oracle.rl_eval.agents.opponents import Lookahead
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import play_out
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.rl_eval.suites.tactics import threats_in
from c4oracle.solver import InputError, Solver
from c4oracle.solver.common.arrays import Mask
from c4oracle.solver.common.progress import Progress
from c4oracle.solver.common.text import quoted

SEARCHERS = ("random", "lookahead:2", "lookahead:4", "mcts:30", "mcts:300")
MIXED = (*SEARCHERS, "perfect:epsilon=0.3", "perfect:epsilon=0.1,ties=value", "perfect:epsilon=0.03")
PHASES, VALUES = ("opening", "middlegame", "endgame"), (1, 0, -1)
TACTICS = (
    "take a win",
    "block a win",
    "avoid a cell under a threat",
    "make a double threat",
    "stop a double threat",
    "find the only good move",
)
SIZES = {"standard": 9999, "quick": 999, "tactics": 1200}
_GAMES_PER_ROUND, _MOST_ROUNDS = 1000, 200

Test = Callable[[Games], Mask]


def make_suite(
    recipe: str, oracle: Solver, *, seed: int = 0, size: int | None = None, progress: Progress | None = None
) -> Suite:
    """Make `standard`, `quick` or `tactics` afresh. With the defaults, on 7x6, it is the packaged suite."""
    if recipe not in SIZES:
        raise InputError(f"no recipe {quoted(recipe)}: choose {', '.join(SIZES)}")
    rng = np.random.default_rng([seed, list(SIZES).index(recipe)])
    groups = _tactic_groups(oracle) if recipe == "tactics" else _balanced_groups(oracle)
    quota = -(-(size or SIZES[recipe]) // len(groups))
    chosen, seen = [list[Games]() for _ in groups], set[int]()
    for games in islice(_rounds(oracle, SEARCHERS if recipe == "tactics" else MIXED, rng), _MOST_ROUNDS):
        positions, sources = games.steps()
        before = len(seen)
        for parts, (_, cheap, costly) in zip(chosen, groups, strict=True):
            if (missing := quota - sum(map(len, parts))) > 0:
                parts.append(_choose(positions, sources, cheap, costly, missing, seen, rng))
        if progress:
            progress("choosing positions", len(seen), quota * len(groups))
        if len(seen) in (before, quota * len(groups)):  # a small board can run out of some kind
            break
    picked = [Games.join(oracle.board, parts) for parts in chosen]
    kinds = np.repeat([kind for kind, _, _ in groups], [len(part) for part in picked])
    order = rng.permutation(len(kinds))
    games = Games.join(oracle.board, picked)[order]
    return Suite.of(f"{recipe} (seed {seed})", games, oracle.label_states(games.states).move_scores, kinds[order])


def _rounds(oracle: Solver, players: tuple[str, ...], rng: np.random.Generator) -> Iterator[Games]:
    agents = [load_agent(player, oracle) for player in players]
    while True:
        seats = rng.integers(len(agents), size=(_GAMES_PER_ROUND, 2))
        yield play_out(Games.start(oracle.board, _GAMES_PER_ROUND), agents, seats, rng).games


def _choose(
    positions: Games,
    sources: NDArray[Any],
    cheap: Test,
    costly: Test,
    missing: int,
    seen: set[int],
    rng: np.random.Generator,
) -> Games:
    """Up to `missing` new positions that pass both tests, at most one from each game."""
    rows = rng.permutation(np.flatnonzero(cheap(positions)))
    rows = rows[np.sort(np.unique(sources[rows], return_index=True)[1])]
    folded, taken = positions.canonical, list[int]()
    for start in range(0, len(rows), 100):
        part = rows[start : start + 100]
        for row in part[costly(positions[part])].tolist():
            if len(taken) < missing and folded[row] not in seen:
                seen.add(int(folded[row]))
                taken.append(row)
        if len(taken) == missing:
            break
    return positions[np.array(taken, np.int64)]


def _balanced_groups(oracle: Solver) -> list[tuple[str, Test, Test]]:
    def group(phase: int, value: int) -> tuple[str, Test, Test]:
        return (
            PHASES[phase],
            lambda games: 3 * games.plies // oracle.board.cells == phase,
            lambda games: oracle.score_states(games.states, -1, 1) == value,
        )

    return [group(phase, value) for phase in range(3) for value in VALUES]


def _tactic_groups(oracle: Solver) -> list[tuple[str, Test, Test]]:
    """Every position is decisive: missing the tactic costs a win or a draw."""

    def seen_within(games: Games, depth: int) -> NDArray[Any]:
        return Lookahead(oracle, depth).reply(games, np.random.default_rng(0)).q  # type: ignore[return-value]

    def kind(games: Games) -> NDArray[Any]:
        wins, blocks, unders = (moves.any(axis=1) for moves in threats_in(games))
        near = seen_within(games, 4)
        doomed = (near == -1).sum(axis=1)
        tests = [wins, blocks, (near == 1).any(axis=1), unders, 2 * doomed >= games.legal.sum(axis=1), doomed == 0]
        return np.where(games.plies < oracle.board.cells // 4, -1, np.select(tests, [0, 1, 3, 2, 4, 5], -1))

    def not_lost(games: Games) -> Mask:
        return np.asarray(oracle.score_states(games.states, -1, 0) == 0)

    def good_moves(games: Games) -> NDArray[Any]:
        return oracle.label_states(games.states, weak=True).best.sum(axis=1)  # type: ignore[no-any-return]

    def decisive(games: Games) -> Mask:
        return good_moves(games) < games.legal.sum(axis=1)  # type: ignore[no-any-return]

    def only_move(games: Games) -> Mask:
        return (good_moves(games) == 1) & (games.legal.sum(axis=1) >= 4)  # type: ignore[no-any-return]

    def group(index: int, costly: Test) -> tuple[str, Test, Test]:
        return TACTICS[index], lambda games: (kind(games) == index) & (games.legal.sum(axis=1) > 1), costly

    return [group(*pair) for pair in enumerate((decisive, not_lost, not_lost, decisive, not_lost, only_move))]
