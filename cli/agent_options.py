"""Options that say how to call a user's agent."""

import functools
from collections.abc import Sequence

import click

from c4oracle.cli.options import Command, OracleChoice
from c4oracle.db import Oracle
from c4oracle.rl_eval.agents.names import board_of
from c4oracle.rl_eval.agents.settings import MASK_TYPES, SIDES, AgentSettings
from c4oracle.rl_eval.core.encodings import NAMED

AGENT_HELP = """\b
An AGENT is one of:
  random, centre, lookahead:D, mcts:N, perfect, perfect:epsilon=0.1
  alphazero:1 to alphazero:4    packaged networks from self-play, weakest first
  reference                     the strongest packaged network, taught by the oracle
  FILE.py:NAME or MODULE:NAME   a function of a batch of observations, or a PyTorch module
  FILE.py, FILE.tar.gz          a Kaggle submission
  FILE.onnx, .zip, .keras, .h5  an ONNX, Stable-Baselines3 or Keras model
  FILE.pt, FILE.safetensors     PyTorch weights, with --model
  exec:COMMAND                  a program that answers on stdin and stdout
  FILE.c4ckpt, DIR              a checkpoint of train, or a folder of models
Add +OPTION=VALUE to set an option for one agent: net.onnx+encoding=planes+temperature=0.5"""
ENCODINGS_HELP = f"{', '.join(NAMED)}, or planes such as mover,empty,opponent:bottom."


def agent_options(command: Command) -> Command:
    """Add the settings of `load_agent`, and pass them as `settings`."""

    @click.option("--encoding", metavar="NAME", help=f"The agent's input: auto, {ENCODINGS_HELP} [default: canonical]")
    @click.option("--output", metavar="NAMES", help="Its outputs in order: value, q, logits, policy, action, wdl, _.")
    @click.option("--value-range", metavar="LOSS,WIN", help="The range of its value. [default: -1,1]")
    @click.option("--value-side", type=click.Choice(SIDES), help="Whose value it gives. [default: mover]")
    @click.option("--clip", is_flag=True, help="Clip values to the range, instead of refusing them.")
    @click.option("--single", is_flag=True, help="It takes one observation, with no batch axis.")
    @click.option("--mask", type=click.Choice(MASK_TYPES), help="It takes the legal moves too, in this type.")
    @click.option("--move-time", type=float, metavar="SECONDS", help="For each move of a Kaggle agent or an engine.")
    @click.option("--name", "agent_name", help="What results call it.")
    @click.option("--batch-size", type=int, help="Observations in each call. [default: 1024]")
    @click.option("--model", metavar="FILE.py:NAME", help="The PyTorch class for a file of weights, or NAME(8, 128).")
    @click.option("--temperature", type=float, help="Draw moves from its policy; 0 plays its best. [default: 0]")
    @click.option("--simulations", type=int, help="Put a tree search of this size on top of its network.")
    @click.option("--exploration", type=float, help="That search's constant, c_puct. [default: 2]")
    @click.option("--guard", type=int, metavar="PLIES", help="Allow only the moves that a search this deep likes best.")
    @click.option("--mirror", is_flag=True, help="Average its outputs over the board's mirror images and turns.")
    @click.option("--calibrate", metavar="SCALE,OFFSET", help="Scale its value, and then shift it.")
    @functools.wraps(command)
    def with_settings(
        encoding: str | None,
        output: str | None,
        value_range: str | None,
        value_side: str | None,
        clip: bool,
        single: bool,
        mask: str | None,
        move_time: float | None,
        agent_name: str | None,
        batch_size: int | None,
        model: str | None,
        temperature: float | None,
        simulations: int | None,
        exploration: float | None,
        guard: int | None,
        mirror: bool,
        calibrate: str | None,
        **others: object,
    ) -> None:
        settings = AgentSettings(
            encoding=encoding,
            output=output,
            value_range=value_range,
            value_side=value_side,
            clip=clip,
            single=single,
            mask=mask,
            move_time=move_time,
            name=agent_name,
            batch_size=batch_size,
            model=model,
            temperature=temperature,
            simulations=simulations,
            exploration=exploration,
            guard=guard,
            mirror=mirror,
            calibrate=calibrate,
        )
        command(settings=settings, **others)

    return with_settings


def oracle_for(agents: Sequence[str], choice: OracleChoice) -> Oracle:
    """The chosen Oracle, for a `with` block. Without --board, a model file among the agents sets the board."""
    return choice.open(default_board=lambda: board_of(agents))
