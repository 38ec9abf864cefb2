"""Tables of estimates for a notebook. One that is too wide for its place becomes a card for each row.

A notebook's styles are inline, where there are no media queries. So a length that depends on whether the table
fits is the room that it lacks, or has to spare, magnified and then clamped.
"""

from collections.abc import Sequence

from c4oracle.solver.common import markup
from c4oracle.solver.common.markup import Html

_INTERVAL = "95% interval"
_GAP = 2  # widths are in characters
_WIDEST_CELL = 30
_WIDEST_HEADING = 18
_PLAIN = "padding:0;border:0;background:none;font:inherit;color:inherit"
_RULE = "box-shadow:0 1px rgba(128,128,128,.35)"
_IF_NARROW = "clamp(0px,var(--lack),{})"
_IF_WIDE = "clamp(0px,-1*var(--lack),{})"


def estimates_table(rows: Sequence[Sequence[str]], most: int = markup.MAX_ROWS) -> Html:
    """The first row is the headings. Past `most` rows, it says how many are left out."""
    columns = _with_intervals_joined(list(zip(*rows[: most + 1], strict=True)))
    widths = [_width(column) for column in columns]
    headings, *body = zip(*columns, strict=True)
    lines = [_heading_row(headings, widths), *(_row(row, headings, widths) for row in body)]
    lack = f"--lack:calc(({sum(widths)}ch - 100cqw)*999)"
    style = f"{_PLAIN};{lack};display:block;margin:0"
    table = markup.element("table", style, markup.element("tbody", "display:block", *lines))
    whole = markup.element(
        "div", f"container-type:inline-size;width:{sum(widths) + 1}ch;max-width:100%;margin:6px 0", table
    )
    left_out = len(rows) - 1 - len(body)
    return Html(whole + markup.remark(f"… and {left_out:,} more rows.")) if left_out else whole


def _with_intervals_joined(columns: Sequence[Sequence[str]]) -> list[Sequence[str]]:
    """An interval shares the cell of its estimate, so that no layout parts them."""
    joined: list[Sequence[str]] = []
    for column in columns:
        if column[0] == _INTERVAL:
            pairs = zip(joined.pop(), column, strict=True)
            joined.append([f"{estimate} ({interval})" if interval else estimate for estimate, interval in pairs])
        else:
            joined.append(column)
    return joined


def _width(column: Sequence[str]) -> int:
    heading, *cells = column
    longest = max([min(len(heading), _WIDEST_HEADING), *map(len, cells)])
    return min(longest, _WIDEST_CELL) + _GAP


def _heading_row(headings: Sequence[str], widths: list[int]) -> Html:
    style = f"font-weight:600;font-size:{_IF_WIDE.format('13px')};display:block"
    cells = [
        _cell("th", f"{width}ch", markup.element("span", style, markup.text(heading, markup.MAX_CELL)))
        for heading, width in zip(headings, widths, strict=True)
    ]
    return _line(cells)


def _row(row: Sequence[str], headings: Sequence[str], widths: list[int]) -> Html:
    name, *figures = (markup.text(cell, markup.MAX_CELL) for cell in row)
    cells = [_cell("td", f"max({widths[0]}ch,{_IF_NARROW.format('100%')})", markup.element("b", "", name))]
    label_style = f"opacity:.75;font-size:{_IF_NARROW.format('11px')};display:block"
    for figure, heading, width in zip(figures, headings[1:], widths[1:], strict=True):
        label = markup.element("span", label_style, markup.text(heading, markup.MAX_CELL) if figure else "")
        cells.append(_cell("td", f"{width}ch", label, figure))
    return _line(cells)


def _cell(tag: str, width: str, *content: Html) -> Html:
    return markup.element(tag, f"{_PLAIN};text-align:left;max-width:100%;width:{width}", *content)


def _line(cells: list[Html]) -> Html:
    return markup.element("tr", f"display:flex;flex-wrap:wrap;padding:2px 0;background:none;{_RULE}", *cells)
