"""c4oracle and BitBully behind the protocol of `benchmarks.solver`.

python -m benchmarks.players c4oracle THREADS
python -m benchmarks.players bitbully
"""

import sys
from collections.abc import Callable
from typing import NamedTuple, TypeAlias


class Answers(NamedTuple):
    """The scores of a batch, and the solver's total nodes so far."""

    scores: list[int]
    nodes: int


Solve: TypeAlias = Callable[[list[str]], Answers]
"""Takes move strings."""


def c4oracle(threads: str) -> Solve:
    """The search alone, with no database."""
    from c4oracle.solver import Solver

    solver = Solver(threads=int(threads))

    def solve(games: list[str]) -> Answers:
        labels = solver.label(games, moves=False)
        return Answers(labels.scores.tolist(), solver.nodes)

    return solve


def bitbully() -> Solve:
    """BitBully with no opening book."""
    import bitbully

    solver = bitbully.BitBully(opening_book=None)

    def score(moves: str) -> int:
        actions = [int(column) - 1 for column in moves]
        return solver.mtdf(bitbully.Board(actions))

    def solve(games: list[str]) -> Answers:
        scores = [score(moves) for moves in games]
        return Answers(scores, solver.get_node_counter())

    return solve


PLAYERS = {"c4oracle": c4oracle, "bitbully": bitbully}


def answer(solve: Solve, lines: list[str]) -> None:
    """Solve some lines of input as one batch, and print a line for each."""
    games = [line.strip() for line in lines]
    scores, nodes = solve(games)
    replies = [f"{moves} {score} {nodes}" for moves, score in zip(games, scores, strict=True)]
    print("\n".join(replies), flush=True)


def main() -> None:
    """Answer the warm-up line at once, and then all the rest together."""
    name, *arguments = sys.argv[1:]
    solve = PLAYERS[name](*arguments)
    answer(solve, [sys.stdin.readline()])
    answer(solve, sys.stdin.readlines())


if __name__ == "__main__":
    main()
