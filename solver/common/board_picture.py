"""A board as inline SVG for a notebook, in the colours of the report pages."""

from collections.abc import Collection, Mapping, Sequence

from c4oracle.solver.common.markup import Html, text

PLAYERS = {1: "Red", 2: "Yellow"}

_CELL = 10
_MARGIN = 8
_PIXELS_PER_CELL = 22
_FILLS = ("#fff", "#e0443a", "#f7c836")
_SIGN_COLOURS = {"✓": "#2e9e5b", "✗": "#e0443a"}


def picture_width(columns: int, row_names: Sequence[str]) -> int:
    """In pixels."""
    return _PIXELS_PER_CELL * (columns + bool(row_names))


def board_picture(
    marks: Sequence[Sequence[int]],
    description: str,
    column_names: Sequence[str],
    row_names: Sequence[str],
    signs: Mapping[tuple[int, int], str] | None = None,
    winning_cells: Collection[tuple[int, int]] = (),
) -> Html:
    """The second player's stones have a ring, so that colour is not the only cue.

    Args:
        marks: The rows from the top: 0 for an empty cell, or a player's number.
        description: For a screen reader.
        column_names: To put under the columns.
        row_names: To put beside the rows, from the top. There are none where a move is a column.
        signs: `✓` or `✗` for some (row, column). It goes on the cell if rows have names, and else above the column.
        winning_cells: The (row, column) of each stone to outline.
    """
    columns = len(marks[0])
    width = _CELL * columns
    height = _CELL * len(marks)
    top = 0 if signs is None or row_names else _MARGIN
    left = _CELL if row_names else 0
    shapes = [f'<rect width="{width}" height="{height}" rx="2" fill="#2459ad"/>']
    for row, row_marks in enumerate(marks):
        shapes += [_stone(row, column, mark, (row, column) in winning_cells) for column, mark in enumerate(row_marks)]
    for column, name in enumerate(column_names):
        shapes.append(f'<text x="{_centre(column)}" y="{height + 6}" fill="currentColor">{name}</text>')
    for row, name in enumerate(row_names):
        shapes.append(f'<text x="{_centre(-1)}" y="{_centre(row) + 2}" fill="currentColor">{name}</text>')
    for (row, column), sign in (signs or {}).items():
        y = _centre(row) + 2.5 if row_names else -2
        shapes.append(f'<text x="{_centre(column)}" y="{y}" font-size="7" fill="{_SIGN_COLOURS[sign]}">{sign}</text>')
    return Html(
        f'<svg viewBox="{-left} {-top} {left + width} {top + height + _MARGIN}"'
        f' width="{picture_width(columns, row_names)}" role="img"'
        f' aria-label="{text(description)}" text-anchor="middle" font-size="5" style="display:block">'
        f"{''.join(shapes)}</svg>"
    )


def _centre(index: int) -> int:
    return _CELL * index + _CELL // 2


def _stone(row: int, column: int, mark: int, is_winning: bool) -> str:
    place = f'cx="{_centre(column)}" cy="{_centre(row)}"'
    outline = ' stroke="#111" stroke-width="1.4"' if is_winning else ""
    ring = f'<circle {place} r="2" fill="none" stroke="#8a6a00" stroke-width=".7"/>' if mark == 2 else ""
    return f'<circle {place} r="4" fill="{_FILLS[mark]}"{outline}/>{ring}'
