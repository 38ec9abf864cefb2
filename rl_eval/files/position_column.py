"""The one column that holds a file's positions, or the moves of its log."""

from dataclasses import replace

from c4oracle.rl_eval.files.columns import (
    COLUMN_NAMES,
    MOVE_NAMES,
    ONE_MOVE_NAMES,
    ZERO_BASED_NAMES,
    columns_named,
    find_column,
    plain_name,
    unclear_column,
)
from c4oracle.rl_eval.files.evidence import SURE_MARGIN
from c4oracle.rl_eval.files.glance import Glance
from c4oracle.rl_eval.files.logs import Log
from c4oracle.rl_eval.files.options import Reading
from c4oracle.rl_eval.files.records import WHOLE_ROW, listed
from c4oracle.rl_eval.files.symbols import plain_symbol
from c4oracle.solver import InputError
from c4oracle.solver.common.text import quoted


def settle_column(glance: Glance, given: Reading) -> Reading:
    """The reading with its column, and as a log if it is one. Raises InputError if that is not clear."""
    log_column = _log_column(glance, given)
    name = _position_column(glance, given) if log_column is None else log_column
    if plain_name(name) in COLUMN_NAMES and not given.board.gravity and given.column is None:
        raise InputError(
            f"{glance.first.source_name}: on {given.board} a move is a cell, which {quoted(name)} alone does not give."
            f" Write cells such as b2 under `move`; or, if it holds whole moves, give --column {name}"
        )
    reading = in_column(glance, given, name)
    return reading if log_column is None else replace(reading, layout="log")


def in_column(glance: Glance, given: Reading, name: str) -> Reading:
    """The reading of one column, which its name may make 0-based."""
    is_named_so = plain_name(name) in ZERO_BASED_NAMES
    if is_named_so and plain_name(name) in ONE_MOVE_NAMES:  # a log's `action` is so less surely
        symbols = glance.symbols_in(name)
        is_named_so = "0" in symbols or str(given.game.num_actions) not in symbols
    return replace(given, column=name or None, zero_based=given.zero_based or is_named_so)


def _log_column(glance: Glance, given: Reading) -> str | None:
    names = glance.names
    where = glance.first.source_name
    is_chosen = given.column is not None or len(names) == 1
    if is_chosen:
        candidates = [names[find_column(names, given.column, where) or 0]]
    else:
        named = columns_named(names, (*ONE_MOVE_NAMES, *MOVE_NAMES))
        candidates = [name for name in named if glance.has_single_moves(name)]
    if given.layout == "log":
        if not candidates:
            raise unclear_column(names, where)
        return candidates[0]

    if given.layout in ("table", "moves") or not candidates:
        return None
    name = candidates[0]
    has_moves = glance.has_single_moves(name) and glance.symbols_in(name) != {""}
    has_rival = given.column is None and glance.self_evident_columns(given)
    if not has_moves or has_rival or not Log(glance.first, name).is_evident:
        return None
    if plain_name(name) in MOVE_NAMES:  # such a name is for whole games, however short
        _refuse_repeated_moves(glance, name)
        return None
    return name


def _position_column(glance: Glance, given: Reading) -> str:
    where = glance.first.source_name
    if given.column is not None:
        return glance.names[find_column(glance.names, given.column, where) or 0]
    evident = glance.self_evident_columns(given)
    candidates = _candidates(glance, evident)
    index = find_column(candidates, None, where)
    if index is not None:
        name = candidates[index]
    elif len(evident) > 1:
        raise unclear_column(evident, where)
    else:
        name = evident[0] if evident else _column_of_last_resort(glance, candidates)
    if name not in evident and plain_name(name) not in MOVE_NAMES:
        _check_holds_games(glance, name, given)
    return name


def _candidates(glance: Glance, evident: list[str]) -> list[str]:
    """The columns among which the names are to choose. Single moves are positions only if nothing else is."""
    stated = columns_named(glance.names, MOVE_NAMES)
    if evident and not stated:
        return evident
    longer = [name for name in glance.names if name in stated or not glance.has_single_moves(name)]
    return longer or columns_named(glance.names, ONE_MOVE_NAMES)[:1] or glance.names


def _column_of_last_resort(glance: Glance, candidates: list[str]) -> str:
    names = glance.names
    if len(candidates) == 1 and plain_name(candidates[0]) in ONE_MOVE_NAMES:
        return candidates[0]
    if WHOLE_ROW in names:
        return WHOLE_ROW
    if len(names) == 1 or not glance.first.has_header:
        return names[0]
    index = find_column(names, None, glance.first.source_name)
    if index is None:
        raise unclear_column(names, glance.first.source_name)
    return names[index]


def _check_holds_games(glance: Glance, name: str, given: Reading) -> None:
    """Row numbers and single moves are legal games too, so the rules cannot refuse them."""
    where = glance.first.source_name
    are_row_numbers = glance.has_row_numbers(name)
    are_single_moves = glance.has_single_moves(name)
    if not (are_row_numbers or are_single_moves):
        return
    if len(glance.names) >= given.board.cells:
        raise InputError(
            f"{where} has enough columns for a board, but not in three symbols."
            " Name its cells with --cells FIRST-LAST, or a column of positions with --column"
        )
    others = [other for other in glance.columns_of_games(given) if other != name]
    if others:
        what = "row numbers" if are_row_numbers else "single moves or labels"
        raise InputError(
            f"{where}: {quoted(name)} looks like {what}, and {quoted(others[0])} like games;"
            " say which holds the positions with --column"
        )
    if are_single_moves and given.layout is None:
        _refuse_repeated_moves(glance, name)


def _refuse_repeated_moves(glance: Glance, name: str) -> None:
    """A list of openings has each first move once."""
    moves = [symbol for symbol in map(plain_symbol, listed(glance.first.columns[name])) if symbol]
    if len(moves) > max(len(set(moves)), SURE_MARGIN):
        raise InputError(
            f"{glance.first.source_name} has one move on each row. Give --layout log if they follow one another,"
            " or --layout table if each is a game of its own"
        )
