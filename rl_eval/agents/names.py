"""The text of an AGENT argument: its own settings, and the model files that it stands for."""

import os
import re
import shutil
import zipfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from c4oracle.rl_eval.agents import checkpoints
from c4oracle.rl_eval.agents.builtin_names import FOLDER_MAY_HIDE, is_built_in
from c4oracle.rl_eval.agents.external import engine
from c4oracle.rl_eval.agents.models.formats import MODEL_SUFFIXES, SB3_SUFFIX
from c4oracle.rl_eval.agents.models.onnx import onnx_board
from c4oracle.rl_eval.agents.settings import SETTINGS
from c4oracle.rl_eval.core.agent import Agent, AgentError
from c4oracle.solver import Board

AgentLike: TypeAlias = Any
"""An Agent, a callable, a PyTorch module, a path, or the text of an AGENT argument."""

_AGENTS_SUFFIXES = (*MODEL_SUFFIXES, ".py", ".data", ".onnx_data")
MAX_FOLDER_DEPTH = 6
MAX_FOLDERS = 10_000
_SETTING = re.compile(r"\+(" + "|".join(name.replace("_", "[-_]") for name in SETTINGS) + ")=")


def split_settings(text: str) -> tuple[str, dict[str, str]]:
    """What the text names, and the settings that it carries.

    >>> split_settings("net.onnx+encoding=planes+batch-size=8")
    ('net.onnx', {'encoding': 'planes', 'batch_size': '8'})
    """
    source, *parts = _SETTING.split(text)
    names = (name.replace("-", "_") for name in parts[::2])
    return source, dict(zip(names, parts[1::2], strict=True))


def name_of(agent: AgentLike) -> str:
    """What results will call it, as far as that is known before it is loaded."""
    if isinstance(agent, Agent):
        return agent.name
    if isinstance(agent, str | os.PathLike):
        return split_settings(str(agent))[1].get("name", str(agent))
    return str(getattr(agent, "__name__", type(agent).__name__))


def model_files(folder: Path) -> list[Path]:
    """In the order of the numbers in their names. Checkpoints stand for their exports too."""
    files = _models_in(folder)
    if not files:
        raise _no_model_in(folder)
    return files


def nested_model_files(folder: Path) -> list[Path]:
    """Its own model files; or, if it has none, those of all the folders under it, as in a folder of runs."""
    files = _models_in(folder) or [file for inner in _folders_under(folder) for file in _models_in(inner)]
    if not files:
        raise _no_model_in(folder)
    return files


def _no_model_in(folder: Path) -> AgentError:
    hint = f"; for the built-in agent, write {folder}:temperature=0" if str(folder) in FOLDER_MAY_HIDE else ""
    return AgentError(f"the folder {folder} holds no model file ({', '.join(MODEL_SUFFIXES)}){hint}")


def _folders_under(top: Path) -> list[Path]:
    """Each once, however links lead to it. Hidden ones are left out."""
    found = {top.resolve(): top}
    level = [top]
    for _ in range(MAX_FOLDER_DEPTH):
        inner = [path for folder in level for path in folder.iterdir() if _is_open_folder(path)]
        inner.sort(key=lambda path: (path.is_symlink(), path))
        level = [path for path in inner if found.setdefault(path.resolve(), path) is path]
        if len(found) > MAX_FOLDERS:
            raise AgentError(f"{top} holds more than {MAX_FOLDERS:,} folders; name the runs' own folders")
    return sorted(found.values(), key=lambda path: [_with_padded_numbers(Path(part)) for part in path.parts])


def _is_open_folder(path: Path) -> bool:
    return not path.name.startswith(".") and path.is_dir() and os.access(path, os.R_OK | os.X_OK)


def _models_in(folder: Path) -> list[Path]:
    files = [path for path in folder.iterdir() if path.suffix.lower() in MODEL_SUFFIXES and not _is_other_zip(path)]
    exports = {path.with_suffix(".onnx") for path in files if path.suffix == checkpoints.SUFFIX}
    return sorted((path for path in files if path not in exports), key=_with_padded_numbers)


def _is_other_zip(path: Path) -> bool:
    """Whether it is a sound archive with no Stable-Baselines3 policy, such as one of logs."""
    if path.suffix.lower() != SB3_SUFFIX:
        return False
    with suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(path) as archive:
        return "policy.pth" not in archive.namelist()
    return False


def _with_padded_numbers(path: Path) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), path.name)


def _path_named_by(agent: AgentLike) -> Path | None:
    if not isinstance(agent, str | os.PathLike):
        return None
    source, _ = split_settings(str(agent))
    return Path(source) if os.path.exists(source) and not is_built_in(source) else None


def expand_folders(agents: Iterable[AgentLike]) -> list[AgentLike]:
    """Replace each folder by its model files, with the folder's settings."""
    expanded = []
    for agent in agents:
        path = _path_named_by(agent)
        if path is None or not path.is_dir():
            expanded.append(agent)
            continue
        source, _ = split_settings(str(agent))
        settings = str(agent).removeprefix(source)
        expanded += [f"{file}{settings}" for file in nested_model_files(path)]
    return expanded


def files_of(agents: Iterable[AgentLike], settings: Mapping[str, Any]) -> list[str]:
    """Every path that the agents are named by, which no output may replace. Some name no file."""
    texts = [settings.get("model")]
    for agent in agents:
        if isinstance(agent, str | os.PathLike):
            source, own_settings = split_settings(str(agent))
            texts += [source, own_settings.get("model")]
    return [path for text in texts if isinstance(text, str) for path in _paths_in(text)]


def _paths_in(text: str) -> list[str]:
    if text.startswith(engine.PREFIX):
        program, *arguments = engine.command_words(text.removeprefix(engine.PREFIX))
        return [shutil.which(program) or program, *(argument.rpartition("=")[2] for argument in arguments)]
    return [text, text.partition("(")[0].rpartition(":")[0]]


def may_be_an_agents(path: str) -> bool:
    """Whether a file is there that any agent might need: a model, its weights, or Python code."""
    return Path(path).suffix.lower() in _AGENTS_SUFFIXES and os.path.isfile(os.path.expanduser(path))


def board_of(agents: Iterable[AgentLike]) -> Board | None:
    """The board of the first agent that is made for one."""
    return next(filter(None, map(_board_made_for, agents)), None)


def _board_made_for(agent: AgentLike) -> Board | None:
    if isinstance(agent, Agent):
        return agent.board
    path = _path_named_by(agent)
    if path is None:
        return None
    if path.is_dir():
        path = nested_model_files(path)[-1]
    if path.suffix.lower() == checkpoints.SUFFIX:
        return checkpoints.board_in(path)
    if path.suffix.lower() == ".onnx":
        return onnx_board(path)
    return None
