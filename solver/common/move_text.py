"""One position's moves as a person types or pastes them."""

import re
from urllib.parse import parse_qs

_SEPARATORS = re.compile(r"[\s,;\[\]()'\"]+")


def linked_moves(text: str) -> str | None:
    """The moves in a link to an online solver. None if the text is no such link.

    >>> linked_moves("https://solver.example/en/?pos=4453&lang=en#top")
    '4453'
    """
    query = text.partition("?")[2].partition("#")[0]
    match parse_qs(query, keep_blank_values=True).get("pos"):
        case [moves]:
            return str(moves)
    return None


def split_moves(text: str) -> list[str]:
    """Each move, as written. They are all together or all apart, so that `4453 2` is not taken for five moves.

    >>> split_moves("[4, 4, 5]"), split_moves("dde"), split_moves("4453 2")
    (['4', '4', '5'], ['d', 'd', 'e'], ['4453', '2'])
    """
    words = _SEPARATORS.sub(" ", text).split()
    return list(words[0]) if len(words) == 1 else words
