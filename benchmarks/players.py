"""c4oracle and BitBully behind the protocol of `benchmarks.solver`.

python -m benchmarks.players c4oracle THREADS
python -m benchmarks.players bitbully
"""

import sys
from collections.abc import Callable

Solve = Callable[[list[str]], tuple[list[int], int]]


def c4oracle(threads: str) -> Solve:
    from c4oracle.solver import Solver

    solver = Solver(threads=int(threads))
    return lambda games: (solver.label(games, moves=False).scores.tolist(), solver.nodes)


def bitbully() -> Solve:
    import bitbully

    solver = bitbully.BitBully(opening_book=None)
    return lambda games: (
        [solver.mtdf(bitbully.Board([int(column) - 1 for column in moves])) for moves in games],
        solver.get_node_counter(),
    )


def main() -> None:
    solve = {"c4oracle": c4oracle, "bitbully": bitbully}[sys.argv[1]](*sys.argv[2:])
    for read in (lambda: [sys.stdin.readline()], sys.stdin.readlines):
        games = [line.strip() for line in read()]
        scores, nodes = solve(games)
        print("\n".join(f"{moves} {score} {nodes}" for moves, score in zip(games, scores, strict=True)), flush=True)


if __name__ == "__main__":
    main()
