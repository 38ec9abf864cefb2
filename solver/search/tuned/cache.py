"""Compile a kernel once for each board size, and keep it in Numba's cache safely."""

import hashlib
import logging
import threading
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any, TypeAlias

import numba
from numba import njit, typeof
from numba.core import event
from numba.core.registry import cpu_target

from c4oracle.solver.board import Board
from c4oracle.solver.common.errors import InputError
from c4oracle.solver.search.tuned.geometry import GeometryArgument
from c4oracle.solver.search.tuned.intrinsics import OPTIONS, NumbaType

Function: TypeAlias = Callable[..., Any]

_DIGEST_LENGTH = 16

_log = logging.getLogger("c4oracle")
_lock = threading.Lock()
_loaded: dict[tuple[Function, Board | None], Function] = {}


def kernel(function: Function, board: Board, what: str, *examples: Any) -> Function:
    """A function compiled for one board size, with its first argument filled in.

    Args:
        function: Its first argument is a `Geometry`.
        board: The size.
        what: Names it in the warning that is logged if it is not in the cache.
        examples: A value of the right type for each of its other arguments.

    Raises:
        InputError: If Numba's compiler is turned off.
    """
    return _load(function, board, what, examples)


def kernel_for_any_board(function: Function, what: str, *examples: Any) -> Function:
    """As `kernel`, for a function that is given the rules when it is called."""
    return _load(function, None, what, examples)


def _load(function: Function, board: Board | None, what: str, examples: tuple[Any, ...]) -> Function:
    if numba.config.DISABLE_JIT:
        raise InputError(f"the {what} cannot run without Numba's compiler: unset NUMBA_DISABLE_JIT")
    with _lock:
        if (function, board) not in _loaded:
            filled_in = [GeometryArgument(board)] if board else []
            signature = tuple(typeof(argument) for argument in (*filled_in, *examples))
            subject = f"{what} for {board}" if board else what
            message = f"Compiling the {subject}. This happens once and takes some seconds."
            with event.install_listener("numba:compile", _Announcer(message)):
                dispatcher = _compile(_named_copy(function, board), signature)
            entry_point = dispatcher.get_overload(signature)  # a call of it skips the choice by type
            _loaded[function, board] = partial(entry_point, *filled_in)
        return _loaded[function, board]


class _Announcer(event.Listener):
    """Logs a message when the first function starts to compile."""

    def __init__(self, message: str) -> None:
        self.message = message
        self.has_announced = False

    def on_start(self, _: Any) -> None:
        if not self.has_announced:
            _log.warning(self.message)
        self.has_announced = True

    def on_end(self, _: Any) -> None:
        pass


def _named_copy(function: Function, board: Board | None) -> Function:
    """Numba names cache files after the function.

    A name for each size, source and CPU gives each its own files, so that no process can load another
    size's code, a stale one, or that of another machine which shares the folder.
    """
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    copy.__qualname__ = f"{function.__name__}_{board or 'any'}_{_digest()}"
    return copy


@cache
def _digest() -> str:
    """Of all that the machine code follows from.

    Numba only notices edits to a kernel's own file, not to its callees or constants. It does tell CPUs apart,
    but two that compile at the same time write to one numbered file.
    """
    search_folder = Path(__file__).parents[1]
    constants = [search_folder.parent / "board.py", search_folder.parent / "scores.py"]
    digest = hashlib.sha256()
    for source in [*sorted(search_folder.glob("*/*.py")), search_folder / "rollouts.py", *constants]:
        digest.update(source.read_bytes())
    digest.update(f"{numba.__version__} {cpu_target.target_context.codegen().magic_tuple()}".encode())
    return digest.hexdigest()[:_DIGEST_LENGTH]


def _compile(function: Function, signature: tuple[NumbaType, ...]) -> Any:
    """Through the cache if that works. A fault in the function itself is raised by the last attempt."""
    try:
        return njit(signature, cache=True, **OPTIONS)(function)
    except Exception:  # a damaged file, a full disk or no writable cache folder
        _log.debug("the kernel cache failed", exc_info=True)
    try:
        return _compile_into_emptied_cache(function, signature)
    except Exception:
        return njit(signature, **OPTIONS)(function)


def _compile_into_emptied_cache(function: Function, signature: tuple[NumbaType, ...]) -> Function:
    dispatcher = njit(cache=True, **OPTIONS)(function)
    dispatcher.recompile()  # empties this kernel's cache index
    dispatcher.compile(signature)
    return dispatcher
