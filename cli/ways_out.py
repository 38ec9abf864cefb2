"""What each command's user can do about a search that is forecast to take long."""

_LATER_POSITIONS = "positions with more stones"
_WEAK = "only who wins (--weak)"
_SCORE_ONLY = "no move scores (--score-only)"
_CLUSTER = "a cluster (--scheduler)"
_WAYS_OF_COMMAND = {
    "solve": (_LATER_POSITIONS, _WEAK),
    "analyze": ("a position with more stones", "only who wins (solve --weak)"),
    "play": ("a later start (--moves)", "an --opponent that does not solve, such as mcts:1000"),
    "grade": (f"a file of {_LATER_POSITIONS} (--suite FILE)",),
    "match": ("a later start (--openings)", "fewer --games", "--no-analyse, between agents other than perfect"),
    "ladder": ("a match against mcts:1000 with --no-analyse",),
    "label": (_LATER_POSITIONS, _WEAK, _SCORE_ONLY, _CLUSTER),
    "sample": (f"{_LATER_POSITIONS} (--min-ply)", "a smaller --size", _WEAK, _SCORE_ONLY, _CLUSTER),
    "mine": (f"{_LATER_POSITIONS} (--min-ply)", _WEAK),
}
_WAYS_OF_ALL = ("a smaller --board", "a database (a long db build once, then --db)")


def ways_out(command: str | None) -> str:
    """The line that follows the warning.

    >>> ways_out("review")
    'Ctrl-C stops it. Quicker: a smaller --board; a database (a long db build once, then --db).'
    """
    ways = (*_WAYS_OF_COMMAND.get(command or "", ()), *_WAYS_OF_ALL)
    return f"Ctrl-C stops it. Quicker: {'; '.join(ways)}."
