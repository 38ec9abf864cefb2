"""Text for a terminal: users' words made harmless, and tables."""

from collections.abc import Sequence


def quoted(text: object, limit: int = 60) -> str:
    """A user's text for a message: shortened, in quotes, with control characters escaped."""
    text = str(text)
    if len(text) > limit:
        text = text[: limit - 3] + "..."
    return repr(text)


def printable(text: object, keep_lines: bool = False) -> str:
    """A user's text for a terminal, with control characters escaped."""

    def shown(character: str) -> str:
        if character.isprintable() or (keep_lines and character == "\n"):
            return character
        return repr(character)[1:-1]

    return "".join(map(shown, str(text)))


def joined(parts: Sequence[str]) -> str:
    """A list in a sentence.

    >>> joined(["one", "two", "three"])
    'one, two and three'
    """
    if len(parts) < 2:
        return "".join(parts)
    return f"{', '.join(parts[:-1])} and {parts[-1]}"


def counted(count: int, noun: str) -> str:
    """A number with a noun whose plural takes an s.

    >>> counted(1, "game"), counted(1200, "game")
    ('1 game', '1,200 games')
    """
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def hours_minutes_seconds(seconds: float) -> str:
    """A length of time.

    >>> hours_minutes_seconds(90061.5)
    '25:01:01'
    """
    whole_minutes, seconds_over = divmod(int(seconds), 60)
    hours, minutes_over = divmod(whole_minutes, 60)
    return f"{hours}:{minutes_over:02}:{seconds_over:02}"


def text_table(rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a table, with the first column set to the left and the others to the right.

    >>> text_table([["name", "wins"], ["random", "3"]])
    ['name    wins', 'random     3']
    """
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for heading, *figures in rows:
        cells = [heading.ljust(widths[0])]
        cells += [figure.rjust(width) for figure, width in zip(figures, widths[1:], strict=True)]
        lines.append("  ".join(cells).rstrip())
    return lines
