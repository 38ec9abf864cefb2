"""Compile a kernel once for each board size, and keep it in Numba's cache safely."""

import hashlib
import logging
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

from numba import config, njit, typeof
from numba.core import event

from c4oracle.solver.board import Board
from c4oracle.solver.search.kernel.geometry import GeometryArgument
from c4oracle.solver.search.kernel.intrinsics import OPTIONS

_log = logging.getLogger("c4oracle")
_lock = threading.Lock()
_loaded: dict[tuple[Callable[..., Any], Board], Callable[..., Any]] = {}


@cache
def _source_digest() -> str:
    """Numba only notices edits to a kernel's own file, not to its callees or constants."""
    here = Path(__file__).parent
    sources = [*sorted(here.glob("*.py")), here.parents[1] / "board.py"]
    target = f"{config.CPU_NAME} {config.CPU_FEATURES}".encode()
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources) + target).hexdigest()[:16]


class _Announcer(event.Listener):
    def __init__(self, message: str) -> None:
        self.message: str | None = message

    def on_start(self, _: Any) -> None:
        if self.message:
            _log.warning(self.message)
        self.message = None

    def on_end(self, _: Any) -> None:
        pass


def kernel(function: Callable[..., Any], board: Board, what: str, *example: Any) -> Callable[..., Any]:
    """`function(g, *arguments)` compiled for a board, as a function of arguments typed like `example`."""
    with _lock:
        if (function, board) not in _loaded:
            geometry = GeometryArgument(board)
            signature = tuple(typeof(argument) for argument in (geometry, *example))
            message = f"Compiling the {what} for {board}. This happens once and takes some seconds."
            with event.install_listener("numba:compile", _Announcer(message)):
                compiled = _compile(function, board, signature)
            _loaded[function, board] = lambda *arguments: compiled(geometry, *arguments)
        return _loaded[function, board]


def _compile(function: Callable[..., Any], board: Board, signature: tuple[Any, ...]) -> Any:
    # Numba names cache files after the function. A name for each size and source gives each its own
    # files, so that no process can load another size's code or a stale one.
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    copy.__qualname__ = f"{function.__name__}_{board}_{_source_digest()}"
    try:
        return njit(signature, cache=True, **OPTIONS)(copy)
    except Exception:  # no writable cache folder, a full disk or a damaged file; a real fault is raised below
        _log.debug("the kernel cache failed", exc_info=True)
    try:
        dispatcher = njit(cache=True, **OPTIONS)(copy)
        dispatcher.recompile()  # empties this kernel's cache index
        dispatcher.compile(signature)
    except Exception:
        return njit(signature, **OPTIONS)(copy)
    return dispatcher
