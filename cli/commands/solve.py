"""`c4oracle solve` and `c4oracle analyze`. For a stored position, they import neither Numba nor `rl_eval`."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import click

from c4oracle.cli import drawing
from c4oracle.cli.analysis import AnalysisWithLine, analyse, move_string, parse_position
from c4oracle.cli.options import OracleChoice, json_flag, oracle_options, zero_based_option
from c4oracle.cli.progress import showing_progress
from c4oracle.cli.reading_options import reading_options
from c4oracle.solver import Game, OutOfReachError, Position, Solver, Truth
from c4oracle.solver.common.arrays import States, slices
from c4oracle.solver.common.progress import Stage
from c4oracle.solver.common.text import counted, quoted
from c4oracle.solver.scores import describe

if TYPE_CHECKING:
    from c4oracle.rl_eval.readers.options import ReadingOptions

_FIRST_BATCH_PER_THREAD = 8
_LARGEST_BATCH = 4096
_SHORTEST_STORED_LINE = 3
_TO_ZERO_BASED = str.maketrans("123456789", "012345678")


@click.command()
@click.argument("moves", nargs=-1)
@click.option("--file", metavar="FILE", help="Any file that `label` reads. - is stdin.")
@click.option("--weak", is_flag=True, help="Find only who wins: 1, 0 or -1.")
@reading_options(encoding_flag="--encoding")
@oracle_options
def solve(
    moves: tuple[str, ...], file: str | None, weak: bool, reading: "ReadingOptions", oracle_choice: OracleChoice
) -> None:
    """Print 'MOVES SCORE' for each position. "" is the empty board.

    The score is for the player to move: 0 is a draw, and a larger number is an earlier win.
    """
    if not moves and file is None:
        raise click.UsageError('give move strings such as 4453, or "" for the empty board, or --file')
    with oracle_choice.open() as oracle, showing_progress() as progress:
        printer = _ScorePrinter(oracle, weak, Stage(progress, "solving"))
        printer.print_scores(_from_arguments(moves, oracle, bool(reading["zero_based"])))
        if file is not None:
            for questions in _from_file(file, oracle.game, reading):
                printer.print_scores(questions)


class _Questions(NamedTuple):
    """Positions to solve, and the move strings to print beside their scores."""

    moves: list[str]
    states: States


def _from_arguments(moves: Sequence[str], truth: Truth, zero_based: bool) -> _Questions:
    positions = [parse_position(text, truth.board, zero_based) for text in moves]
    return _Questions([_first_word(text, truth.game, zero_based) for text in moves], truth.states_of(positions))


def _first_word(text: str, game: Game, zero_based: bool) -> str:
    """What is printed before a score. `[]` becomes a file's way to write the empty board, and a blank stays one."""
    if not text.strip():
        return ""
    return _in_digits(text, game, zero_based) or '""'


def _in_digits(text: str, game: Game, zero_based: bool) -> str:
    """An argument as a plain move string, which is one word, however it was written."""
    if text.isdecimal():
        return text
    moves = move_string(game, game.parse_moves(text, zero_based))
    return _from_zero(moves) if zero_based else moves


def _from_zero(moves: str) -> str:
    """Columns are renumbered. Cells keep their names."""
    return moves.translate(_TO_ZERO_BASED) if moves.isdecimal() else moves


def _from_file(path: str, game: Game, options: "ReadingOptions") -> Iterator[_Questions]:
    from c4oracle.rl_eval.readers.options import Reading
    from c4oracle.rl_eval.readers.positions import PositionFile
    from c4oracle.rl_eval.readers.source import open_source

    reading = replace(Reading.of(game, options), first_word=True)
    with open_source(path) as source:
        file = PositionFile(source, reading)
        for _ in file.batches():  # a bad line is refused before any search
            pass
        for batch in file.batches():
            moves = batch.games.moves()
            if reading.zero_based:
                moves = list(map(_from_zero, moves))
            yield _Questions(moves, batch.games.states)


