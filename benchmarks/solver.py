"""Time c4oracle and its peers in turn on the same positions, with no database, and check every answer.

A peer is any command that reads a move string on each line (an empty line is the empty board) and
prints `MOVES SCORE`, with its total nodes so far as an optional third field. Each solver starts
afresh for each workload. Its clock starts once it has answered one trivial position, which leaves
out start-up and compile time.
"""

import os
import shlex
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, TypeAlias

import click

from benchmarks.workloads import ALL_WORKLOADS, DEFAULT_WORKLOADS, PONS_SETS, Workload, workload

WARM_UP = "2252576253462244111563365343671351441"
PLAYERS = [sys.executable, "-m", "benchmarks.players"]
ONE_THREAD = [*PLAYERS, "c4oracle", "1"]
ONLY_AVX2 = ["env", "NUMBA_CPU_NAME=haswell", "NUMBA_CPU_FEATURES="]
MEMORY_POLL_SECONDS = 0.2
ROW = "{:7}{:24}{:>9}{:>15}{:>9}{:>17}{:>7}"


class Run(NamedTuple):
    """One solver's pass over one workload."""

    seconds: float
    scores: list[int]
    nodes: int | None
    megabytes: float | None


Contestant: TypeAlias = Callable[[list[str]], Run]
"""Solves some move strings, starting afresh."""


def peak_megabytes(process_id: int) -> float:
    """Linux only, and 0 elsewhere. `ru_maxrss` would not do: a child inherits its parent's."""
    status = Path(f"/proc/{process_id}/status")
    lines = status.read_text().splitlines() if status.exists() else []
    for line in lines:
        if line.startswith("VmHWM"):
            kilobytes = int(line.split()[1])
            return kilobytes / 1024
    return 0


@contextmanager
def watching_memory(process_id: int) -> Iterator[list[float]]:
    """A list that gains readings of a process's peak memory while the block runs."""
    readings = [peak_megabytes(process_id)]
    is_over = threading.Event()

    def watch() -> None:
        while not is_over.wait(MEMORY_POLL_SECONDS):
            readings.append(peak_megabytes(process_id))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield readings
    finally:
        is_over.set()


def feed(stdin: IO[str], games: list[str]) -> None:
    """Write a line for each game, and close the stream."""
    with stdin:
        stdin.write("".join(f"{moves}\n" for moves in games))


def figures_in(reply: str, moves: str) -> list[str]:
    """The fields of a reply that follow its moves. The empty board's has no field for them."""
    fields = reply.split()
    return fields[1:] if moves else fields


def run(command: list[str], games: list[str]) -> Run:
    """Start a solver, warm it up, and time it on the games."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdin
        assert process.stdout
        print(WARM_UP, file=process.stdin, flush=True)
        process.stdout.readline()
        with watching_memory(process.pid) as megabytes:
            began = time.perf_counter()
            threading.Thread(target=feed, args=(process.stdin, games), daemon=True).start()
            answers = [figures_in(process.stdout.readline(), moves) for moves in games]
            seconds = time.perf_counter() - began
    if not all(answers):
        raise click.ClickException(f"{shlex.join(command)} did not answer every position")
    scores = [int(answer[0]) for answer in answers]
    last_answer = answers[-1]
    nodes = int(last_answer[1]) if len(last_answer) > 1 else None
    return Run(seconds, scores, nodes, max(megabytes) or None)


def side_by_side(copies: int, games: list[str]) -> Run:
    """Separate one-thread processes at once, each doing all the work: the most that the cores can give."""
    with ThreadPoolExecutor(copies) as pool:
        runs = list(pool.map(run, [ONE_THREAD] * copies, [games] * copies))
    mean_seconds = sum(each.seconds for each in runs) / copies
    return Run(mean_seconds / copies, runs[0].scores, nodes=None, megabytes=None)


def choose_contestants(peers: tuple[str, ...], bitbully: bool, avx2: bool, threads: int) -> dict[str, Contestant]:
    """The solvers that the options ask for, by name. c4oracle on one thread is first."""
    contestants: dict[str, Contestant] = {"c4oracle": partial(run, ONE_THREAD)}
    for peer in peers:
        name, _, command = peer.partition("=")
        contestants[name] = partial(run, shlex.split(command))
    if bitbully:
        contestants["BitBully"] = partial(run, [*PLAYERS, "bitbully"])
    if avx2:
        contestants["c4oracle, AVX2"] = partial(run, [*ONLY_AVX2, *ONE_THREAD])
    if threads > 1:
        contestants[f"c4oracle, {threads} threads"] = partial(run, [*PLAYERS, "c4oracle", str(threads)])
        contestants[f"c4oracle, {threads} processes"] = partial(side_by_side, threads)
    return contestants


def median_run(runs: list[Run]) -> Run:
    return sorted(runs, key=lambda each: each.seconds)[len(runs) // 2]


def count_wrong(runs: list[Run], expected: list[int]) -> int:
    return sum(found != score for each in runs for found, score in zip(each.scores, expected, strict=True))


def whole_or_dash(figure: float | None) -> str:
    return f"{figure:,.0f}" if figure else "-"


def compare(work_name: str, work: Workload, contestants: dict[str, Contestant], rounds: int) -> int:
    """Print a row for each contestant on one workload. Returns the number of wrong scores."""
    runs_by_name: dict[str, list[Run]] = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, contestant in contestants.items():
            runs_by_name[name].append(contestant(work.games))

    baseline = median_run(runs_by_name["c4oracle"])
    expected = work.scores or baseline.scores
    wrong_in_all = 0
    for name, runs in runs_by_name.items():
        median = median_run(runs)
        wrong = count_wrong(runs, expected)
        wrong_in_all += wrong
        seconds = f"{median.seconds:.2f}"
        nodes = whole_or_dash(median.nodes)
        megabytes = whole_or_dash(median.megabytes)
        ratio = f"{median.seconds / baseline.seconds:.2f}"
        print(ROW.format(work_name, name, seconds, nodes, megabytes, ratio, wrong), flush=True)
    return wrong_in_all


@click.command(help=__doc__)
@click.option("--pons", type=click.Path(exists=True, path_type=Path), help="The folder of Pascal Pons's test sets.")
@click.option("--work", "names", multiple=True, type=click.Choice(ALL_WORKLOADS), help="[default: four]")
@click.option("--peer", "peers", multiple=True, metavar="NAME=COMMAND")
@click.option("--bitbully", is_flag=True, help="Add BitBully (pip install bitbully).")
@click.option("--avx2", is_flag=True, help="Add c4oracle limited to AVX2.")
@click.option("--threads", default=2, help="Add c4oracle on this many threads, and as this many processes.")
@click.option(
    "--rounds", type=click.IntRange(min=1), default=1, help="Go round this often, and take each one's median."
)
def main(
    pons: Path | None,
    names: tuple[str, ...],
    peers: tuple[str, ...],
    bitbully: bool,
    avx2: bool,
    threads: int,
    rounds: int,
) -> None:
    if not names:
        names = tuple(name for name in DEFAULT_WORKLOADS if pons or name not in PONS_SETS)
    if pons is None and any(name in PONS_SETS for name in names):
        raise click.UsageError("those workloads need --pons")
    contestants = choose_contestants(peers, bitbully, avx2, threads)
    os.chdir(Path(__file__).parent.parent)
    print(ROW.format("work", "solver", "seconds", "nodes", "peak MB", "time / c4oracle", "wrong"))
    wrong = 0
    for name in names:
        wrong += compare(name, workload(name, pons), contestants, rounds)
    sys.exit(1 if wrong else 0)


if __name__ == "__main__":
    main()
