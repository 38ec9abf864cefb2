"""From a SUITE argument to a Suite."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias, Unpack

import numpy as np

from c4oracle.rl_eval.agents.load import load_agent, truth_for
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games, fingerprints
from c4oracle.rl_eval.core.playing import play_out, random_games, usual_opening_plies
from c4oracle.rl_eval.readers.observations import states_in
from c4oracle.rl_eval.readers.options import Reading, ReadingOptions
from c4oracle.rl_eval.readers.positions import PositionFile, read_games_and_numbers
from c4oracle.rl_eval.readers.source import open_source
from c4oracle.rl_eval.suites.all_positions import every_position
from c4oracle.rl_eval.suites.make import RECIPES, make_suite
from c4oracle.rl_eval.suites.suite import PACKAGED, Proofs, SelfPlay, Suite, packaged, packaged_names
from c4oracle.solver import Board, InputError, Position, Truth
from c4oracle.solver.board import STANDARD
from c4oracle.solver.common.arrays import Floats, Integers, Mask, Scores, States, distinct, slices
from c4oracle.solver.common.checks import named_keywords
from c4oracle.solver.common.errors import OutOfReachError
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.progress import Progress, Stage
from c4oracle.solver.common.text import quoted

# The suite `own`: the positions that agents meet in their own games, each as often as it is met.

SELF_PLAY_GAMES = 60
GAMES_PER_OPPONENT = 20
OPPONENTS = ("lookahead:2", "mcts:100", "perfect:epsilon=0.1")
OPPONENTS_OUT_OF_REACH = ("lookahead:2", "mcts:100", "lookahead:3")
GAMES = SELF_PLAY_GAMES + GAMES_PER_OPPONENT * len(OPPONENTS)
_AGENT = 0  # its place among the players


class OwnPositions(NamedTuple):
    games: Games
    game_numbers: Integers
    self_play: SelfPlay


class _Met(NamedTuple):
    positions: Games
    origins: Integers
    results: Floats
    plies_left: Integers


def own_positions(agents: Sequence[Agent], truth: Truth, seed: int) -> OwnPositions:
    """Where each agent is to move, in games against itself and, from both seats, against three opponents."""
    if not agents:
        raise InputError("the suite 'own' needs an agent that can play games")
    rng = np.random.default_rng(seed)
    by_agent = [_positions_met(agent, truth, rng) for agent in agents]
    game_numbers = np.concatenate([index * GAMES + met.origins for index, met in enumerate(by_agent)])
    self_play = SelfPlay(
        agents=tuple(agents),
        players=np.where(game_numbers % GAMES < SELF_PLAY_GAMES, game_numbers // GAMES, -1),
        results=np.concatenate([met.results for met in by_agent]),
        plies_left=np.concatenate([met.plies_left for met in by_agent]),
    )
    return OwnPositions(Games.join(truth.game, [met.positions for met in by_agent]), game_numbers, self_play)


def _positions_met(agent: Agent, truth: Truth, rng: np.random.Generator) -> _Met:
    names = OPPONENTS if truth.board.is_all_in_reach else OPPONENTS_OUT_OF_REACH
    players = [agent, *(load_agent(name, truth) for name in names)]
    opponents = np.repeat(np.arange(len(players)), [SELF_PLAY_GAMES, *[GAMES_PER_OPPONENT] * len(OPPONENTS)])
    seating = np.column_stack([opponents, opponents])
    seating[np.arange(GAMES), np.arange(GAMES) % 2] = _AGENT
    openings = np.where(opponents == _AGENT, usual_opening_plies(truth.game), 0)
    played = play_out(random_games(truth.game, openings, rng), players, seating, rng)

    positions, origins = played.games.steps()
    forfeits = np.flatnonzero(played.forfeited)  # the position of an illegal move has no move after it
    positions = Games.join(truth.game, [positions, played.games[forfeits]])
    origins = np.append(origins, forfeits)
    is_its_choice = (seating[origins, positions.seats] == _AGENT) & (positions.plies >= openings[origins])
    positions = positions[is_its_choice]
    origins = origins[is_its_choice]
    results = played.results(np.zeros(GAMES, np.int64))[origins] * positions.sides
    plies_left = np.maximum(played.games.plies[origins] - positions.plies, 1)
    return _Met(positions, origins, results.astype(np.float64), plies_left)


# Any suite.

DEFAULT = "standard"
MAX_POSITIONS = 5_000_000
MAX_EXCLUDED = 200_000_000
_LEAST_NODES = 10_000
"""For each of a user's positions, where they share one search's budget."""
_PROVED_AT_ONCE = 256
_LABELLED_AT_ONCE = 1 << 16

SuiteLike: TypeAlias = Any
"""A Suite, a suite's name, a file's path, or positions as `Oracle.label` takes them."""

_made_suites: dict[tuple[str, Board, int], Suite] = {}  # a training loop grades on one suite again and again


@named_keywords
def load_suite(
    suite: SuiteLike = DEFAULT,
    oracle: Truth | None = None,
    *,
    agents: Sequence[Agent] = (),
    seed: int = 0,
    progress: Progress | None = None,
    **reading: Unpack[ReadingOptions],
) -> Suite:
    """Labelled positions to grade on, or to export.

    Where not every position is in reach, those that could not be proved are left out, and counted in its `proofs`.

    Args:
        suite: A packaged suite's name; `"own"` for the positions that `agents` meet; `"all"` for a whole
            small board; a file; or positions as `Oracle.label` takes them. A file's own labels are not used.
        oracle: Sets the board, and labels the positions. The default is an `Oracle` on 7x6.
        agents: Those who play the games of `"own"`.
        seed: Seeds `"own"`, and a named suite on a board that it is not packaged for.
        progress: Called with the stage, the positions done, and their total. It may raise to cancel.
        **reading: How to read a file, as in `label_file`. With `encoding`, the suite may be observations in memory.

    Raises:
        InputError: For an unknown name, an unreadable file, or no unfinished position.
        OutOfReachError: If none of the positions could be proved.

    >>> load_suite("quick")
    <Suite quick-v1: 999 positions on 7x6>
    """
    if isinstance(suite, Suite):
        if oracle is not None and suite.games.board != oracle.board:
            raise InputError(f"the suite is on {suite.games.board}, not {oracle.board}")
        return suite
    truth = truth_for(oracle, agents)
    if not isinstance(suite, str | os.PathLike):
        return _labelled("positions", _given_positions(suite, truth, reading), truth, progress)
    if suite in (*PACKAGED, *packaged_names()) and truth.board == STANDARD:
        return packaged(str(suite))
    if suite in RECIPES:
        return _made_once(str(suite), truth, seed, progress)
    if suite == "own":
        own = own_positions(agents, truth, seed)
        return _labelled("own games", own.games, truth, progress, own.game_numbers, own.self_play)
    if suite == "all":
        return _whole_game(truth, progress)
    if str(suite) != "-" and not os.path.exists(os.path.expanduser(suite)):
        raise InputError(f"no suite or file {quoted(suite, 200)}; the suites are {', '.join([*RECIPES, 'own', 'all'])}")
    games, game_numbers = read_games_and_numbers(
        suite, Reading.of(truth.game, reading, "--suite-encoding"), MAX_POSITIONS
    )
    return _labelled(str(suite), games, truth, progress, game_numbers)


def excluded_states(exclude: SuiteLike | Sequence[SuiteLike], truth: Truth, reading: ReadingOptions) -> States:
    """The sorted canonical states of one suite or of several. A file or a batch of positions is not labelled."""
    is_several = isinstance(exclude, list | tuple) and not all(map(_is_a_position, exclude))
    parts = [_canonical_states(suite, truth, reading) for suite in (exclude if is_several else [exclude])]
    return distinct(np.concatenate(parts))


def named_files(suites: SuiteLike | Sequence[SuiteLike]) -> list[PathLike]:
    """Those among one suite or several that may be files."""
    listed = suites if isinstance(suites, list | tuple) else [suites]
    return [suite for suite in listed if isinstance(suite, str | os.PathLike) and not is_suite_name(suite)]


def _is_a_position(item: Any) -> bool:
    """As against a suite, in a list."""
    if isinstance(item, str):
        return (not item or item.isalnum()) and not (is_suite_name(item) or os.path.exists(item))
    return isinstance(item, Position)


def is_suite_name(suite: SuiteLike) -> bool:
    return isinstance(suite, str) and suite in (*RECIPES, *packaged_names(), "own", "all")


def _canonical_states(suite: SuiteLike, truth: Truth, reading: ReadingOptions) -> States:
    if isinstance(suite, Suite) or is_suite_name(suite):
        return load_suite(suite, truth).games.canonical
    if not isinstance(suite, str | os.PathLike):
        return _given_positions(suite, truth, reading).canonical
    with open_source(suite) as source:
        batches = PositionFile(source, Reading.of(truth.game, reading, "--suite-encoding")).batches(most=MAX_EXCLUDED)
        parts = [batch.games.canonical for batch in batches]
    if not parts:
        raise InputError(f"{source.name} holds no position to leave out")
    return np.concatenate(parts)


def _given_positions(positions: Any, truth: Truth, reading: ReadingOptions) -> Games:
    for option in [option for option, value in reading.items() if value and option != "encoding"]:
        raise InputError(f"`{option}` is for a file; positions in memory take only `encoding`")
    encoding = reading.get("encoding")
    states = states_in(positions, Encoding.parse(encoding), truth) if encoding else truth.states_of(positions)
    has_histories = isinstance(positions, Sequence) and all(isinstance(item, str) for item in positions)
    return Games.of(truth.game, positions) if has_histories else Games(truth.game, states)


def _made_once(recipe: str, truth: Truth, seed: int, progress: Progress | None) -> Suite:
    key = recipe, truth.board, seed
    if key not in _made_suites:
        _made_suites[key] = make_suite(recipe, truth, seed=seed, progress=progress)
    return _made_suites[key]


def _whole_game(truth: Truth, progress: Progress | None) -> Suite:
    games = every_position(truth.game, MAX_POSITIONS)
    if games is None:
        raise InputError(
            f"the suite 'all' is for boards of up to {MAX_POSITIONS:,} positions, such as --board tictactoe, 4x4"
            f" or 5x4, not {truth.board}"
        )
    suite = _labelled(f"all of {truth.board}", games, truth, progress)
    return replace(suite, is_every_position=len(suite) == len(games))


def _labelled(
    name: str,
    games: Games,
    truth: Truth,
    progress: Progress | None,
    game_numbers: Integers | None = None,
    self_play: SelfPlay | None = None,
) -> Suite:
    """Without the finished games, and any positions that could not be proved."""
    is_kept = ~games.finished
    candidates = int(is_kept.sum())
    if not candidates:
        raise InputError(f"{name} holds no unfinished position to grade on")
    nodes = max(truth.with_budget(among=candidates).max_nodes or 0, _LEAST_NODES)
    states = games.states if is_kept.all() else games.states[is_kept]
    move_scores, is_proved = _proved_moves(states, truth, nodes, progress)
    if not is_proved.any():
        raise OutOfReachError(
            f"no position of {name} could be proved within {nodes:,} nodes, and no result is guessed. Later"
            " positions need fewer, and --max-nodes (max_nodes), which they share, allows more"
        )
    is_kept[is_kept.copy()] = is_proved
    if not is_kept.all():
        games = games[is_kept]
        move_scores = move_scores[is_proved]
    return replace(
        Suite.of(name, games, move_scores),
        unfinished_rows=is_kept,
        game_numbers=_merging_identical_games(games, None if game_numbers is None else game_numbers[is_kept]),
        self_play=None if self_play is None else self_play.part(is_kept),
        proofs=None if truth.board.is_all_in_reach else Proofs(candidates, candidates - len(games), nodes),
    )


def _merging_identical_games(positions: Games, game_numbers: Integers | None) -> Integers | None:
    """Games with the same positions take the number of the first, so that intervals count them as one.

    A position from no known game is a game of its own. None if those all differ.
    """
    numbers = np.arange(len(positions)) if game_numbers is None else game_numbers
    by_game = np.zeros(numbers.max() + 1, np.uint64)
    np.add.at(by_game, numbers, fingerprints(positions.states))
    _, firsts, twins = np.unique(by_game, return_index=True, return_inverse=True)
    return game_numbers if len(firsts) == len(by_game) else firsts[twins][numbers]


def _proved_moves(states: States, truth: Truth, nodes: int, progress: Progress | None) -> tuple[Scores, Mask]:
    move_scores = np.empty((len(states), truth.game.num_actions), np.int8)
    is_proved = np.empty(len(states), np.bool_)
    stage = Stage(progress, "labelling", len(states))
    for rows in slices(len(states), _LABELLED_AT_ONCE if truth.board.is_all_in_reach else _PROVED_AT_ONCE):
        with stage.batch(rows.stop - rows.start):
            move_scores[rows], is_proved[rows] = truth.prove_moves(states[rows], nodes)
    return move_scores, is_proved
