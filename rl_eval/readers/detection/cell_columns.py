"""Finding the columns of a table that hold a board's cells, one in each."""

import re
from collections import Counter
from itertools import chain, groupby

from c4oracle.rl_eval.readers.boards import size_of
from c4oracle.rl_eval.readers.column_names import plain_name
from c4oracle.rl_eval.readers.options import Reading
from c4oracle.rl_eval.readers.records import Records, listed
from c4oracle.rl_eval.readers.symbols import KINDS_OF_CELL, commonest, count_symbols, plain_symbol
from c4oracle.solver import InputError
from c4oracle.solver.common.text import quoted

_CELL_NAME = re.compile(r"[a-z]_?[0-9]+")
_LABEL_NAME = re.compile(
    r"(input_)*((move_score|move_value|agent_policy|agent_q|policy|prob|q)_?[a-i]?[0-9]+"
    r"|(move_)?(score|value)s?|plies_to_end|ply|best_columns|best_cells|agent(_.*)?|value_after|regret|mistake)"
)
"""Without gravity there are as many moves as cells, so a column for each move can pass for a board."""
_ONE_HOT = {"0", "1"}
_LEAST_SHARE = 0.8
"""Of a column's cells that are a board's symbols. The rest may be slips."""


def cell_runs(sample: Records, reading: Reading) -> list[range]:
    """The runs of columns, counted from 0, that are written in three symbols and are enough for a board."""
    least = reading.board.cells
    if len(sample.columns) < least:
        return []
    names = list(sample.columns)
    counts = [count_symbols(listed(cells)) for cells in sample.columns.values()]
    has_few_symbols = [_share_of(commonest(column), column) >= _LEAST_SHARE for column in counts]
    may_be_cell = [
        few and not _LABEL_NAME.fullmatch(plain_name(name)) for few, name in zip(has_few_symbols, names, strict=True)
    ]
    runs = []
    for run in _runs_of(may_be_cell, 0, least):
        # Names such as cell_0 and cell_1, or a1 and b1, set the cells apart from a label that looks like one.
        for family in _runs_of([_family_of(names[index]) for index in run], run.start, least) or [run]:
            symbols = commonest(sum((counts[index] for index in _sure_cells(family, least)), Counter()))
            is_cell = [_share_of(_completed(symbols, counts[index]), counts[index]) >= _LEAST_SHARE for index in family]
            runs += _runs_of(is_cell, family.start, least)
    return runs


def stray_cell(sample: Records) -> str | None:
    """In words, the first cell that is not in the table's three symbols, though others in its column are."""
    columns = [list(map(plain_symbol, listed(cells))) for cells in sample.columns.values()]
    symbols = commonest(Counter(chain.from_iterable(columns)))
    for number, cells in enumerate(columns, 1):
        strays = [row for row, cell in enumerate(cells) if cell not in symbols]
        if 0 < 2 * len(strays) <= len(cells):
            return f"{sample.place(strays[0])}: column {number} is {quoted(cells[strays[0]])}"
    return None


def windows_in(run: range, sample: Records, reading: Reading) -> list[range]:
    """Each stretch of a run that may be the board. Raises InputError if it has too many columns to spare."""
    board = reading.board
    cells = list(sample.columns.values())
    is_one_hot = all(set(count_symbols(listed(cells[index]))) <= _ONE_HOT for index in run[: board.cells])
    planes = len(run) // board.cells if reading.encoding is None and is_one_hot else 1
    size = planes * size_of(reading.encoding, board)
    spare = len(run) - size
    if not 0 <= spare < min(board.width, board.height):  # so many more would make another row or column
        raise InputError(
            f"{sample.source_name}: its {len(run)} cell columns, {as_option(run)}, are not a {board} board, which has"
            f" {size}. Give --board if it is of another size, {reading.encoding_flag} if it has several planes,"
            " or --cells FIRST-LAST if only some of them are its cells"
        )
    return [range(start, start + size) for start in range(run.start, run.start + spare + 1)]


def as_option(window: range) -> str:
    """As `--cells` takes it."""
    return f"{window.start + 1}-{window.stop}"


def _runs_of(keys: list[bool] | list[str], start: int, least: int) -> list[range]:
    """The places of each run of at least so many equal keys, which are not False."""
    runs = []
    for key, members in groupby(keys):
        run = range(start, start + len(list(members)))
        if key is not False and len(run) >= least:
            runs.append(run)
        start = run.stop
    return runs


def _family_of(name: str) -> str:
    name = plain_name(name)
    return "a1" if _CELL_NAME.fullmatch(name) else re.sub("[0-9]+", "1", name)


def _sure_cells(run: range, cell_count: int) -> range:
    """The columns that are in the board wherever in the run it lies; or all of a long run."""
    sure = range(run.stop - cell_count, run.start + cell_count)
    return sure if 2 * len(sure) >= cell_count else run


def _completed(symbols: list[str], column: Counter[str]) -> list[str]:
    """In a few early positions, a colour may be only in the columns at the end of the run."""
    return list(dict.fromkeys([*symbols, *commonest(column)]))[:KINDS_OF_CELL]


def _share_of(symbols: list[str], counts: Counter[str]) -> float:
    return sum(counts[symbol] for symbol in symbols) / counts.total()
