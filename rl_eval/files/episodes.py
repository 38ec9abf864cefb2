"""Played games, with their players: from any file of moves."""

from collections.abc import Iterator

from c4oracle.rl_eval.files.columns import PLAYER_NAMES, columns_named
from c4oracle.rl_eval.files.options import Reading
from c4oracle.rl_eval.files.reader import Batch, PositionFile
from c4oracle.rl_eval.files.replays import Episode, player_names
from c4oracle.rl_eval.files.source import Source
from c4oracle.solver import InputError
from c4oracle.solver.common.arrays import NO_ACTION
from c4oracle.solver.common.tables import Missing


def read_episodes(source: Source, reading: Reading) -> Iterator[Episode]:
    """The games in a file, all legal. Raises InputError as `PositionFile` does, and for a file of boards."""
    logged = _LoggedGames()
    for batch in PositionFile(source, reading).batches():
        if not batch.games.has_history:
            raise InputError(f"{source.name} holds boards, not games: a review needs the moves")
        if batch.is_from_log:
            logged.add(batch)
        else:
            yield from _row_episodes(batch)
    yield from logged.episodes


def _row_episodes(batch: Batch) -> Iterator[Episode]:
    """Each row as a game, with the columns `first`, `second` and `forfeit` if it has them."""
    first_names = _column_texts(batch, "first")
    second_names = _column_texts(batch, "second")
    forfeits = _column_texts(batch, "forfeit")
    for row, history in enumerate(batch.games.histories):
        yield Episode(
            actions=history[history != NO_ACTION].tolist(),
            names=player_names(first_names[row], second_names[row]),
            forfeit=forfeits[row].lower() in ("true", "1"),
        )


class _LoggedGames:
    """The games of a log, in the order of their first moves. Each row takes the place of its game's last."""

    def __init__(self) -> None:
        self.episodes: list[Episode] = []
        self._places: dict[str, int] = {}

    def add(self, batch: Batch) -> None:
        movers = _column_texts(batch, *PLAYER_NAMES)
        for game, mover, episode in zip(batch.game_names, movers, _row_episodes(batch), strict=True):
            plies = len(episode.actions)
            if plies == 1:
                self._places[game] = len(self.episodes)
                self.episodes.append(episode)
            names = list(self.episodes[self._places[game]].names)
            if plies <= len(names) and any(map(str.isalpha, mover)):  # a number is a seat, and no name
                names[plies - 1] = mover
            self.episodes[self._places[game]] = episode._replace(names=player_names(*names))


def _column_texts(batch: Batch, *wanted: str) -> list[str]:
    """Each row's cell in the first of these columns that there is, or "" where it has none."""
    for name in columns_named(list(batch.columns), wanted):
        return ["" if cell is None or cell is Missing else str(cell).strip() for cell in batch.columns[name]]
    return [""] * len(batch.games)
