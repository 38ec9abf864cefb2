"""`c4oracle play`."""

import sys
from typing import Any

import click
import numpy as np

from c4oracle.cli import drawing
from c4oracle.cli.agent_options import agent_options
from c4oracle.cli.analysis import parse_position
from c4oracle.cli.options import with_oracle
from c4oracle.db import Oracle
from c4oracle.rl_eval import load_agent
from c4oracle.solver import Position, PositionError
from c4oracle.solver.common.text import printable, quoted


@click.command()
@click.option("--first/--second", default=True, help="Your side. [default: first]")
@click.option("--opponent", default="perfect", show_default=True, metavar="AGENT", help="Any agent that grade takes.")
@click.option("--moves", default="", metavar="MOVES", help="Start from this position.")
@click.option("--hints", is_flag=True, help="Always show the result of each column.")
@click.option("--seed", type=click.IntRange(min=0), help="Fixes the opponent's choices.")
@agent_options
@with_oracle
def play(first: bool, opponent: str, moves: str, hints: bool, seed: int | None, oracle: Oracle, settings: Any) -> None:
    """Play a game in the terminal. Type a column, h for a hint, u to undo or q to quit."""
    parse_position(moves, oracle)
    agent, rng, you = load_agent(opponent, oracle, **settings), np.random.default_rng(seed), 1 if first else 2
    start = moves = moves.strip()
    name, hint = printable(agent.name), False
    click.echo(f"You are {drawing.player(you)}, against {name}. Type a column, h for a hint, u to undo or q to quit.")
    while True:
        position = Position.from_moves(moves, oracle.board)
        if position.player != you and not position.is_over:
            action = agent.move(moves, rng)
            if action not in position.legal_actions():
                click.echo(f"{name} chose an illegal move and forfeits. You win. Moves: {moves}")
                return
            moves += str(action + 1)
            click.echo(f"{name} plays {action + 1}.")
            continue
        scores = oracle.move_scores(position) if (hints or hint) and not position.is_over else None
        click.echo(f"\n{drawing.draw(position, scores)}\n")
        if position.is_over:
            verdict = "" if position.winner is None else " You win." if position.winner == you else " You lose."
            click.echo(f"{drawing.ending(position)}{verdict} Moves: {moves}")
        while (command := _read("u to undo, or Enter to leave" if position.is_over else "Your move")) is not None:
            hint = command in ("h", "hint", "?")
            if command in ("q", "quit", "exit") or (position.is_over and command not in ("u", "undo")):
                command = None
                break
            try:
                moves = moves if hint else _after(command, moves, start, you, oracle)
                break
            except PositionError as error:
                click.echo(f"{error}.")
        if command is None:
            if not position.is_over:
                click.echo(f"Moves: {moves}")
            return


def _read(prompt: str) -> str | None:
    """None at the end of the input."""
    click.echo(f"{prompt}: ", nl=False)
    line = sys.stdin.readline(1000)
    if not (line and sys.stdin.isatty()):
        click.echo()
    return line.strip().lower() if line else None


def _after(command: str, moves: str, start: str, you: int, oracle: Oracle) -> str:
    if command in ("u", "undo"):
        earlier = [ply for ply in range(len(start), len(moves)) if 1 + ply % 2 == you]
        if not earlier:
            raise PositionError("There is nothing to undo")
        return moves[: earlier[-1]]
    if len(command) != 1 or command not in "12345678"[: oracle.board.width]:
        raise PositionError(f"{quoted(command)} is not a column from 1 to {oracle.board.width}, nor h, u or q")
    if int(command) - 1 not in Position.from_moves(moves, oracle.board).legal_actions():
        raise PositionError(f"Column {command} is full")
    return moves + command
