"""Who is to move on a file's boards.

Where one colour has fewer stones, it is. Where they are level, it depends on who moved first, or on whether the
colours stand for the mover and the opponent. The other rows show that: by the colour that is ahead, by level
boards that only one colour can have started, and by a game's next board. A column may also say it.
"""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from c4oracle.rl_eval.core.encodings import Encoding, Plane
from c4oracle.rl_eval.readers.boards import PLAYER_NUMBERS, legal_movers, sides_by_column, sides_by_the_rules
from c4oracle.rl_eval.readers.column_names import cell_range, find_column, plain_name
from c4oracle.rl_eval.readers.detection.board_layout import FIRST_COLOURS
from c4oracle.rl_eval.readers.detection.legality import (
    STATED,
    SURE_MARGIN,
    UNUSUAL,
    USUAL,
    AmbiguousError,
    Trial,
    best_of,
    single_out,
)
from c4oracle.rl_eval.readers.options import EITHER, NO_TURN, Reading
from c4oracle.rl_eval.readers.records import WHOLE_ROW, Records, listed
from c4oracle.rl_eval.readers.symbols import count_symbols, plain_symbol
from c4oracle.solver import InputError
from c4oracle.solver.common.arrays import Cells, Integers, Mask
from c4oracle.solver.common.tables import Column
from c4oracle.solver.common.text import printable, quoted

TURN_NAMES = (
    *("mark", "player", "turn", "side", "colour", "color", "mover", "to_move", "tomove", "to_play", "next"),
    *("current_player", "currentplayer", "next_player", "nextplayer", "side_to_move", "player_to_move"),
    *("player_turn", "whose_turn", "active_player"),
)
LAST_MOVER_NAMES = ("last_player", "lastplayer", "last_mover", "just_moved", "previous_player", "prev_player")
NOTE = "note"
"""The text beside a position. A lone symbol there may be whose turn it is, or something else."""

_LEAST_SHARE_OF_STARTS = 0.1
_log = logging.getLogger("c4oracle")


class _Rule(NamedTuple):
    """A way to tell the mover from the board alone."""

    names_the_mover: bool
    """The colour that `side` names is always to move. Otherwise it moved first."""
    side: int
    """+1 for the first colour, and -1 for the other."""


_FIRST_STARTS = _Rule(names_the_mover=False, side=1)
_OTHER_STARTS = _Rule(names_the_mover=False, side=-1)
_FIRST_MOVES = _Rule(names_the_mover=True, side=1)
_OTHER_MOVES = _Rule(names_the_mover=True, side=-1)
_SIGNED_RULES = {
    "signed": _FIRST_MOVES,
    "signed-first": _FIRST_STARTS,
    "signed-second": _OTHER_STARTS,
    "signed-opponent": _OTHER_MOVES,
}
_TWO_PLANE_RULES = {
    "mover,opponent": _FIRST_MOVES,
    "first,second": _FIRST_STARTS,
    "second,first": _OTHER_STARTS,
    "opponent,mover": _OTHER_MOVES,
}
_ABSOLUTE_PLANES = {"marks", "signed-first", "signed-second", "first", "second", "empty"}


def settle_turn(sample: Records, layout: Trial, given: Reading) -> Reading:
    """The layout's reading, with who is to move. Raises InputError if the rows do not single that out."""
    if given.turn and (given.turn == EITHER or "=" in given.turn):
        return _with_checked_column(sample, layout.reading)
    if given.turn == NO_TURN and (given.encoding or given.symbols):
        return layout.reading
    boards = _Boards(sample, layout)
    trials = boards.trials(given)
    if best_of(trials).misfits:
        boards = _Boards(sample, layout._replace(fits=layout.fits & ~_is_level_and_won(layout)))
        trials = boards.trials(given)
    if not (given.encoding or given.symbols or given.turn) and boards.has_both_starters(best_of(trials)):
        return boards.either(trials)
    chosen = single_out(trials, sample.source_name, "who is to move")
    reading = chosen.reading
    usual = [trial for trial in trials if trial.standing == USUAL and trial.misfits <= chosen.misfits]
    if not given.turn and any(trial.disagrees_with(chosen) for trial in usual):
        _log.warning(
            "%s: only its %s says that the second colour moves on level boards. If that is not so, give --turn %s.",
            printable(sample.source_name),
            quoted(str(reading.turn).rpartition("=")[0]),
            NO_TURN,
        )
    return reading


def _is_level_and_won(layout: Trial) -> Mask:
    """Such a board shows who moved last, but only in a file whose games all stop at a win."""
    is_level = layout.boards.sum(axis=(1, 2)) == 0
    game = layout.reading.game
    is_won = np.zeros(len(is_level), np.bool_)
    for side in (1, -1):
        states, _ = game.from_cells(side * layout.boards[is_level])
        is_won[is_level] |= game.finished(states)
    return np.asarray(is_won)


