"""Finding the table that `distil` learns from. It needs no PyTorch."""

from pathlib import Path

from c4oracle.rl_eval.agents.checkpoints import Checkpoint
from c4oracle.rl_eval.agents.names import model_files
from c4oracle.solver import InputError
from c4oracle.solver.common.text import quoted


def table_checkpoint(teacher: str) -> Path:
    """The checkpoint of a table that `teacher` names: itself, or a folder's last."""
    if not teacher:
        raise InputError("distil needs a teacher: give the folder of a tabular run, as in --set teacher=DIR")
    path = Path(teacher).expanduser()
    if not path.exists():
        raise InputError(f"there is no folder or file {quoted(teacher, 200)} to be the teacher")
    if path.is_dir():
        path = model_files(path)[-1]
    facts = Checkpoint.load(path, arrays=False).facts
    if facts["model"] != "table":
        raise InputError(f"the teacher must be a table of the learner tabular, and {path} holds a network")
    if facts["games"] < 1:
        raise InputError(f"the teacher {path} has played no games, so it has no values to teach")
    return path
