"""Fragments of HTML for a notebook.

Every style is inline, so none reaches the rest of the notebook. Text takes the theme's colour, and lines are a
translucent grey, so a fragment reads on light and on dark. Any `str` that is not `Html` is escaped.
"""

from collections.abc import Iterable, Sequence
from html import escape

from c4oracle.solver.common.text import printable

MAX_TEXT = 600
MAX_CELL = 80
MAX_ROWS = 16
MAX_BULLETS = 8

_RULE = "1px solid rgba(128,128,128,.35)"
_CELL = f"padding:2px 10px;border:0;border-bottom:{_RULE};background:none;color:inherit;vertical-align:top"
_NO_MATHJAX = "tex2jax_ignore mathjax_ignore"


class Html(str):
    """Text that is markup already."""


def text(content: object, limit: int = MAX_TEXT) -> Html:
    """Anything as harmless text, with its middle cut out past `limit` characters.

    >>> text("<b>")
    '&lt;b&gt;'
    """
    if isinstance(content, Html):
        return content
    plain = str(content)
    if len(plain) > limit:
        plain = f"{plain[: limit // 2]}…{plain[-limit // 2 :]}"
    return Html(escape(printable(plain)))


def element(tag: str, style: str, *content: object) -> Html:
    return Html(f'<{tag} style="{style}">{"".join(map(text, content))}</{tag}>')


def card(title: object, *parts: object) -> Html:
    """A whole display."""
    heading = element("div", "font-weight:600;margin-bottom:4px", title)
    style = "font:13px/1.45 system-ui,sans-serif;max-width:920px;overflow-wrap:anywhere"
    return Html(f'<div class="{_NO_MATHJAX}" style="{style}">{heading}{"".join(map(text, parts))}</div>')


def soft(content: object) -> Html:
    """Lesser text, within a line."""
    return element("span", "opacity:.75;font-weight:400", content)


def remark(content: object) -> Html:
    """Lesser text, on a line of its own."""
    return element("div", "opacity:.75;margin:4px 0", content)


def together(*parts: object) -> Html:
    """On one line, with spaces between."""
    return Html(" ".join(map(text, parts)))


def bullets(items: Sequence[object], is_warning: bool = False) -> Html:
    if not items:
        return Html("")
    shown = list(items[:MAX_BULLETS])
    if len(items) > MAX_BULLETS:
        shown.append(f"… and {len(items) - MAX_BULLETS:,} more.")
    tint = ";border-left:3px solid #e0a020;background:rgba(224,160,32,.14)" if is_warning else ""
    return element("ul", f"margin:6px 0;padding:2px 6px 2px 22px{tint}", *(element("li", "", item) for item in shown))


def table(rows: Sequence[Sequence[object]], total: int | None = None, most: int = MAX_ROWS) -> Html:
    """The first row is the headings. Past `most` rows, or if `total` is more, it says how many rows are left out."""
    headings, *body = rows
    left_out = (total or len(body)) - len(body[:most])
    lines = [_row("th", headings), *(_row("td", row) for row in body[:most])]
    style = "border-collapse:collapse;border:0;margin:6px 0;width:auto;table-layout:auto;font:inherit;color:inherit"
    whole = element("div", "overflow-x:auto", element("table", style, *lines))
    return Html(whole + remark(f"… and {left_out:,} more rows.")) if left_out else whole


def _row(tag: str, cells: Sequence[object]) -> Html:
    first, *others = (text(cell, MAX_CELL) for cell in cells)
    figures = (element(tag, f"{_CELL};text-align:right;white-space:nowrap", cell) for cell in others)
    heading = element(tag, f"{_CELL};text-align:left;overflow-wrap:normal;padding-left:0", first)
    return element("tr", "background:none", heading, *figures)


def facts(named: dict[str, object]) -> Html:
    """Names with their values, a pair a line."""
    cells = [part for name, value in named.items() for part in (soft(name), element("span", "", _spelt(value)))]
    return element("div", "display:grid;grid-template-columns:max-content auto;gap:1px 14px", *cells)


def _spelt(value: object) -> object:
    if type(value) in (int, float):
        return f"{value:,.0f}"
    return "-" if value in (None, "") else value


def folded(summary: str, content: Html) -> Html:
    """Hidden until it is clicked."""
    return element("details", "margin:4px 0", element("summary", "cursor:pointer;display:list-item", summary), content)


def side_by_side(parts: Iterable[object]) -> Html:
    return element("div", "display:flex;flex-wrap:wrap;gap:14px;margin:6px 0;align-items:flex-start", *parts)


def captioned(picture: Html, caption: object, width: int) -> Html:
    return element("div", f"width:{width}px;max-width:100%", picture, element("div", "font-size:12px", caption))


def image(source: str, description: str) -> Html:
    """A picture from a data URL."""
    style = "display:block;width:100%;border-radius:4px"
    return Html(f'<img src="{escape(source)}" alt="{text(description)}" style="{style}">')