def _with_checked_column(sample: Records, reading: Reading) -> Reading:
    if not reading.turn or reading.turn == EITHER:
        return reading
    column, _, value = reading.turn.rpartition("=")
    return replace(reading, turn=f"{_named_column(sample, column)}={value}")


def _players_in(cells: list[Any]) -> list[str]:
    """A column's values. If most are players' numbers, the others are spoiled cells."""
    counts = count_symbols(cells)
    numbers = [value for value in counts if value in PLAYER_NUMBERS]
    are_most = 2 * sum(counts[value] for value in numbers) >= len(cells)
    return numbers if are_most else [value for value in counts if value]


def _is_absolute(encoding: Encoding) -> bool:
    """Whether its colours are the first player's and the second's, and it does not say who is to move."""
    return all(plane.name in _ABSOLUTE_PLANES for plane in encoding.planes)


def _named_column(sample: Records, wanted: str) -> str:
    names = list(sample.columns)
    return names[find_column(names, wanted, sample.source_name) or 0]


def _sides_shown_by_neighbours(colours: Cells) -> Integers:
    """Where most boards are the one before with another stone, that stone shows who was to move. Elsewhere 0."""
    before = colours[:-1]
    after = colours[1:]
    has_one_more = np.count_nonzero(after, axis=(1, 2)) == np.count_nonzero(before, axis=(1, 2)) + 1
    follows = has_one_more & (np.count_nonzero(after != before, axis=(1, 2)) == 1) & before.any(axis=(1, 2))
    sides = np.zeros(len(colours), np.int64)
    if 2 * follows.sum() > len(before):
        rows = np.flatnonzero(follows)
        sides[rows] = (after[rows] - before[rows]).sum(axis=(1, 2))
    return sides


