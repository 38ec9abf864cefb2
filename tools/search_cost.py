"""Solve the empty board on one thread, with no database, and print what that cost as JSON."""

import json
import time

import numba

from c4oracle.solver import Solver

WARM_UP = "2252576253462244111563365343671351441"


def main() -> None:
    solver = Solver(threads=1)
    solver.label([WARM_UP], moves=False)
    began = time.process_time()
    labels = solver.label([""], moves=False)
    seconds = time.process_time() - began
    cost = {"numba": numba.__version__, "score": int(labels.scores[0]), "nodes": solver.nodes, "seconds": seconds}
    print(json.dumps(cost))


if __name__ == "__main__":
    main()
