"""The encodings that people use, the most usual first; and the small changes that lead from one to another."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from c4oracle.rl_eval.core.encodings import FIXED_ACTIONS, Encoding, Plane
from c4oracle.solver import Board

MOST_PLANES = 20
_MOST_PLANES_IN_ANY_LAYOUT = 4
_MOST_PLANES_IN_ANY_ORDER = 4

_ONE_PLANE = ("signed", "signed-first", "marks", "marks-mover", "signed-opponent", "signed-second")
_PAIRS = (("mover", "opponent"), ("first", "second"))
_BESIDE_THE_STONES: dict[int, list[tuple[str, ...]]] = {
    2: [()],
    3: [("empty",), ("first-to-move",), ("player",), ("turn",), ("second-to-move",), ("ones",), ("last-move",)],
    4: [("empty", "first-to-move"), ("last-move", "first-to-move")],
}
"""By the number of planes. These are tried in every order."""
_EXTRAS = (
    "empty",
    "first-to-move",
    "second-to-move",
    "player",
    "turn",
    "ones",
    "zeros",
    "last-move",
    "playable",
)
_USUAL_EXTRAS = (
    (),
    ("first-to-move",),
    ("last-move",),
    ("last-move", "first-to-move"),
    ("first-to-move", "second-to-move"),
    ("empty", "last-move", "first-to-move"),
)
_PLAYERS_SWAPPED = ("mover opponent", "first second", "signed signed-opponent", "signed-first signed-second")
_SEAT_FOR_MOVER = (
    "mover first",
    "opponent second",
    "signed signed-first",
    "signed-opponent signed-second",
    "marks marks-mover",
)
_TURNS_SWAPPED = ("first-to-move second-to-move",)
_TURN_PLANES = ("first-to-move", "second-to-move", "player", "turn")
_HALF = 0.5


def shapes() -> Iterator[Encoding]:
    """An encoding of each shape that is tried, with the fewest planes first."""
    yield Encoding.parse("canonical")
    yield Encoding.parse("signed:squeeze:transposed")
    for count in range(1, MOST_PLANES + 1):
        layouts: list[set[str]] = [set(), {"last"}, {"flat"}]
        if count <= _MOST_PLANES_IN_ANY_LAYOUT:
            layouts += [{"transposed"}, {"transposed", "last"}]
        yield from (Encoding(next(_plane_lists(count)), frozenset(layout), "float32") for layout in layouts)
    yield Encoding.parse("marks:squeeze:int64")
    yield Encoding.parse("kaggle")


def is_within(bounds: tuple[float, float] | None, encoding: Encoding) -> bool:
    """Whether all its numbers are such as a model is declared to take."""
    least, most = encoding.bounds
    return bounds is None or (bounds[0] <= least and most <= bounds[1])


def shaped_like(encoding: Encoding) -> list[Encoding]:
    """The usual encodings with the same shape and type."""
    layouts = [encoding.layout - {"bottom"}]
    if "flat" in encoding.layout:  # its shape does not tell the order of its axes
        orders = [set(), {"transposed"}] if len(encoding.planes) == 1 else [set(), {"last"}, {"transposed"}]
        layouts = [frozenset({"flat", *order}) for order in orders]
    candidates = [
        replace(encoding, planes=planes, layout=layout | rows, scale=1.0)
        for planes in _plane_lists(len(encoding.planes))
        for layout in layouts
        for rows in (set(), {"bottom"})
    ]
    return [candidate for candidate in dict.fromkeys(candidates) if _can_be_held(candidate)]


def _plane_lists(count: int) -> Iterator[tuple[Plane, ...]]:
    if count == 1:
        yield from ((Plane(name),) for name in _ONE_PLANE)
        return
    for extras, pair in itertools.product(_BESIDE_THE_STONES.get(count, []), _PAIRS):
        yield from itertools.permutations(map(Plane, (*pair, *extras)))
    if count == 2:
        yield Plane("mover-less-playable"), Plane("opponent-less-playable")
        for stones, turn in itertools.product(("signed-first", "signed"), ("turn", "first-to-move")):
            yield from itertools.permutations((Plane(stones), Plane(turn)))
    for extras in _USUAL_EXTRAS:
        beside = tuple(map(Plane, extras))
        for boards in _histories(count - len(extras)):
            yield boards + beside
            yield beside + boards


def _histories(count: int) -> Iterator[tuple[Plane, ...]]:
    """The ways to fill this many planes with the board, and with those before it."""
    if count < 2:
        return
    if count % 2 == 0:
        for pair, ages in itertools.product(_PAIRS, _ages(count // 2)):
            yield tuple(Plane(name, age) for age in ages for name in pair)
            yield tuple(Plane(name, age) for name in pair for age in ages)
    for ages in _ages(count)[:2]:
        yield tuple(Plane("signed", age) for age in ages)


def _ages(boards: int) -> list[range]:
    """Plies ago: the newest first, the oldest first, or one for each of a player's turns."""
    return [range(boards), range(boards)[::-1], range(0, 2 * boards, 2)]