class _Boards:
    """Those rows of a sample that are legal with one colour to move or the other."""

    def __init__(self, sample: Records, layout: Trial) -> None:
        self._sample = sample.part(np.flatnonzero(layout.fits).tolist())
        self._reading = layout.reading
        self._colours = layout.boards[layout.fits]
        self._movers = legal_movers(self._colours, layout.reading.game)
        self._shown_sides = _sides_shown_by_neighbours(self._colours)
        self._sides_if_first_started = np.where(np.count_nonzero(self._colours, axis=(1, 2)) % 2, -1, 1)

    def trials(self, given: Reading) -> list[Trial]:
        by_column = list(self._trials_of_columns(given))
        is_column_given = given.turn not in (None, NO_TURN)
        by_rule = [] if is_column_given else list(self._trials_of_rules(given, by_column))
        if by_column:  # so that these, when given as options, are not put to the column again
            by_rule = [trial._replace(reading=replace(trial.reading, turn=NO_TURN)) for trial in by_rule]
        return [*by_rule, *by_column]

    def _trials_of_rules(self, given: Reading, by_column: list[Trial]) -> Iterator[Trial]:
        """Each rule that the options leave open."""
        if given.encoding:
            yield self._by_rule(self._reading, USUAL, _FIRST_STARTS if _is_absolute(given.encoding) else _FIRST_MOVES)
        elif self._is_in_marks:
            yield from self._trials_of_marks(are_symbols_given=bool(given.symbols))
        else:
            assert self._reading.encoding
            rules = _SIGNED_RULES if len(self._reading.encoding.planes) == 1 else _TWO_PLANE_RULES
            is_stated = any(trial.standing == USUAL and not trial.misfits for trial in by_column)
            unusual = (_OTHER_STARTS, _OTHER_MOVES) if is_stated else (_OTHER_STARTS,)
            for planes, rule in rules.items():
                yield self._by_rule(self._in_planes(planes), UNUSUAL if rule in unusual else USUAL, rule)

    def _trials_of_marks(self, are_symbols_given: bool) -> Iterator[Trial]:
        yield self._by_rule(self._reading, USUAL, _FIRST_STARTS)
        if are_symbols_given:
            return
        # Of red and yellow, say, neither starts by convention; but one that is ahead is taken to have started.
        blank, first, second = self._symbols
        is_any_ahead = bool((self._sides_if_first_started == -1).any())
        has_convention = first in FIRST_COLOURS and second != "0"
        swapped = (blank, second, first)
        standing = UNUSUAL if has_convention or is_any_ahead else USUAL
        yield self._by_rule(replace(self._reading, symbols=swapped), standing, _OTHER_STARTS)
        yield self._by_rule(self._in_planes("marks-mover"), UNUSUAL, _FIRST_MOVES)
        yield self._by_rule(replace(self._in_planes("marks-mover"), symbols=swapped), UNUSUAL, _OTHER_MOVES)

    def _trials_of_columns(self, given: Reading) -> Iterator[Trial]:
        """Each column that may say whose turn it is, with each of its values as the first colour's."""
        for name in self._turn_columns(given):
            cells = self._sample.columns[name]
            values = _players_in(listed(cells))
            if plain_name(name) == "turn" and self._counts_the_moves(cells) and not given.turn:
                continue
            if not 1 <= len(values) <= 2 and given.turn:
                raise InputError(f"{self._sample.source_name}: {quoted(name)} must have two values to say who moves")
            if not 1 <= len(values) <= 2:
                continue
            own_value = self._first_colours_value(values)
            if own_value and plain_name(name) in LAST_MOVER_NAMES:
                own_value = next((value for value in values if value != own_value), self._symbols[2])
            # Signs may be the mover's and the opponent's, with the column saying which player the mover is.
            is_plain = given.turn or (self._is_in_marks and plain_name(name) in (*TURN_NAMES, *LAST_MOVER_NAMES))
            for value in dict.fromkeys([own_value or values[0], *values]):
                standing = UNUSUAL if value != own_value else STATED if is_plain else USUAL
                reading = replace(self._reading, turn=f"{name}={value}")
                yield self._trial(reading, standing, sides_by_column(cells, value))

    def has_both_starters(self, best: Trial) -> bool:
        """Whether too many rows are legal only with the other colour to move for them to be slips."""
        return best.misfits >= SURE_MARGIN or best.misfits > _LEAST_SHARE_OF_STARTS * len(self._sample)

    def either(self, others: list[Trial]) -> Reading:
        """Raises InputError if a board does not show who is to move."""
        reading = replace(self._reading, turn=EITHER)
        open_rows = np.flatnonzero(sides_by_the_rules(self._colours, self._movers) == 0)
        if len(open_rows):
            best = best_of(others)
            other_way = self._sample.place(int(np.argmin(best.fits)))
            raise AmbiguousError(
                f"{self._sample.place(open_rows[0])}: either colour could be to move, since both start games in this"
                f" file. Name a column that says which with --turn; or skip such boards with --turn {EITHER}"
                f" --skip-invalid; or, if {other_way} is a slip, give {best.reading}"
            )
        return reading

    @property
    def _is_in_marks(self) -> bool:
        assert self._reading.encoding
        return self._reading.encoding.planes == (Plane("marks"),)

    @property
    def _symbols(self) -> tuple[str, ...]:
        return self._reading.symbols or (("0", "1", "2") if self._is_in_marks else ("0", "1", "-1"))

    def _turn_columns(self, given: Reading) -> list[str]:
        if given.turn:
            return [] if given.turn == NO_TURN else [_named_column(self._sample, given.turn)]
        if given.encoding and not _is_absolute(given.encoding):
            return []
        return [name for name in self._sample.columns if self._may_say_the_turn(name)]

    def _may_say_the_turn(self, name: str) -> bool:
        """A column with no telling name may if it holds the colours' letters. Their numbers are too often labels."""
        if plain_name(name) in (*TURN_NAMES, *LAST_MOVER_NAMES):
            return True
        if name == NOTE and self._sample.layout == "grid":
            return True
        names = list(self._sample.columns)
        cells = self._reading.cells and cell_range(names, self._reading.cells, self._sample.source_name)
        is_spare = name not in (cells or [self._reading.column or WHOLE_ROW])
        if not is_spare or not (name == NOTE or name in self._sample.unnamed):
            return False
        values = set(count_symbols(listed(self._sample.columns[name])))
        return values <= set(self._symbols[1:]) and all(map(str.isalpha, values))

    def _counts_the_moves(self, cells: Column) -> bool:
        stones = np.count_nonzero(self._colours, axis=(1, 2)).tolist()
        numbers = [plain_symbol(cell) for cell in listed(cells)]
        return any(numbers == [str(count + first) for count in stones] for first in (0, 1))

    def _first_colours_value(self, values: list[str]) -> str | None:
        """How a column with these values would name the first colour: by its symbol, its name or its number."""
        _, first, second = self._symbols
        if set(values) <= {first, second}:
            return first
        if all(value[0] in (first, second) and value.isalpha() for value in values):
            return next((value for value in values if value[0] == first), first)
        if first in FIRST_COLOURS and set(values) <= set(PLAYER_NUMBERS):
            return "0" if "0" in values else "1"
        return None

    def _in_planes(self, planes: str) -> Reading:
        assert self._reading.encoding
        encoding = self._reading.encoding
        if planes == ",".join(map(str, encoding.planes)):
            return self._reading
        order = encoding.layout - {"flat", "squeeze"}
        return replace(self._reading, encoding=Encoding.parse(":".join([planes, *order])))

    def _by_rule(self, reading: Reading, standing: int, rule: _Rule) -> Trial:
        sides = np.ones(len(self._colours), np.int64) if rule.names_the_mover else self._sides_if_first_started
        return self._trial(reading, standing, rule.side * sides)

    def _trial(self, reading: Reading, standing: int, sides: Integers) -> Trial:
        is_full = (self._colours != 0).all(axis=(1, 2))  # a draw, whoever is said to move
        boards = self._colours * np.where(is_full, 1, sides).astype(np.int8)[:, None, None]
        fits = self._movers.allow(sides) & (self._shown_sides != -sides)
        return Trial(reading, standing, boards, fits | (sides == 0))  # a spoiled cell is no evidence either way
