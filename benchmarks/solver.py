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
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.workloads import NAMES, PONS, workload

WARM_UP = "2252576253462244111563365343671351441"
PLAYERS = [sys.executable, "-m", "benchmarks.players"]
ONE_THREAD = [*PLAYERS, "c4oracle", "1"]


class Run(NamedTuple):
    seconds: float
    scores: list[int]
    nodes: int | None
    megabytes: float | None


def peak_megabytes(process: int) -> float | None:
    """Linux only. `ru_maxrss` would not do: a child inherits its parent's."""
    status = Path(f"/proc/{process}/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM")), None)


def run(command: list[str], games: list[str]) -> Run:
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdin and process.stdout
        print(WARM_UP, file=process.stdin, flush=True)
        process.stdout.readline()
        peaks, over = [peak_megabytes(process.pid)], threading.Event()

        def watch() -> None:
            while not over.wait(0.2):
                peaks.append(peak_megabytes(process.pid))

        def feed() -> None:
            with process.stdin as stdin:
                stdin.write("".join(f"{moves}\n" for moves in games))

        began = time.perf_counter()
        for job in (watch, feed):
            threading.Thread(target=job, daemon=True).start()
        answers = [process.stdout.readline().split()[bool(moves) :] for moves in games]
        seconds = time.perf_counter() - began
        over.set()
    if not all(answers):
        raise click.ClickException(f"{shlex.join(command)} did not answer every position")
    nodes = int(answers[-1][1]) if len(answers[-1]) > 1 else None
    return Run(seconds, [int(answer[0]) for answer in answers], nodes, max(filter(None, peaks), default=None))


def side_by_side(games: list[str], copies: int) -> Run:
    """Separate one-thread processes at once, each doing all the work: the most that the cores can give."""
    with ThreadPoolExecutor(copies) as pool:
        runs = list(pool.map(run, [ONE_THREAD] * copies, [games] * copies))
    return Run(sum(each.seconds for each in runs) / copies**2, runs[0].scores, None, None)


@click.command(help=__doc__)
@click.option("--pons", type=click.Path(exists=True, path_type=Path), help="The folder of Pascal Pons's test sets.")
@click.option("--work", "names", multiple=True, type=click.Choice([*PONS, "empty", "ply12"]), help="[default: four]")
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
):
    names = names or tuple(name for name in NAMES if pons or name not in PONS)
    if pons is None and set(names) & set(PONS):
        raise click.UsageError("those workloads need --pons")
    commands = {"c4oracle": ONE_THREAD}
    commands |= {name: shlex.split(command) for name, _, command in (peer.partition("=") for peer in peers)}
    if bitbully:
        commands["BitBully"] = [*PLAYERS, "bitbully"]
    if avx2:
        commands["c4oracle, AVX2"] = ["env", "NUMBA_CPU_NAME=haswell", "NUMBA_CPU_FEATURES=", *ONE_THREAD]
    if threads > 1:
        commands[f"c4oracle, {threads} threads"] = [*PLAYERS, "c4oracle", str(threads)]
        commands[f"c4oracle, {threads} processes"] = []
    os.chdir(Path(__file__).parent.parent)
    print(f"{'work':7}{'solver':24}{'seconds':>9}{'nodes':>15}{'peak MB':>9}{'time / c4oracle':>17}{'wrong':>7}")
    wrong_in_all = 0
    for name in names:
        games, expected = workload(name, pons)
        base = None
        runs = [
            [run(each, games) if each else side_by_side(games, threads) for each in commands.values()]
            for _ in range(rounds)
        ]
        for solver, results in zip(commands, zip(*runs, strict=True), strict=True):
            result = sorted(results, key=lambda each: each.seconds)[rounds // 2]
            base, expected = base or result, expected or result.scores
            wrong = sum(found != score for each in results for found, score in zip(each.scores, expected, strict=True))
            wrong_in_all += wrong
            nodes, peak = (f"{figure:,.0f}" if figure else "-" for figure in (result.nodes, result.megabytes))
            ratio = result.seconds / base.seconds
            print(f"{name:7}{solver:24}{result.seconds:9.2f}{nodes:>15}{peak:>9}{ratio:17.2f}{wrong:7}", flush=True)
    sys.exit(1 if wrong_in_all else 0)


if __name__ == "__main__":
    main()
