"""Which cells of a row make its board, in what order, and which symbol is an empty cell.

Gravity tells. Without it, every turn or flip of a legal board is legal, so only the usual order is ever tried.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, permutations

import numpy as np

from c4oracle.rl_eval.core.encodings import NAMED, Encoding
from c4oracle.rl_eval.readers.boards import Boards, legal_movers, numbers_of, read_boards
from c4oracle.rl_eval.readers.checking import boards_in
from c4oracle.rl_eval.readers.detection.legality import SURE_MARGIN, UNUSUAL, USUAL, Trial, best_of, single_out
from c4oracle.rl_eval.readers.options import Reading
from c4oracle.rl_eval.readers.records import Records
from c4oracle.rl_eval.readers.symbols import commonest, count_symbols
from c4oracle.solver import PositionError

FIRST_COLOURS = ("1", "x")
"""By convention, these move first."""

_ROW_BY_ROW = ""
_UCI_ORDER = ":bottom:transposed"
_ORDERS = (_ROW_BY_ROW, ":bottom", _UCI_ORDER, ":transposed")
_UCI_SYMBOLS = ("b", "x", "o")
_NUMERIC_ENCODINGS: dict[tuple[str, ...], str] = {("0", "1", "2"): "kaggle", ("0", "1", "-1"): "canonical"}
_USUAL_BLANKS = ("0", ".", "b", "-", "_", "")
_OTHER_COLOURS = {"1": "2", "2": "1", "-1": "1", "x": "o", "o": "x", "r": "y", "y": "r"}
_BESIDE_THE_STONES = ("ones", "first-to-move", "second-to-move", "turn")
_THREE_PLANES = [
    ",".join(planes) + order
    for stones in (("first", "second"), ("mover", "opponent"))
    for planes in (*permutations((*stones, "empty")), *((*stones, third) for third in _BESIDE_THE_STONES))
    for order in ("", ":bottom", ":last", ":last:bottom")
]
_MOST_BAD = 0.25
_ROWS_IN_A_HEAT = 40
_BOARDS_TO_SHOW_A_BLANK = 20
"""Without gravity only the counts of stones can, and a few faulty boards often have such counts by chance."""


def best_layout(sample: Records, places: Sequence[Reading]) -> Trial:
    """Of the `places`, which are readings that name a column or cells, and each layout that they leave open.

    A row fits if it is legal with either colour to move. Raises InputError if two layouts are too close to tell.
    """
    heat = sample.part(list(range(0, len(sample), max(len(sample) // _ROWS_IN_A_HEAT, 1))))
    trials = [trial for place in places for trial in _trials(heat, place, _layouts(boards_in(sample, place), place))]
    if not trials:
        raise _no_layout(sample, places)
    most_misfits = best_of(trials).misfits + max(len(heat) // 4, SURE_MARGIN)
    finalists = [trial for trial in trials if trial.misfits <= most_misfits]
    trials = [try_layout(boards_in(sample, trial.reading), trial.reading, trial.standing) for trial in finalists]
    return single_out(trials, sample.source_name, "how a board is laid out")


def try_layout(boards: Boards, reading: Reading, standing: int) -> Trial:
    """Its `boards` are +1 for the first colour, and -1 for the other."""
    assert reading.encoding
    numbers, _ = numbers_of(boards, reading)
    colours, is_readable = reading.encoding.colours(numbers, reading.board)
    colours[~is_readable] = 0
    movers = legal_movers(colours, reading.game)
    return Trial(reading, standing, colours, is_readable & (movers.first | movers.other))


def _trials(rows: Records, place: Reading, layouts: Iterator[tuple[Reading, int]]) -> list[Trial]:
    boards = boards_in(rows, place)
    return [try_layout(boards, reading, standing) for reading, standing in layouts]


def _layouts(boards: Boards, place: Reading) -> Iterator[tuple[Reading, int]]:
    """Each reading that fits the boards' shape, with its standing."""
    shape = _usual_shape(boards)
    counts = count_symbols(_all_cells(boards))
    choices = list(_symbol_choices(counts))
    if not place.board.gravity and len(boards) < _BOARDS_TO_SHOW_A_BLANK:
        choices = [choice for choice in choices if _has_likely_blank(choice[0])] or choices
    if place.encoding:
        are_numbers = all(symbol.lstrip("-").replace(".", "", 1).isdecimal() for symbol in commonest(counts))
        is_whole = are_numbers or place.symbols or len(place.encoding.planes) > 1
        for symbols, standing in [(place.symbols, USUAL)] if is_whole else choices:
            yield replace(place, symbols=symbols), standing
        return
    for encoding, symbols, standing in chain(_one_plane_layouts(choices, place), _two_plane_layouts(place)):
        if encoding.takes(shape, place.board):
            yield replace(place, encoding=encoding, symbols=symbols), standing


