"""Progress callbacks."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Takes the stage, the amount done, and the total if it is known."""
Share = Callable[[float], None]
"""Takes the share of one batch that is done."""


def portion(progress: Progress | None, stage: str, start: int, size: int, total: int) -> Share | None:
    """Report on a batch of `size` that begins at `start` of the total. It is not done until its caller says so."""
    return (
        None
        if progress is None
        else lambda share: progress(stage, start + min(int(share * size), max(size - 1, 0)), total)
    )
