"""The folder of a training run, and the names of its files. See docs/training.md."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from c4oracle.rl_eval.agents.checkpoints import SUFFIX, Checkpoint
from c4oracle.rl_eval.agents.names import model_files
from c4oracle.rl_eval.grading.report import Comparison
from c4oracle.rl_eval.learning.settings import LearnerSettings
from c4oracle.solver import InputError
from c4oracle.solver.common.outputs import PathLike, all_or_none, atomic_output, sole_writer
from c4oracle.solver.common.text import quoted

_NAMES_A_RUN_WRITES = re.compile(r"checkpoint-[0-9]+\..*|report\.(json|html)|learner-settings\.json")


class RunFolder:
    """It need not exist yet."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser()
        self.resume_path = self.path / "resume.npz"

    def checkpoint_path(self, index: int) -> Path:
        return self.path / f"checkpoint-{index:03}{SUFFIX}"

    def saved_run(self) -> Checkpoint | None:
        """What there is to resume from."""
        if not self.resume_path.exists():
            return None
        saved = Checkpoint.load(self.resume_path)
        if _is_imitation(saved):
            saved.facts["learner"] = "imitation"
        return saved

    def learner_for(self, name: str) -> str:
        """A run that began as `supervised` on AlphaZero's network goes on by its method, which is `imitation`."""
        if name != "supervised" or not self.resume_path.is_file():
            return name
        return "imitation" if _is_imitation(Checkpoint.load(self.resume_path, arrays=False)) else name

    def save_settings(self, settings: LearnerSettings) -> None:
        """A copy for people and their scripts. A run goes on with the settings in its `resume_path`."""
        with atomic_output(self.path / "learner-settings.json") as file:
            file.write(f"{json.dumps(asdict(settings), indent=2)}\n".encode())

    def save_report(self, report: Comparison) -> None:
        with all_or_none():
            report.save_json(self.path / "report.json")
            report.save_html(self.path / "report.html")

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """A block in which the folder exists, no other run writes to it, and a run would overwrite only its own."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot make the folder {self.path}: {error.strerror}") from None
        with sole_writer(self.resume_path, f"training in {self.path}"):
            self._refuse_others_files()
            yield

    def _refuse_others_files(self) -> None:
        if self.resume_path.exists():
            return
        clashes = [file.name for file in self.path.iterdir() if _NAMES_A_RUN_WRITES.fullmatch(file.name)]
        if clashes:
            raise InputError(
                f"{self.path} holds {min(clashes)}, but no {self.resume_path.name} to go on from; choose another folder"
            )


def _is_imitation(saved: Checkpoint) -> bool:
    return saved.facts["model"] == "residual" and saved.facts["learner"] in ("supervised", "imitation")


# Finding a checkpoint that a setting names. It needs no PyTorch.


def last_checkpoint(named: str, setting: str) -> Path:
    """Itself, or a folder's last."""
    path = Path(named).expanduser()
    if not path.exists():
        raise InputError(f"there is no folder or file {quoted(named, 200)} to be the {setting}")
    return model_files(path)[-1] if path.is_dir() else path


def table_checkpoint(teacher: str) -> Path:
    """The checkpoint of a table that `teacher` names."""
    if not teacher:
        raise InputError("distil needs a teacher: give the folder of a tabular run, as in --set teacher=DIR")
    path = last_checkpoint(teacher, "teacher")
    facts = Checkpoint.load(path, arrays=False).facts
    if facts["model"] != "table":
        raise InputError(f"the teacher must be a table of the learner tabular, and {path} holds a network")
    if facts["games"] < 1:
        raise InputError(f"the teacher {path} has played no games, so it has no values to teach")
    return path
