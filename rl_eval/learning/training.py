"""`train`: from a learner's name and a folder to a finished run."""

import importlib
import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from c4oracle.rl_eval.agents.checkpoints import Checkpoint, board_in
from c4oracle.rl_eval.agents.loading import truth_for
from c4oracle.rl_eval.grading.grader import Grader
from c4oracle.rl_eval.grading.report import Comparison
from c4oracle.rl_eval.learning.base import Learner
from c4oracle.rl_eval.learning.folder import RunFolder
from c4oracle.rl_eval.learning.run import Limits, Run
from c4oracle.rl_eval.suites.loading import load_suite
from c4oracle.solver import Board, InputError, Truth
from c4oracle.solver.common.checks import number, one_of, require_extra, whole_number
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.progress import Progress

LEARNERS = {"tabular": "Tabular", "dqn": "Dqn", "td": "Td", "alphazero": "AlphaZero", "supervised": "Supervised"}
"""Each learner's name, which is also its module's, and the name of its class."""
DEFAULT_MINUTES = 10.0
MIN_MINUTES = 1e-4
MAX_MINUTES = 100_000
MAX_GAMES = 10**12
MAX_SEED = 2**32


def train(
    learner: str,
    output: PathLike,
    minutes: float = DEFAULT_MINUTES,
    *,
    games: int | None = None,
    seed: int | None = None,
    oracle: Truth | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Train a reference learner, and return its checkpoints' grades on the `quick` suite.

    Called again on the same folder, it resumes, or goes on to a greater limit. With a limit in games, the
    same seed gives the same weights on the same machine and thread count. See docs/learners.md.

    Args:
        learner: `"tabular"`, `"dqn"`, `"td"`, `"alphazero"` or `"supervised"`. All but the first need
            the extra `train`.
        output: The folder for the checkpoints and the report. It is made if need be, and is itself an agent.
        minutes: The most time to train, earlier calls on this folder included.
        games: Stop with the round that reaches this many games, if that comes first.
        seed: The default is the folder's, or 0.
        oracle: Sets the board and the threads, and labels the suite. The default is an `Oracle` on the
            folder's board, or on 7x6.
        progress: Called with the stage, the amount done and its total; for `"training"`, in seconds.
            It may raise to cancel, which leaves a run that can be resumed.

    Raises:
        InputError: For a bad argument or a missing extra; or if the folder cannot be written, is in use,
            holds a run with another learner, board or seed, or holds files that a new run would replace.
        AgentError: If the folder's saved run, or one of its checkpoints, is damaged.

    >>> from c4oracle.db import Oracle
    >>> grades = train("tabular", "first-run", games=40, oracle=Oracle(board="4x4"))
    >>> [report.training["games"] for report in grades.reports]
    [0, 16, 48]
    """
    name = one_of("learner", learner, tuple(LEARNERS))
    limits = Limits(
        seconds=60 * number("time in minutes", minutes, MIN_MINUTES, MAX_MINUTES),
        games=math.inf if games is None else whole_number("number of games", games, 1, MAX_GAMES),
    )
    if seed is not None:
        seed = whole_number("seed", seed, 0, MAX_SEED)
    folder = RunFolder(output)
    truth = truth_for(oracle, board=board_of_run(output))
    threads = nullcontext() if name == "tabular" else _torch_threads(name, truth.threads)
    with threads, folder.claimed():
        run = _open_run(name, folder, truth, seed, progress)
        report = run.train(limits, progress)
        folder.save_report(report)
    return report


def board_of_run(folder: PathLike) -> Board | None:
    """The board of the run in a folder, if it holds one."""
    path = RunFolder(folder).resume_path
    return board_in(path) if path.is_file() else None


def make_learner(name: str, truth: Truth, seed: int) -> Learner:
    """An untrained learner. Its module is imported only here, since most of them need PyTorch."""
    module = importlib.import_module(f"c4oracle.rl_eval.learning.{name}")
    learner_class: type[Learner] = getattr(module, LEARNERS[name])
    return learner_class(truth, seed)


@contextmanager
def _torch_threads(name: str, threads: int) -> Iterator[None]:
    """A block in which PyTorch has this many threads. A missing extra is reported before any work."""
    purpose = f"the learner {name}"
    torch = require_extra("torch", "train", purpose)
    require_extra("onnx", "train", purpose)
    require_extra("onnxruntime", "train", purpose)
    callers_threads = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(callers_threads)


def _open_run(name: str, folder: RunFolder, truth: Truth, seed: int | None, progress: Progress | None) -> Run:
    """The folder's run where it stopped, or a new one."""
    saved = folder.saved_run()
    if seed is None:
        seed = saved.facts["seed"] if saved else 0
    if saved:
        _check_same_run(folder, saved, {"learner": name, "board": str(truth.board), "seed": seed})
    grader = Grader(load_suite("quick", truth), check_wiring=False)
    run = Run(name, make_learner(name, truth, seed), folder, grader, truth)
    if saved:
        run.resume(saved)
    return run


def _check_same_run(folder: RunFolder, saved: Checkpoint, asked_for: dict[str, str | int]) -> None:
    for fact, wanted in asked_for.items():
        found = saved.facts[fact]
        if found != wanted:
            raise InputError(f"{folder.path} is a run with the {fact} {found}, not {wanted}; choose another")
