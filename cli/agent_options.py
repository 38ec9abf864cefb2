"""Options that say how to call a user's agent, and how to read a user's file."""

import functools
from collections.abc import Callable
from typing import Any

import click

from c4oracle.cli.options import Command, together, zero_based_option
from c4oracle.rl_eval.agents.names import board_of
from c4oracle.rl_eval.agents.wiring import SETTINGS, SIDES
from c4oracle.rl_eval.core.encodings import NAMED
from c4oracle.rl_eval.files.records import LAYOUTS

AGENT_HELP = """\b
An AGENT is one of:
  random, lookahead:D, mcts:N, perfect, perfect:epsilon=0.1
  alphazero:1 to alphazero:4    the packaged networks, weakest first
  FILE.py:NAME or MODULE:NAME   a function of a batch of observations, or a PyTorch module
  FILE.py                       a Kaggle agent(observation, configuration)
  FILE.onnx, FILE.pt            a model; a PyTorch state dict needs --model
  FILE.c4ckpt, DIR              a checkpoint of train, or a folder of models
Add +OPTION=VALUE to set an option for one agent: net.onnx+encoding=planes+temperature=0.5"""
ENCODINGS = f"{', '.join(NAMED)}, or planes such as mover,empty,opponent:bottom."


def agent_options(command: Command) -> Command:
    """Add the settings of `load_agent`, and pass them as the dict `settings`. A model file sets the board."""

    @together(
        click.option("--encoding", metavar="NAME", help=f"The agent's input: {ENCODINGS} [default: canonical]"),
        click.option(
            "--output", metavar="NAMES", help="Its outputs in order: value, q, logits, policy, action, wdl, _."
        ),
        click.option("--value-range", metavar="LOSS,WIN", help="The range of its value. [default: -1,1]"),
        click.option("--value-side", type=click.Choice(SIDES), help="Whose value it gives. [default: mover]"),
        click.option("--clip", is_flag=True, help="Clip values to the range, instead of refusing them."),
        click.option("--single", is_flag=True, help="It takes one observation, with no batch axis."),
        click.option("--batch-size", type=int, help="Observations in each call. [default: 1024]"),
        click.option("--model", metavar="FILE.py:NAME", help="The PyTorch module or class that a state dict fits."),
        click.option("--temperature", type=float, help="Draw moves from its policy; 0 plays its best. [default: 0]"),
        click.option("--simulations", type=int, help="Put a tree search of this size on top of its network."),
    )
    @functools.wraps(command)
    def wrapper(**arguments: Any) -> Any:
        settings = {name: arguments.pop(name) for name in SETTINGS}
        named = [*arguments.get("agents", ()), *map(arguments.get, ("agent", "a", "b", "opponent"))]
        arguments["board"] = arguments["board"] or board_of(named)
        return command(settings=settings, **arguments)

    return wrapper


def reading_options(encoding_flag: str | None) -> Callable[[Command], Command]:
    """Add the options of a file of positions, and pass them as the dict `reading`."""

    def decorate(command: Command) -> Command:
        @together(
            click.option(
                "--column", metavar="NAME", help="The column, key or array of positions, or its number from 1."
            ),
            zero_based_option,
            click.option("--layout", type=click.Choice(LAYOUTS), help="For text that can be read more than one way."),
            click.option("--real-zeros", is_flag=True, help="Trailing zeros of long 0-based strings are moves."),
            *(
                [click.option(encoding_flag, "boards", metavar="NAME", help="How its boards are laid out.")]
                if encoding_flag
                else []
            ),
        )
        @functools.wraps(command)
        def wrapper(boards: str | None = None, **arguments: Any) -> Any:
            reading = {name: arguments.pop(name) for name in ("column", "zero_based", "layout", "real_zeros")}
            return command(reading=reading | {"encoding": boards}, **arguments)

        return wrapper

    return decorate
