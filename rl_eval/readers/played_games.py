"""Played games, with their players: from any file of moves."""

import re
from collections.abc import Iterator
from typing import TypeAlias

from c4oracle.rl_eval.readers.column_names import PLAYER_NAMES, columns_named
from c4oracle.rl_eval.readers.formats.kaggle_replays import Episode, player_names
from c4oracle.rl_eval.readers.options import Reading
from c4oracle.rl_eval.readers.positions import Batch, PositionFile, Skip
from c4oracle.rl_eval.readers.source import Source
from c4oracle.solver import InputError
from c4oracle.solver.common.arrays import NO_ACTION
from c4oracle.solver.common.checks import whole_number
from c4oracle.solver.common.tables import Missing

_OPENING_COLUMN = "opening_plies"  # not `opening`, which in users' files holds names
_WHOLE_NUMBER = re.compile(r"(-?[0-9]{1,18})(\.0)?")  # a column with gaps may be saved as floats

_Row: TypeAlias = tuple[Episode, str]
"""A game, and its cell in the column of openings."""


def read_episodes(source: Source, reading: Reading, openings: int = 0, skip: Skip | None = None) -> Iterator[Episode]:
    """The games in a file, all legal. One that does not state its `opening_plies` has `openings`.

    Raises InputError as `PositionFile` does, for a file of boards, and for an opening that its game cannot have.
    """
    for number, (episode, stated) in enumerate(_games(source, reading, skip), 1):
        try:
            plies = whole_number(_OPENING_COLUMN, stated, 0, len(episode.actions)) if stated else openings
        except InputError as error:
            raise InputError(f"{source.name}, game {number:,}: {error}") from None
        yield episode.with_opening(plies)


def _games(source: Source, reading: Reading, skip: Skip | None) -> Iterator[_Row]:
    logged = _LoggedGames()
    for batch in PositionFile(source, reading).batches(skip):
        if not batch.games.has_history:
            raise InputError(f"{source.name} holds boards, not games: a review needs the moves")
        if batch.is_from_log:
            logged.add(batch)
        else:
            yield from _rows(batch)
    yield from logged.games


def _rows(batch: Batch) -> Iterator[_Row]:
    """Each row as a game, with the columns `first`, `second`, `forfeit` and `illegal_column` if it has them."""
    first_names = _column_texts(batch, "first")
    second_names = _column_texts(batch, "second")
    forfeits = _column_texts(batch, "forfeit")
    illegal_columns = _column_texts(batch, "illegal_column")
    openings = _column_texts(batch, _OPENING_COLUMN)
    for row, history in enumerate(batch.games.histories):
        episode = Episode(
            actions=history[history != NO_ACTION].tolist(),
            names=player_names(first_names[row], second_names[row]),
            forfeit=forfeits[row].lower() in ("true", "1"),
            illegal_column=int(found[1]) if (found := _WHOLE_NUMBER.fullmatch(illegal_columns[row])) else None,
        )
        yield episode, openings[row]


class _LoggedGames:
    """The games of a log, in the order of their first moves. Each row takes the place of its game's last."""

    def __init__(self) -> None:
        self.games: list[_Row] = []
        self._places: dict[str, int] = {}

    def add(self, batch: Batch) -> None:
        movers = _column_texts(batch, *PLAYER_NAMES)
        for game, mover, (episode, opening) in zip(batch.game_names, movers, _rows(batch), strict=True):
            plies = len(episode.actions)
            if plies == 1:
                self._places[game] = len(self.games)
                self.games.append((episode, opening))
            earlier, earlier_opening = self.games[self._places[game]]
            names = list(earlier.names)
            if plies <= len(names) and any(map(str.isalpha, mover)):  # a number is a seat, and no name
                names[plies - 1] = mover
            self.games[self._places[game]] = episode._replace(names=player_names(*names)), opening or earlier_opening


def _column_texts(batch: Batch, *wanted: str) -> list[str]:
    """Each row's cell in the first of these columns that there is, or "" where it has none."""
    for name in columns_named(list(batch.columns), wanted):
        return ["" if cell is None or cell is Missing else str(cell).strip() for cell in batch.columns[name]]
    return [""] * len(batch.games)
