"""The game loop. Many games advance together, so that each agent sees batches."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import draw_actions, normalised
from c4oracle.solver import Game, InputError, Truth
from c4oracle.solver.common.arrays import NO_ACTION, Actions, Integers, Mask, States
from c4oracle.solver.common.progress import Stage

Chooser: TypeAlias = Callable[[Integers, Games], Actions]
"""Takes the rows of the games that go on, and those games. Returns an action for each."""

_USUAL_OPENING_PLIES = 4
_MOST_RESTARTS = 2_000
_MOST_RESTARTS_A_GAME = 100


class Played(NamedTuple):
    games: Games
    forfeited: Mask
    """Where the player to move chose an illegal move, which ended the game."""
    illegal_actions: Integers | None = None
    """What it chose there, if that is known."""

    @property
    def winners(self) -> Integers:
        """1 or 2 for the player who won, by a line or a forfeit; 0 for a draw."""
        waiting_player = 2 - self.games.seats
        return np.where(self.forfeited, waiting_player, self.games.winners)

    def results(self, seats: Integers) -> Integers:
        """+1, 0 or -1 for the player in each game's given seat: 0 is the first player's, and 1 the second's."""
        winners = self.winners
        return np.where(winners == 0, 0, np.where(winners == seats + 1, 1, -1))


def run_games(
    start: Games,
    choose: Chooser,
    *,
    until: Integers | None = None,
    restart_illegal: bool = False,
    stage: Stage | None = None,
) -> Played:
    """Play each game to its end, or to its ply in `until`.

    An illegal move forfeits the game or, with `restart_illegal`, takes it back to its start.
    `stage` counts the games that have stopped.
    """
    game = start.game
    last_plies = np.full(len(start), game.max_plies) if until is None else until
    forfeited = np.zeros(len(start), np.bool_)
    illegal_actions = np.zeros(len(start), np.int64)
    states = start.states.copy()
    histories = start.histories.copy()
    rows = np.arange(len(start))
    restarts = 0  # since a game last stopped
    while True:
        running = len(rows)
        rows = rows[~forfeited[rows] & ~game.finished(states[rows]) & (game.plies(states[rows]) < last_plies[rows])]
        if stage:
            stage.advance(running - len(rows))
        if not len(rows):
            return Played(Games(game, states, histories), forfeited, illegal_actions)
        if len(rows) < running:
            restarts = 0
        _check_restarts(game, restarts, last_plies[rows])
        going = Games(game, states[rows], histories[rows])
        actions = choose(rows, going)
        is_legal = going.allows(actions)
        moved = rows[is_legal]
        states[moved] = game.play(states[moved], actions[is_legal])
        histories[moved, going.plies[is_legal]] = actions[is_legal]
        stuck = rows[~is_legal]
        if restart_illegal:
            restarts += len(stuck)
            states[stuck] = start.states[stuck]
            histories[stuck] = start.histories[stuck]
        else:
            forfeited[stuck] = True
            illegal_actions[stuck] = actions[~is_legal]


def _check_restarts(game: Game, restarts: int, last_plies: Integers) -> None:
    """Where short lines win, long games may be rare or impossible. Connect 4 has them at every size."""
    if restarts > _MOST_RESTARTS + _MOST_RESTARTS_A_GAME * len(last_plies) and not game.board.is_connect_four:
        raise InputError(
            f"{restarts:,} random games on {game.board} all ended within {last_plies.max()} plies; ask for fewer plies"
        )


def turns(seating: Integers, games: Games) -> list[tuple[int, Mask]]:
    """Each player who is to move in any of the games, and in which. `seating[game]` is its first and second player."""
    movers = seating[np.arange(len(games)), games.seats]
    return [(player, movers == player) for player in np.unique(movers).tolist()]


def play_out(
    start: Games,
    agents: Sequence[Agent],
    seating: Integers,
    rng: np.random.Generator,
    until: Integers | None = None,
    stage: Stage | None = None,
) -> Played:
    """`run_games` between agents. `seating[game]` is the index of its first and of its second player."""

    def choose(rows: Integers, games: Games) -> Actions:
        actions = np.empty(len(games), np.int64)
        for player, its_turn in turns(seating[rows], games):
            actions[its_turn] = agents[player].act(games[its_turn], rng)
        return actions

    return run_games(start, choose, until=until, stage=stage)


def gives_away_value(truth: Truth, before: States, after: States) -> Mask:
    """For each move: whether it gives away a win or a draw. Two narrow searches tell, and one if it keeps a win."""
    values = -truth.value_states(after)
    is_mistake: Mask = values < 1
    values = values[is_mistake]
    is_mistake[is_mistake] = truth.score_states(before[is_mistake], values, values + 1) > values
    return is_mistake


def usual_opening_plies(game: Game) -> int:
    """How many random moves a game starts with. Without any, two deterministic players have only one game."""
    return min(_USUAL_OPENING_PLIES, game.max_plies // 4)


def random_games(game: Game, plies: Integers, rng: np.random.Generator) -> Games:
    """Unfinished games of these lengths, by random moves that do not end the game."""
    if len(plies) and not 0 <= plies.min() <= plies.max() < game.max_plies:
        raise InputError(f"an unfinished game on {game.board} has 0 to {game.max_plies - 1} plies, not {plies.max()}")

    def choose(_: Integers, games: Games) -> Actions:
        children, legal = game.children(games.states)
        goes_on = legal.copy()
        goes_on[legal] = ~game.finished(children[legal])
        can_go_on = goes_on.any(axis=1)
        actions = np.full(len(games), NO_ACTION)
        actions[can_go_on] = draw_actions(normalised(goes_on[can_go_on]), rng)
        return actions

    return run_games(Games.start(game, len(plies)), choose, until=plies, restart_illegal=True).games
