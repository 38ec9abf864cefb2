"""From a SUITE argument to a Suite."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.loading import load_agent
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import play_out, random_games
from c4oracle.rl_eval.data.labelling import label_games
from c4oracle.rl_eval.files.labels import label_columns
from c4oracle.rl_eval.files.reader import read_positions, reading_of
from c4oracle.rl_eval.files.source import open_source
from c4oracle.rl_eval.suites.making import SIZES, make_suite
from c4oracle.rl_eval.suites.suite import PACKAGED, Suite, packaged, packaged_names
from c4oracle.solver import Board, InputError, Solver
from c4oracle.solver.board import STANDARD
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.progress import Progress, portion
from c4oracle.solver.common.tables import open_writer, output_format
from c4oracle.solver.common.text import quoted
from c4oracle.solver.games import bitboards

DEFAULT = "standard"
MAX_POSITIONS = 5_000_000
OWN_GAMES, OWN_OPPONENTS = 120, ("lookahead:2", "mcts:100", "perfect:epsilon=0.1")

_made: dict[tuple[Any, Board, int], Suite] = {}  # a training loop grades on one suite again and again

SuiteLike = Any
"""A Suite, a suite's name, a file's path, or positions as `Oracle.label` takes them."""


def load_suite(
    suite: SuiteLike,
    oracle: Solver,
    *,
    agents: Sequence[Agent] = (),
    seed: int = 0,
    progress: Progress | None = None,
    **reading: Any,
) -> Suite:
    """A packaged suite, `own` for the positions that `agents` reach, `all` for a whole small board, or a file.

    A file's positions are labelled by `oracle`, whatever labels it holds. `reading` is as in `label_file`.
    """
    board = oracle.board
    if isinstance(suite, Suite):
        if suite.games.board != board:
            raise InputError(f"the suite is on {suite.games.board}, not {board}")
        return suite
    if not isinstance(suite, str | os.PathLike):
        keys = oracle.states_of(suite)
        spelled = isinstance(suite, Sequence) and all(isinstance(item, str) for item in suite)
        return _labelled("positions", Games.of(board, suite) if spelled else Games(board, keys), oracle, progress)
    if suite in (*PACKAGED, *packaged_names()) and board == STANDARD:
        return packaged(str(suite))
    if suite in SIZES:
        if (suite, board, seed) not in _made:
            _made[suite, board, seed] = make_suite(str(suite), oracle, seed=seed, progress=progress)
        return _made[suite, board, seed]
    if suite == "own":
        return _labelled("own games", _own_positions(agents, oracle, seed), oracle, progress)
    if suite == "all":
        return _labelled(f"all of {board}", _every_position(board), oracle, progress)
    if str(suite) != "-" and not os.path.exists(os.path.expanduser(suite)):
        raise InputError(f"no suite or file {quoted(suite, 200)}; the suites are {', '.join([*SIZES, 'own', 'all'])}")
    return _labelled(str(suite), read_games(suite, board, MAX_POSITIONS, **reading), oracle, progress)


def read_games(path: PathLike, board: Board, most: int, **reading: Any) -> Games:
    parts, count = [], 0
    with open_source(path) as source:
        for batch in read_positions(source, reading_of(board, **reading)):
            parts.append(batch.games)
            if (count := count + len(batch.games)) > most:
                raise InputError(f"{source.name} holds more than the limit of {most:,} positions")
    return Games.join(board, parts)


def _labelled(name: str, games: Games, oracle: Solver, progress: Progress | None) -> Suite:
    rows = ~games.finished
    if not rows.any():
        raise InputError(f"{name} holds no unfinished position to grade on")
    games, parts = games[rows], []
    for start in range(0, len(games), 1 << 16):
        part = games[start : start + (1 << 16)]
        parts.append(
            label_games(oracle, part, portion(progress, "labelling", start, len(part), len(games))).move_scores
        )
    return replace(Suite.of(name, games, np.concatenate(parts)), rows=rows)


def _own_positions(agents: Sequence[Agent], oracle: Solver, seed: int) -> Games:
    """Where each agent is to move, in games from both seats against itself and three opponents."""
    if not agents:
        raise InputError("the suite 'own' needs an agent that can play games")
    rng, parts = np.random.default_rng(seed), []
    for agent in agents:
        players = [agent, *(load_agent(name, oracle) for name in OWN_OPPONENTS)]
        number = np.arange(OWN_GAMES)
        seats = np.where((number % 2)[:, None] == [0, 1], 0, (number // 2 % len(players))[:, None])
        opening = np.where(seats.any(axis=1), 0, 3)  # against itself, a deterministic agent has one game
        positions, sources = play_out(random_games(oracle.board, opening, rng), players, seats, rng).games.steps()
        parts.append(positions[(seats[sources, positions.plies % 2] == 0) & (positions.plies >= opening[sources])])
    games = Games.join(oracle.board, parts)
    return games[np.sort(np.unique(games.states, return_index=True)[1])]


def _every_position(board: Board) -> Games:
    if board.cells > 20:
        raise InputError(f"the suite 'all' is for boards of up to 20 cells, such as --board 4x4 or 5x4, not {board}")
    layers = [np.array([board.bottom])]
    while len(layers[-1]):
        after, legal = bitboards.children(board, layers[-1])
        layers.append(bitboards.distinct(after[legal & ~bitboards.finished(board, after)]))
    return Games(board, np.concatenate(layers))


def export_suite(
    suite: Suite, output: PathLike, *, encoding: str | None = None, format: str | None = None, labels: bool = False
) -> None:
    """Write a suite's `moves`, for an agent in another language; with `observation`s and labels on request."""
    format = output_format(output, format)
    columns: dict[str, Any] = {"moves": np.array(suite.games.moves())}
    if suite.kinds is not None:
        columns["kind"] = suite.kinds
    if encoding is not None:
        columns["observation"] = Encoding.parse(encoding).encode(suite.games)
    with open_writer(output, format) as write:
        write(columns | (label_columns(suite.labels, True, format) if labels else {}))