def neighbours(encoding: Encoding) -> list[Encoding]:
    """Those that differ from it by one slip, and keep its shape."""
    changed = [
        replace(encoding, layout=encoding.layout ^ {"bottom"}),
        _with_swaps(encoding, _PLAYERS_SWAPPED),
        _with_swaps(encoding, _SEAT_FOR_MOVER),
        _with_swaps(encoding, _TURNS_SWAPPED),
        _with_swaps(encoding, _PLAYERS_SWAPPED + _TURNS_SWAPPED),
        replace(encoding, scale=_HALF if encoding.scale == 1 else 1.0),
    ]
    if "flat" in encoding.layout:
        changed.append(replace(encoding, layout=encoding.layout ^ {"transposed"}))
    planes = encoding.planes
    for index, plane in enumerate(planes):
        if plane.name in _EXTRAS:
            changed += [_with_planes(encoding, {index: Plane(name)}) for name in _EXTRAS]
    if len(planes) <= _MOST_PLANES_IN_ANY_ORDER + 1:
        for one, other in itertools.combinations(range(len(planes)), 2):
            changed.append(_with_planes(encoding, {one: planes[other], other: planes[one]}))
    return [other for other in dict.fromkeys(changed) if other != encoding and _can_be_held(other)]


def distinct_on(board: Board, encodings: Iterable[Encoding]) -> list[Encoding]:
    """Those that play can tell apart on this board, each once.

    Where a move is a cell, flipping the board and the actions together gives an equally good player, so that is not
    tried. Flipping the board alone is.
    """
    if board.gravity:
        return list(dict.fromkeys(encodings))
    found = []
    for encoding in encodings:
        layout = encoding.layout - {FIXED_ACTIONS}
        found.append(upright(board, replace(encoding.on(board), layout=layout)))
        if layout & {"bottom", "transposed"}:
            found.append(replace(encoding.on(board), layout=layout | {FIXED_ACTIONS}))
    return list(dict.fromkeys(found))


def upright(board: Board, encoding: Encoding) -> Encoding:
    """Without the options that only show the agent an image of the game, its actions included."""
    if board.gravity or FIXED_ACTIONS in encoding.layout:
        return encoding
    symmetries = {"bottom", "transposed"} if board.width == board.height else {"bottom"}
    return replace(encoding, layout=encoding.layout - symmetries)


def shows_the_turn(encoding: Encoding) -> bool:
    return any(plane.name in _TURN_PLANES for plane in encoding.planes)


def _with_planes(encoding: Encoding, changes: dict[int, Plane]) -> Encoding:
    return replace(encoding, planes=tuple(changes.get(index, plane) for index, plane in enumerate(encoding.planes)))


def _with_swaps(encoding: Encoding, pairs: tuple[str, ...]) -> Encoding:
    partners = {name: other for pair in pairs for name, other in itertools.permutations(pair.split())}
    planes = tuple(plane._replace(name=partners.get(plane.name, plane.name)) for plane in encoding.planes)
    return replace(encoding, planes=planes)


def _can_be_held(encoding: Encoding) -> bool:
    """Whether its type has room for its numbers."""
    least, most = encoding.bounds
    if encoding.dtype.startswith("float"):
        return True
    if encoding.scale != 1 or (encoding.dtype == "bool" and most > 1):
        return False
    return least >= 0 or encoding.dtype not in ("bool", "uint8")