def _has_likely_blank(symbols: tuple[str, ...]) -> bool:
    return symbols[0] in _USUAL_BLANKS or symbols[1:] == ("x", "o")


def _orders(place: Reading) -> tuple[str, ...]:
    return _ORDERS if place.board.gravity else (_ROW_BY_ROW,)


def _one_plane_layouts(
    choices: list[tuple[tuple[str, ...], int]], place: Reading
) -> Iterator[tuple[Encoding, tuple[str, ...] | None, int]]:
    for symbols, standing in [(place.symbols, USUAL)] if place.symbols else choices:
        is_like_uci = symbols == _UCI_SYMBOLS and place.cells and place.board.gravity
        usual_order = _UCI_ORDER if is_like_uci else _ROW_BY_ROW
        numeric = None if place.symbols else _NUMERIC_ENCODINGS.get(symbols)
        for order in _orders(place):
            name = "signed" if numeric == "canonical" else "marks"
            name = numeric if numeric and order == _ROW_BY_ROW else name
            is_usual = standing == USUAL and order == usual_order
            yield Encoding.parse(name + order), None if numeric else symbols, USUAL if is_usual else UNUSUAL


def _two_plane_layouts(place: Reading) -> Iterator[tuple[Encoding, None, int]]:
    for name in () if place.symbols else ("planes", "planes:last"):
        for order in _orders(place):
            yield Encoding.parse(name + order), None, UNUSUAL if order else USUAL


def _symbol_choices(counts: Counter[str]) -> Iterator[tuple[tuple[str, ...], int]]:
    """Each symbol as the empty cell, followed by the colours. A colour that no board has yet is taken as usual."""
    symbols = commonest(counts)
    usual_blank = next((blank for blank in _USUAL_BLANKS if blank in symbols), None)
    for blank in symbols if usual_blank or len(symbols) > 2 else [*symbols, "0"]:
        colours = [symbol for symbol in symbols if symbol != blank] or ["1"]
        if len(colours) == 1:
            colours.append(_OTHER_COLOURS.get(colours[0], "?"))
        if blank not in colours:
            colours.sort(key=lambda colour: (colour not in FIRST_COLOURS, colour))
            yield (blank, *colours), USUAL if blank == (usual_blank or "0") else UNUSUAL


def _usual_shape(boards: Boards) -> tuple[int, ...]:
    if isinstance(boards, np.ndarray):
        return boards.shape[1:]
    return Counter(board.shape for board in boards).most_common(1)[0][0]


def _all_cells(boards: Boards) -> Iterator[object]:
    if isinstance(boards, np.ndarray):
        return iter(boards.ravel().tolist())
    return chain.from_iterable(board.cells for board in boards)


def _no_layout(sample: Records, places: Sequence[Reading]) -> PositionError:
    """More planes than two have too many uses to guess among, so those that fit are only named."""
    fitting = []
    for place in places:
        boards = boards_in(sample, place)
        for encoding in dict.fromkeys(Encoding.parse(name).on(place.board) for name in (*NAMED, *_THREE_PLANES)):
            reading = replace(place, encoding=encoding, turn=None)
            is_tried = place.board.gravity or "bottom" not in encoding.layout
            if is_tried and len(read_boards(boards, None, reading)[1]) <= _MOST_BAD * len(boards):
                fitting.append(f"\n  {reading}")
    if fitting:
        choices = "".join(fitting)
        return PositionError(
            f"{sample.source_name}: its boards have several planes. Give the right one of these:{choices}"
        )
    shape = _usual_shape(boards)
    size = f"{shape[0]} cells" if len(shape) == 1 else f"shape {shape}"
    return PositionError(
        f"{sample.place(0)}: boards of {size} have no single meaning on {place.board}, which has {place.board.cells}"
        f" cells; give --board if they are of another size, or {place.encoding_flag} if they have several planes"
    )
