"""Peak memory of `review` and `match`, with every output, at a tenth of their limits and at the limits."""

import tempfile
from pathlib import Path

import click

from benchmarks.costs import run_command
from c4oracle.rl_eval.arena import duels
from c4oracle.rl_eval.data import review
from c4oracle.solver.common.resources import MB


def _report(work: str, games: int, output: Path, *arguments: object) -> None:
    cost = run_command(*arguments, "--json", output)
    megabytes = output.stat().st_size / MB
    print(f"{work}, {games:,} games: {cost.peak_megabytes:.0f} MB at the peak, for {megabytes:.0f} MB of JSON")


def reviews(folder: Path, board: str, divisor: int) -> None:
    games = review.MAX_GAMES // divisor
    saved = folder / "games.csv"
    run_command("match", "random", "random", "--board", board, "--games", games, "--no-analyse", "--save", saved)
    arguments = ("review", saved, "--board", board, "--html", folder / "review.html")
    _report(f"review --json --html on {board}", games, folder / "review.json", *arguments)


def matches(folder: Path, board: str, divisor: int) -> None:
    games = duels.MAX_GAMES // divisor
    arguments = ("match", "random", "random", "--board", board, "--games", games, "--save", folder / "games.csv")
    _report(f"match --json --save on {board}", games, folder / "match.json", *arguments)


MEASUREMENTS = {measure.__name__: measure for measure in (reviews, matches)}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(MEASUREMENTS)))
@click.option("--board", default="5x4", show_default=True, help="The games are random. A small board is quick.")
def main(names: tuple[str, ...], board: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in names or MEASUREMENTS:
            for divisor in (10, 1):
                MEASUREMENTS[name](Path(folder), board, divisor)


if __name__ == "__main__":
    main()
