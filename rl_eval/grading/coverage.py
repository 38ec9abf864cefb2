"""What a suite of proved positions covers."""

from collections import Counter

from c4oracle.rl_eval.grading.report import Coverage, SuiteSummary
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver.common.text import counted


def summary_of(suite: Suite) -> SuiteSummary:
    return SuiteSummary(suite.name, str(suite.games.board), len(suite), suite.digest, _coverage_of(suite))


def _coverage_of(suite: Suite) -> Coverage | None:
    """None where every position is in reach."""
    proofs = suite.proofs
    if proofs is None:
        return None
    kinds = Counter([] if suite.kinds is None else suite.kinds.tolist())
    plies = suite.games.plies
    return Coverage(
        kinds=dict(sorted(kinds.items())),
        first_ply=int(plies.min()),
        last_ply=int(plies.max()),
        candidates=proofs.candidates,
        unproved=proofs.unproved,
        nodes=proofs.nodes,
    )


def coverage_notes(suite: SuiteSummary) -> list[str]:
    """As every form of a report says it. There are none where every position is in reach."""
    coverage = suite.coverage
    if coverage is None:
        return []
    kinds = ", ".join(f"{kind} {count:,}" for kind, count in coverage.kinds.items())
    return [
        f"Proved positions only, at plies {coverage.first_ply} to {coverage.last_ply}{f' ({kinds})' if kinds else ''}."
        f" Of {counted(coverage.candidates, 'candidate')}, {coverage.unproved:,} could not be proved within"
        f" {coverage.nodes:,} nodes each. The grade says nothing of the unproved, or the rest of the game."
    ]
