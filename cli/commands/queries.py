"""`c4oracle solve` and `c4oracle analyze`."""

import json
from collections.abc import Iterator

import click
import numpy as np

from c4oracle.cli import drawing
from c4oracle.cli.analysis import analysis, parse_position
from c4oracle.cli.options import with_oracle, zero_based_option
from c4oracle.cli.progress import progress
from c4oracle.db import Oracle
from c4oracle.solver.common.arrays import Integers
from c4oracle.solver.common.progress import watching
from c4oracle.solver.scores import describe

_LARGEST_BATCH = 4096


def _from_file(path: str, oracle: Oracle, zero_based: bool) -> Iterator[tuple[list[str], Integers]]:
    from c4oracle.rl_eval.files.reader import read_positions
    from c4oracle.rl_eval.files.records import Reading
    from c4oracle.rl_eval.files.source import open_source

    lowered = str.maketrans("12345678", "01234567") if zero_based else {}
    with open_source(path) as source:
        reading = Reading(oracle.game, zero_based=zero_based, first_word=True)
        for _ in read_positions(source, reading):  # a bad line is refused before any search
            pass
        for batch in read_positions(source, reading, quiet=True):
            yield [moves.translate(lowered) for moves in batch.games.moves()], batch.games.states


@click.command()
@click.argument("moves", nargs=-1)
@click.option("--file", metavar="FILE", help="A position on each line; text after it is ignored. - is stdin.")
@click.option("--weak", is_flag=True, help="Find only who wins: 1, 0 or -1.")
@zero_based_option
@with_oracle
def solve(moves: tuple[str, ...], file: str | None, weak: bool, zero_based: bool, oracle: Oracle) -> None:
    """Print 'MOVES SCORE' for each position. "" is the empty board.

    The score is for the player to move: 0 is a draw, and a larger number is an earlier win.
    """
    if not moves and file is None:
        raise click.UsageError('give move strings such as 4453, or "" for the empty board, or --file')
    given = [text.strip() for text in moves], np.array([parse_position(text, oracle, zero_based).key for text in moves])
    done, size = 0, 8 * oracle.threads
    with progress() as report, watching(lambda _: report("solving", done, None)):
        for batches in ([given], [] if file is None else _from_file(file, oracle, zero_based)):
            for texts, keys in batches:
                while texts:  # small batches first, so that output starts soon
                    scores = oracle.label_states(keys[:size], weak=weak, moves=False).scores.tolist()
                    click.echo("\n".join(f"{text} {score}" for text, score in zip(texts, scores, strict=False)))
                    texts, keys, done = texts[size:], keys[size:], done + len(scores)
                    size = min(2 * size, _LARGEST_BATCH)


@click.command()
@click.argument("moves")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--full-line", is_flag=True, help="Search on where the line leaves the database.")
@zero_based_option
@with_oracle
def analyze(moves: str, as_json: bool, full_line: bool, zero_based: bool, oracle: Oracle) -> None:
    """Show the result of every move in a position, and a line of perfect play."""
    position = parse_position(moves, oracle, zero_based)
    found = analysis(oracle, position)
    # A position that needed no search gets its line without one, so that the answer comes at once.
    line = oracle.line(position, search=full_line or oracle.needs_search(position.to_states()))
    line = "".join(oracle.game.action_names[action] for action in line)
    complete = len(line) == found["plies_to_end"]
    if as_json:
        click.echo(json.dumps({"moves": moves.strip(), **found, "line": line, "line_complete": complete}))
    elif position.is_over:
        click.echo(f"{drawing.draw(position)}\n\n{drawing.ending(position)}")
    else:
        click.echo(drawing.draw(position, found["move_scores"]))
        result = describe(position.board, position.ply, found["score"])
        click.echo(f"\n{drawing.player(position.player)} to move: {result} (score {found['score']}). Counts are plies.")
        click.echo(f"Best: {', '.join(map(str, found['best_columns']))}")
        click.echo(f"Line: {line}" + ("" if complete else "... (--full-line searches the rest)"))
