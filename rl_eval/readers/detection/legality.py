"""Choosing among readings by the rules of the game. A wrong reading seldom gives legal positions for long."""

from collections.abc import Sequence
from typing import NamedTuple

from c4oracle.rl_eval.readers.options import Reading
from c4oracle.solver import InputError
from c4oracle.solver.common.arrays import Cells, Mask

STATED, USUAL, UNUSUAL = range(3)
"""The standing of a reading before any row is tried: the file says so; it is the convention; it is merely possible."""
SURE_MARGIN = 3
"""So many rows are not put down to slips in the file."""
_RIVALS_SHOWN = 4


class AmbiguousError(InputError):
    """Several readings fit the file, and give different positions."""


class Trial(NamedTuple):
    """One reading of some rows."""

    reading: Reading
    standing: int
    boards: Cells
    fits: Mask
    """Where the row is a legal position."""

    @property
    def misfits(self) -> int:
        return int((~self.fits).sum())

    def disagrees_with(self, other: "Trial") -> bool:
        """Whether a row is legal under both, and another position under each."""
        return bool((self.fits & other.fits & (self.boards != other.boards).any(axis=(1, 2))).any())


def best_of(trials: Sequence[Trial]) -> Trial:
    """Of those that fit equally, the first of the best standing."""
    return min(trials, key=lambda trial: (trial.misfits, trial.standing))


def single_out(trials: Sequence[Trial], source_name: str, question: str) -> Trial:
    """The best, unless another that stands as well comes close and gives other positions. Refuses then."""
    best = best_of(trials)
    rivals = [trial for trial in trials if _is_in_the_running(trial, best) and trial.disagrees_with(best)]
    if rivals:
        choices = "".join(f"\n  {trial.reading}" for trial in [best, *rivals][:_RIVALS_SHOWN])
        raise AmbiguousError(f"{source_name}: its rows do not show {question}. Give the right one of these:{choices}")
    return best


def _is_in_the_running(trial: Trial, best: Trial) -> bool:
    """Between equals, one row decides if the best fits them all. It takes more to overturn a convention."""
    one_row_decides = trial.standing == best.standing and best.misfits == 0
    margin = 1 if one_row_decides else SURE_MARGIN
    return trial.standing <= best.standing and trial.misfits - best.misfits < margin
