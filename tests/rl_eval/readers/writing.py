"""Random positions, written in random layouts with columns to spare."""

import json
from typing import NamedTuple

import numpy as np

from c4oracle.rl_eval.core.playing import random_games
from tests.rl_eval.readers.samples import GAME

FORMS = ("cell columns", "cell columns with no header", "strings", "strings with no header", "lists", "drawn")
SYMBOLS = (("0", "1", "2"), ("0", "1", "-1"), (".", "X", "O"), ("b", "x", "o"), ("-", "R", "Y"), ("2", "1", "0"))
COLOURINGS = ("first starts", "second starts", "first moves", "either, with a column", "either")


class File(NamedTuple):
    text: str
    states: list
    description: str
    is_conventional: bool
    """The first symbol is to move on every level board, unless a column says otherwise."""
    shows_the_turn: bool


def random_file(seed, rows):
    rng = np.random.default_rng(seed)
    form, symbols, colouring = (choices[rng.integers(len(choices))] for choices in (FORMS, SYMBOLS, COLOURINGS))
    has_named_columns = form in ("cell columns", "strings", "lists")
    if colouring == "either, with a column" and not has_named_columns:
        colouring = "first starts"
    is_bottom_up, is_by_columns = rng.integers(2, size=2)
    is_by_columns &= form != "drawn"

    games = random_games(GAME, rng.integers(2, 26, size=rows), rng)
    starters = {"first starts": 1, "second starts": -1, "first moves": games.sides}.get(colouring)
    starters = rng.choice([1, -1], rows) if starters is None else starters
    movers = starters * games.sides
    grids = np.array(symbols)[(games.cells() * movers[:, None, None]) % 3]
    grids = grids[:, ::-1] if is_bottom_up else grids
    grids = grids.swapaxes(1, 2) if is_by_columns else grids

    extras = {
        "id": np.arange(rows),
        "label": rng.choice(symbols, rows),
        "move": rng.integers(1, 8, size=rows),
        "result": rng.choice(["win", "draw", "loss"], rows),
    }
    names = [name for name in extras if rng.random() < 0.4]
    if colouring == "either, with a column":
        extras["player"] = np.array(symbols)[movers % 3]
        names.append("player")
    names = rng.permutation(names).tolist()
    place = rng.integers(len(names) + 1)
    table = [[str(extras[name][row]) for name in names] for row in range(rows)]

    text = _written(form, grids, names, table, place)
    description = f"seed {seed}: {form}, {symbols}, {colouring}, {is_bottom_up=}, {is_by_columns=}, {names}, {place}"
    is_conventional = colouring not in ("second starts", "either")
    return File(text, games.states.tolist(), description, is_conventional, shows_the_turn=colouring != "either")


def _written(form, grids, names, table, place):
    if form == "drawn":
        return "\n".join("".join(" ".join(row) + "\n" for row in grid) for grid in grids)
    if form == "lists":
        rows = [
            dict(zip(names, row, strict=True)) | {"grid": grid.tolist()} for row, grid in zip(table, grids, strict=True)
        ]
        return "\n".join(map(json.dumps, rows))
    is_apart = form.startswith("cell columns")
    boards = [list(grid.ravel()) if is_apart else ["".join(grid.ravel())] for grid in grids]
    headings = [f"cell_{number}" for number in range(42)] if is_apart else ["fen"]
    rows = [[*row[:place], *board, *row[place:]] for row, board in zip(table, boards, strict=True)]
    header = [] if form.endswith("no header") else [[*names[:place], *headings, *names[place:]]]
    return "".join(",".join(row) + "\n" for row in header + rows)
