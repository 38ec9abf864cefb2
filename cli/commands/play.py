"""`c4oracle play`."""

import sys

import click
import numpy as np
from click.core import ParameterSource

from c4oracle.cli import drawing
from c4oracle.cli.agent_options import agent_options, oracle_for
from c4oracle.cli.analysis import analyse_briefly, move_string, parse_position
from c4oracle.cli.options import OracleChoice, oracle_options, zero_based_option
from c4oracle.rl_eval import Agent, load_agent
from c4oracle.rl_eval.agents.builtin_names import INSTEAD_OF_PERFECT
from c4oracle.rl_eval.agents.settings import AgentSettings
from c4oracle.rl_eval.core.seeding import seeded
from c4oracle.solver import OutOfReachError, Position, Solver
from c4oracle.solver.common.text import printable, quoted

_HINT = ("h", "hint", "?")
_UNDO = ("u", "undo")
_QUIT = ("q", "quit", "exit")
_LONGEST_LINE = 1000


@click.command()
@click.option("--first/--second", default=True, help="Your side. [default: first]")
@click.option("--opponent", default="perfect", show_default=True, metavar="AGENT", help="Any agent that grade takes.")
@click.option("--moves", default="", metavar="MOVES", help="Start from this position.")
@zero_based_option
@click.option("--hints", is_flag=True, help="Always show the result of each column.")
@click.option("--seed", type=click.IntRange(min=0), help="Fixes the opponent's choices.")
@agent_options
@oracle_options
def play(
    first: bool,
    opponent: str,
    moves: str,
    zero_based: bool,
    hints: bool,
    seed: int | None,
    settings: AgentSettings,
    oracle_choice: OracleChoice,
) -> None:
    """Play a game in the terminal. Type a move, h for a hint, u to undo or q to quit."""
    with oracle_for([opponent], oracle_choice) as oracle:
        parse_position(moves, oracle.board, zero_based)  # bad moves are refused before the agent is loaded
        is_default = click.get_current_context().get_parameter_source("opponent") == ParameterSource.DEFAULT
        if is_default and not oracle.board.is_all_in_reach:
            opponent = INSTEAD_OF_PERFECT
        game = TerminalGame(
            oracle,
            load_agent(opponent, oracle, **settings),
            opening=oracle.game.parse_moves(moves, zero_based),
            person=1 if first else 2,
            always_hint=hints,
            seed=seed,
        )
        with seeded(seed):
            game.run()


class TerminalGame:
    """A person at the terminal, who is player 1 or 2, against an agent. The opening cannot be undone."""

    def __init__(
        self, oracle: Solver, opponent: Agent, *, opening: list[int], person: int, always_hint: bool, seed: int | None
    ) -> None:
        self._oracle = oracle
        self._opponent = opponent
        self._opponent_name = printable(opponent.name)
        self._person = person
        self._always_hint = always_hint
        self._rng = np.random.default_rng(seed)
        self._actions = list(opening)
        self._undo_plies: list[int] = []  # the ply at which the person made each move
        self._has_ended = False

    def run(self) -> None:
        """Play until the person leaves or the opponent forfeits."""
        you = drawing.player_mark(self._person)
        keys = f"Type a {self._oracle.game.move_noun}, h for a hint, u to undo or q to quit."
        click.echo(f"You are {you}, against {self._opponent_name}. {keys}")
        self._go_on()
        while not self._has_ended:
            if self._position.is_over:
                self._obey_after_the_end(_read_command("u to undo, or Enter to leave"))
            else:
                self._obey(_read_command("Your move"))

    # What the person can do.

    def move(self, name: str) -> None:
        """Play the move that is written this way, or say why it cannot be played."""
        names = self._oracle.game.action_names
        noun = self._oracle.game.move_noun
        if name not in names:
            last = max(names, key=lambda each: (len(each), each))
            click.echo(f"{quoted(name)} is not a {noun} from {min(names)} to {last}, nor h, u or q.")
            return
        action = names.index(name)
        if action not in self._position.legal_actions():
            click.echo(f"{noun.capitalize()} {name} is full.")
            return
        self._undo_plies.append(len(self._actions))
        self._actions.append(action)
        self._go_on()

    def hint(self) -> None:
        """Show the result of each move."""
        self._show_board(with_results=True)

    def undo(self) -> None:
        """Take back the person's last move, and the reply to it."""
        if not self._undo_plies:
            click.echo("There is nothing to undo.")
            return
        ply = self._undo_plies.pop()
        self._actions = self._actions[:ply]
        self._go_on()

    def leave(self) -> None:
        """Stop, and print the moves of an unfinished game so that it can be taken up again."""
        if not self._position.is_over:
            click.echo(f"Moves: {self._moves}")
        self._has_ended = True

    # The rest of the game.

    @property
    def _position(self) -> Position:
        return Position.from_actions(self._actions, self._oracle.board)

    @property
    def _moves(self) -> str:
        return move_string(self._oracle.game, self._actions)

    def _obey(self, command: str) -> None:
        if command in _HINT:
            self.hint()
        elif command in _UNDO:
            self.undo()
        elif command in _QUIT:
            self.leave()
        else:
            self.move(command)

    def _obey_after_the_end(self, command: str) -> None:
        if command in _UNDO:
            self.undo()
        else:
            self.leave()

    def _go_on(self) -> None:
        """Let the opponent move if it is its turn, and show the person where that leaves them."""
        position = self._position
        if position.player != self._person and not position.is_over:
            self._let_opponent_move()
        if not self._has_ended:
            self._show_board(with_results=self._always_hint)

    def _let_opponent_move(self) -> None:
        try:
            action = self._opponent.move(self._moves, self._rng)
        except OutOfReachError:
            self.leave()
            raise
        if action in self._position.legal_actions():
            self._actions.append(action)
            click.echo(f"{self._opponent_name} plays {self._oracle.game.action_names[action]}.")
        else:
            click.echo(f"{self._opponent_name} chose an illegal move and forfeits. You win. Moves: {self._moves}")
            self._has_ended = True

    def _show_board(self, with_results: bool) -> None:
        position = self._position
        if with_results and not position.is_over:
            analysis = analyse_briefly(self._oracle, position)
            best_actions = [column - 1 for column in analysis["best_columns"]]
            board = drawing.draw_with_results(position, analysis["move_scores"], best_actions)
        else:
            board = drawing.draw(position)
        click.echo(f"\n{board}\n")
        if position.is_over:
            click.echo(f"{drawing.ending(position)}{self._verdict(position.winner)} Moves: {self._moves}")

    def _verdict(self, winner: int | None) -> str:
        if winner is None:
            return ""
        return " You win." if winner == self._person else " You lose."


def _read_command(prompt: str) -> str:
    """What the person typed. The end of the input counts as quitting."""
    click.echo(f"{prompt}: ", nl=False)
    line = sys.stdin.readline(_LONGEST_LINE)
    terminal_ended_the_line = bool(line) and sys.stdin.isatty()
    if not terminal_ended_the_line:
        click.echo()
    return line.strip().lower() if line else "quit"
