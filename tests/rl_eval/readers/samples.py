"""Three games, and ways to read bytes as if they were a user's file."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from c4oracle.rl_eval.readers.options import Reading
from c4oracle.rl_eval.readers.positions import read_games
from c4oracle.rl_eval.readers.source import open_source
from c4oracle.solver import Position, game_for

GAME = game_for("7x6")
GAMES = ["226744515337", "55466554422442623", "1212121"]
SCORES = [7, 0, -18]


def states_of(move_strings):
    return [Position.from_moves(moves).key for moves in move_strings]


STATES = states_of(GAMES)


@contextmanager
def saved(content, name="in.txt"):
    """The path of a temporary file with these bytes, or with this text in UTF-8."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        yield path


@contextmanager
def opened(content, name="in.txt"):
    with saved(content, name) as path, open_source(path) as source:
        yield source


def read_path(path, **options):
    """The states of the positions in a file."""
    return read_games(path, Reading.of(GAME, options), most=10**6).states.tolist()


def read(content, name="in.txt", **options):
    with saved(content, name) as path:
        return read_path(path, **options)
