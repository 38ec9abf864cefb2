"""Last words for a worker of `multiprocessing`, such as a DataLoader's, which ends without running `atexit`."""

import os
import signal
import sys
import threading
import weakref
from collections.abc import Callable
from types import FrameType

_methods: list[weakref.WeakMethod[Callable[[], None]]] = []
_prepared_process: int | None = None


def call_at_exit(method: Callable[[], None]) -> bool:
    """If this process is such a worker, call a method when it ends or is terminated. Returns whether it is one."""
    global _prepared_process
    multiprocessing = sys.modules.get("multiprocessing")  # a worker has imported it
    if multiprocessing is None or multiprocessing.parent_process() is None:
        return False
    if _prepared_process != os.getpid():
        _prepared_process = os.getpid()
        _methods.clear()
        _prepare()
    _methods[:] = [reference for reference in _methods if reference() is not None]
    _methods.append(weakref.WeakMethod(method))
    return True


def _prepare() -> None:
    from multiprocessing.util import Finalize

    Finalize(None, _call_all, exitpriority=0)
    can_set_handlers = threading.current_thread() is threading.main_thread()
    if can_set_handlers and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _on_terminate)  # leaving `with Pool()` sends it


def _call_all() -> None:
    for reference in _methods.copy():
        method = reference()
        if method is not None:
            method()


def _on_terminate(_signal: int, _frame: FrameType | None) -> None:
    """A handler interrupts its thread, which may hold the locks that the methods need. So another calls them."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_call_all_and_end).start()


def _call_all_and_end() -> None:
    try:
        _call_all()
    finally:
        if _is_data_loader_worker():
            os._exit(0)  # as PyTorch's own handler would: its loader takes any other end for a crash
        os.kill(os.getpid(), signal.SIGTERM)


def _is_data_loader_worker() -> bool:
    torch_data = sys.modules.get("torch.utils.data")
    return torch_data is not None and torch_data.get_worker_info() is not None
