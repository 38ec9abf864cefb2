"""`train`: from a learner's name and a folder to a finished run."""

import importlib
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from typing import Any

from c4oracle.rl_eval.agents.checkpoints import MISFITS, Checkpoint, board_in, damaged
from c4oracle.rl_eval.agents.load import truth_for
from c4oracle.rl_eval.grading.grader import Grader
from c4oracle.rl_eval.grading.report import Comparison
from c4oracle.rl_eval.learning.learner import Learner
from c4oracle.rl_eval.learning.run import Limits, Run
from c4oracle.rl_eval.learning.run_folder import RunFolder, table_checkpoint
from c4oracle.rl_eval.learning.settings import MAX_GAMES, SETTINGS, DistilSettings, LearnerSettings
from c4oracle.rl_eval.suites.load import load_suite
from c4oracle.solver import Board, InputError, Truth
from c4oracle.solver.common.checks import number, one_of, require_extra, whole_number
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.progress import Progress
from c4oracle.solver.common.text import printable

LEARNERS = {
    "tabular": "Tabular",
    "dqn": "Dqn",
    "td": "Td",
    "alphazero": "AlphaZero",
    "imitation": "Imitation",
    "supervised": "Supervised",
    "distil": "Distil",
}
"""Each learner's name, which is also its module's, and the name of its class."""
DEFAULT_MINUTES = 10.0
MIN_MINUTES = 1e-4
MAX_MINUTES = 100_000
MAX_SEED = 2**32


def train(
    learner: str,
    output: PathLike,
    minutes: float = DEFAULT_MINUTES,
    *,
    games: int | None = None,
    seed: int | None = None,
    settings: LearnerSettings | Mapping[str, Any] | None = None,
    oracle: Truth | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Train a reference learner, and return its checkpoints' grades on the `quick` suite.

    Called again on the same folder, it resumes, or goes on to a greater limit. With a limit in games, the
    same seed gives the same weights on the same machine and thread count. See docs/training.md.

    Args:
        learner: `"tabular"`, `"dqn"`, `"td"`, `"alphazero"`, `"imitation"`, `"supervised"` or `"distil"`.
            All but the first need the extra `train`.
        output: The folder for the checkpoints and the report. It is made if need be, and is itself an agent.
        minutes: The most time to train, earlier calls on this folder included.
        games: Stop with the round that reaches this many games, if that comes first.
        seed: The default is the folder's, or 0.
        settings: The learner's dataclass, such as a `TdSettings`, or a dict of some of its fields. What is
            not given is the folder's, or the default.
        oracle: Sets the board and the threads, and labels the suite. The default is an `Oracle` on the
            folder's board, or the teacher's, or on 7x6.
        progress: Called with the stage, the amount done and its total; for `"training"`, in seconds.
            It may raise to cancel, which leaves a run that can be resumed.

    Raises:
        InputError: For a bad argument, an unknown setting or a missing extra; or if the folder cannot be written,
            is in use, holds a run with another learner, board, seed or setting, or holds files that a new run
            would replace.
        AgentError: If the folder's saved run, or one of its checkpoints, is damaged.

    >>> from c4oracle.db import Oracle
    >>> grades = train("tabular", "first-run", games=40, oracle=Oracle(board="4x4"))
    >>> [report.training["games"] for report in grades.reports]
    [0, 16, 48]
    """
    folder = RunFolder(output)
    name = folder.learner_for(one_of("learner", learner, tuple(LEARNERS)))
    limits = Limits(
        seconds=60 * number("time in minutes", minutes, MIN_MINUTES, MAX_MINUTES),
        games=math.inf if games is None else whole_number("number of games", games, 1, MAX_GAMES),
    )
    if seed is not None:
        seed = whole_number("seed", seed, 0, MAX_SEED)
    changes = _checked_changes(name, settings)
    truth = truth_for(oracle, board=default_board(name, changes, output))
    threads = nullcontext() if name == "tabular" else _torch_threads(name, truth.threads)
    with threads, folder.claimed():
        run = _open_run(name, folder, truth, seed, changes)
        report = run.train(limits, progress)
        folder.save_report(report)
    return report


def default_board(name: str, given: Mapping[str, Any], output: PathLike) -> Board | None:
    """The board of the run in the folder, if it holds one; or else that of the learner's teacher, if it has one."""
    path = RunFolder(output).resume_path
    if path.is_file():
        return board_in(path)
    settings = settings_for(name, given, None)
    return board_in(table_checkpoint(settings.teacher)) if isinstance(settings, DistilSettings) else None


def settings_for(name: str, given: Mapping[str, Any], output: PathLike | None) -> LearnerSettings:
    """The settings that `train` would use, with these given and in that folder."""
    if output is None:
        return SETTINGS[name](**_checked_changes(name, given))
    folder = RunFolder(output)
    name = folder.learner_for(name)
    return _settings_of_run(name, folder, folder.saved_run(), _checked_changes(name, given))


def _checked_changes(name: str, given: LearnerSettings | Mapping[str, Any] | None) -> dict[str, Any]:
    """The settings that were given for a learner, each in its own type."""
    kind = SETTINGS[name]
    if given is None:
        return {}
    if isinstance(given, kind):
        return asdict(given)
    if not isinstance(given, Mapping):
        raise InputError(f"the settings of {name} must be a {kind.__name__} or a dict, not a {type(given).__name__}")
    checked = kind(**{str(setting): value for setting, value in given.items()})
    return {setting: getattr(checked, setting) for setting in given}


def make_learner(name: str, truth: Truth, seed: int, settings: LearnerSettings | None = None) -> Learner:
    """An untrained learner. Its module is imported only here, since most of them need PyTorch."""
    module = importlib.import_module(f"c4oracle.rl_eval.learning.{name}")
    learner_class: type[Learner] = getattr(module, LEARNERS[name])
    return learner_class(truth, seed, settings or SETTINGS[name]())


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


def _open_run(name: str, folder: RunFolder, truth: Truth, seed: int | None, changes: dict[str, Any]) -> Run:
    """The folder's run where it stopped, or a new one."""
    saved = folder.saved_run()
    if seed is None:
        seed = saved.facts["seed"] if saved else 0
    settings = _settings_of_run(name, folder, saved, changes)
    if saved:
        _check_same_run(folder, saved.facts, {"board": str(truth.board), "seed": seed})
    learner = make_learner(name, truth, seed, settings)
    grader = Grader(load_suite("quick", truth), check_wiring=False)
    run = Run(name, learner, folder, grader, truth)
    if saved:
        run.resume(saved)
    return run


def _settings_of_run(
    name: str, folder: RunFolder, saved: Checkpoint | None, changes: dict[str, Any]
) -> LearnerSettings:
    """A run keeps the settings that it began with. Format 1 stores none, as its runs all have the defaults."""
    if saved is None:
        return SETTINGS[name](**changes)
    _check_same_run(folder, saved.facts, {"learner": name})
    try:
        stored = {} if saved.facts["format"] == 1 else saved.facts["settings"]
        settings = SETTINGS[name](**stored)
    except MISFITS as error:
        raise damaged(folder.resume_path, error) from None
    _check_same_run(folder, asdict(settings), changes)
    return settings


def _check_same_run(folder: RunFolder, stored: Mapping[str, Any], asked_for: Mapping[str, Any]) -> None:
    for fact, wanted in asked_for.items():
        found = stored[fact]
        if found != wanted:
            raise InputError(f"{folder.path} is a run with the {fact} {printable(found)}, not {wanted}; choose another")
