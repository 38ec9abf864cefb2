"""Played games, with their players: from Kaggle's replays, or from any file of move strings."""

from collections.abc import Iterator
from itertools import chain

from c4oracle.rl_eval.files.arrays import is_numpy
from c4oracle.rl_eval.files.columns import plain_name
from c4oracle.rl_eval.files.jsons import is_json, json_items
from c4oracle.rl_eval.files.parquet import is_parquet
from c4oracle.rl_eval.files.reader import Batch, read_positions
from c4oracle.rl_eval.files.records import Reading
from c4oracle.rl_eval.files.replays import Episode, is_replay, player_names, replay_of
from c4oracle.rl_eval.files.source import Source
from c4oracle.solver import InputError
from c4oracle.solver.common.arrays import NO_ACTION
from c4oracle.solver.common.tables import Missing


def read_episodes(source: Source, reading: Reading) -> Iterator[Episode]:
    """The games in a file, all legal. Raises InputError as `read_positions` does, and for a file of boards."""
    is_text = not (is_numpy(source) or is_parquet(source))
    if is_text and is_json(source):
        items = json_items(source)
        first = next(items, None)
        if first is not None and is_replay(first.value):
            for item in chain([first], items):
                yield replay_of(item.value, reading.board, f"{source.name}, line {item.number}")
            return
    for batch in read_positions(source, reading):
        if not batch.games.has_history:
            raise InputError(f"{source.name} holds boards, not games: a review needs the moves")
        yield from _row_episodes(batch)


# Rows of moves, with the columns `first`, `second` and `forfeit` if they have them.


def _row_episodes(batch: Batch) -> Iterator[Episode]:
    first_names = _column_texts(batch, "first")
    second_names = _column_texts(batch, "second")
    forfeits = _column_texts(batch, "forfeit")
    for row, history in enumerate(batch.games.histories):
        yield Episode(
            actions=history[history != NO_ACTION].tolist(),
            names=player_names(first_names[row], second_names[row]),
            forfeit=forfeits[row].lower() in ("true", "1"),
        )


def _column_texts(batch: Batch, wanted: str) -> list[str]:
    """Each row's cell in a column, or "" where it has none."""
    for name, cells in batch.columns.items():
        if plain_name(name) == wanted:
            return [_cell_text(cell) for cell in cells]
    return [""] * len(batch.games)


def _cell_text(cell: object) -> str:
    if cell is None or cell is Missing:
        return ""
    return str(cell).strip()
