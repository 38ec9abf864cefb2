"""Logs, which have a move on each row. A row stands for the position after its move."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from c4oracle.rl_eval.readers.column_names import COUNTER_NAMES, GAME_NAMES, PLAYER_NAMES, columns_named, plain_name
from c4oracle.rl_eval.readers.records import Fault, Records, listed
from c4oracle.rl_eval.readers.symbols import plain_symbol
from c4oracle.solver import Board
from c4oracle.solver.common.text import quoted


@dataclass
class _Game:
    moves: list[Any] = field(default_factory=list)
    last_player: str | None = None
    rejected: int = 0
    fault: Fault | None = None


class Log:
    """Follows the games of a log through its batches. Their rows may be mixed, if a column names each row's game.

    Args:
        first: The first rows, which show what each column is.
        move_column: The one with the moves.
        board: That of its games.
    """

    def __init__(self, first: Records, move_column: str, board: Board) -> None:
        others = [name for name in first.columns if name != move_column]
        texts = {name: _texts(first, name) for name in others}
        counters = [name for name in columns_named(others, COUNTER_NAMES) if _counts_moves(name, texts[name])]
        players = [name for name in columns_named(others, PLAYER_NAMES) if name not in counters]
        games = columns_named(others, GAME_NAMES)
        has_longer_games = any(len(set(texts[name])) < len(first) for name in games)
        has_two_players = not games and any(len(set(texts[name])) > 1 for name in players)
        self.is_evident = len(first) > 1 and (bool(counters) or has_longer_games or has_two_players)
        """Whether a column shows that rows belong together."""
        if not games and not counters:
            games = [name for name in others if name not in players and _changes_now_and_then(texts[name])]

        self._room = board.height if board.gravity else 1
        self._move_column = move_column
        self._game_column = next(iter(games), None)
        self._counter_column = next(iter(counters), None)
        self._player_column = next(iter(players), None)
        self._first_number = 0 if counters and "0" in map(plain_symbol, texts[counters[0]]) else 1
        self._games: dict[str | None, _Game] = {}

    def positions(self, records: Records) -> list[list[Any] | Fault]:
        """For each row, its game's moves so far."""
        names = (self._game_column, self._counter_column, self._player_column)
        columns = [[None] * len(records) if name is None else _texts(records, name) for name in names]
        moves = listed(records.cells(self._move_column))
        return [self._after(*row) for row in zip(moves, *columns, strict=True)]

    def _after(self, move: Any, name: str | None, number: str | None, player: str | None) -> list[Any] | Fault:
        game = self._games.setdefault(name, _Game())
        if number is not None and plain_symbol(number) not in self._next_numbers(game, player):
            if plain_symbol(number) == str(self._first_number) and name is None:
                game = self._games[name] = _Game()
            else:
                game.fault = game.fault or Fault(f"move {quoted(number)} is out of turn; sort the log by game and move")
        if player is not None and player == game.last_player:
            game.fault = game.fault or Fault(f"{quoted(player)} moves twice running; a log has both players' moves")
        move = move if isinstance(move, dict) else plain_symbol(move)
        if game.moves.count(move) == self._room and not game.fault:  # the game goes on without it
            game.rejected += 1
            return Fault(
                f"move {len(game.moves) + 1}: there is no room at {quoted(move)}; --skip-invalid leaves it out"
            )
        game.moves.append(move)
        game.last_player = player
        return game.fault or game.moves.copy()

    def _next_numbers(self, game: _Game, player: str | None) -> list[str]:
        """Where the player is named, one number may stand for a move of each."""
        plies = len(game.moves)
        counts = [plies, plies + game.rejected] + ([] if player is None else [plies // 2])
        return [str(self._first_number + count) for count in counts]


def _counts_moves(name: str, texts: list[str]) -> bool:
    """A column named `turn` may count the moves, or say who makes them."""
    numbers = set(map(plain_symbol, texts))
    fewest = 3 if plain_name(name) in PLAYER_NAMES else 2
    return len(numbers) >= fewest and all(number.isdecimal() for number in numbers if number)


def _changes_now_and_then(texts: list[str]) -> bool:
    """Whatever its name, such a column can only tell one game from the next."""
    runs = len(list(groupby(texts)))
    return 1 < runs == len(set(texts)) <= len(texts) / 2


def _texts(records: Records, name: str) -> list[str]:
    return [str(cell).strip() for cell in listed(records.cells(name))]