class _ScorePrinter:
    """Solves in batches that start small, so that output starts soon, and then double."""

    def __init__(self, truth: Truth, weak: bool, stage: Stage) -> None:
        self._solve = truth.value_states if weak else truth.score_states
        self._stage = stage
        self._batch_size = _FIRST_BATCH_PER_THREAD * truth.threads

    def print_scores(self, questions: _Questions) -> None:
        start = 0
        while start < len(questions.moves):
            rows = slice(start, start + self._batch_size)
            self._print_batch(questions.moves[rows], questions.states[rows])
            start = rows.stop
            self._batch_size = min(2 * self._batch_size, _LARGEST_BATCH)

    def _print_batch(self, moves: list[str], states: States) -> None:
        try:
            with self._stage.batch(len(states)):
                scores = self._solve(states).tolist()
        except OutOfReachError as error:
            if len(moves) == 1:
                raise OutOfReachError(f"no score for {quoted(moves[0], 200)}: {error}") from None
            for row in slices(len(moves), 1):  # to print all that come before the first such position
                self._print_batch(moves[row], states[row])
            return
        click.echo("\n".join(f"{text} {score}" for text, score in zip(moves, scores, strict=True)))


@click.command()
@click.argument("moves")
@json_flag
@click.option("--full-line", is_flag=True, help="Search on where the line leaves the database.")
@zero_based_option
@oracle_options
def analyze(moves: str, as_json: bool, full_line: bool, zero_based: bool, oracle_choice: OracleChoice) -> None:
    """Show the result of every move in a position, and a line of perfect play."""
    with oracle_choice.open() as oracle:
        position = parse_position(moves, oracle.board, zero_based)
        analysis = _analyse_with_line(oracle, position, _in_digits(moves, oracle.game, zero_based), full_line)
    if as_json:
        click.echo(json.dumps(analysis))
    elif position.is_over:
        click.echo(f"{drawing.draw(position)}\n\n{drawing.ending(position)}")
    else:
        _print_analysis(position, analysis)
    if analysis["score"] is None:
        raise OutOfReachError("the position's own result is out of reach. --max-nodes allows more")


def _analyse_with_line(oracle: Solver, position: Position, moves: str, full_line: bool) -> AnalysisWithLine:
    analysis = analyse(oracle, position)
    # A position that needed no search gets its line without one, at once, unless that would be next to nothing.
    line = oracle.line(position, search=False)
    wants_search = full_line or len(line) < _SHORTEST_STORED_LINE or oracle.needs_search(position.to_states())
    if wants_search and analysis["score"] is not None:
        with suppress(OutOfReachError):
            line = oracle.line(position)
    return {
        "moves": moves,
        **analysis,
        "line": move_string(oracle.game, line),
        "line_complete": len(line) == analysis["plies_to_end"],
    }


def _print_analysis(position: Position, analysis: AnalysisWithLine) -> None:
    best_actions = [column - 1 for column in analysis["best_columns"]]
    unproved = analysis.get("unproved_columns")
    click.echo(drawing.draw_with_results(position, analysis["move_scores"], best_actions) + "\n")
    if unproved:
        click.echo(f"{drawing.UNPROVED} marks the {counted(len(unproved), 'move')} out of reach within --max-nodes.")
    if analysis["score"] is None:
        return
    mover = drawing.player_mark(position.player)
    result = describe(position.board, position.ply, analysis["score"])
    best_moves = ", ".join(position.game.action_names[action] for action in best_actions)
    how_to_go_on = "--max-nodes allows more" if "unproved_columns" in analysis else "--full-line searches the rest"
    rest_of_line = "" if analysis["line_complete"] else f"... ({how_to_go_on})"
    click.echo(f"{mover} to move: {result} (score {analysis['score']}). Counts are plies.")
    click.echo(f"Best{' of those proved' if unproved else ''}: {best_moves or 'none is as good as that'}")
    click.echo(f"Line: {analysis['line']}{rest_of_line}")
