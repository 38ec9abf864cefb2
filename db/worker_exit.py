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
    can_set_handlers = sys.platform != "win32" and threading.current_thread() is threading.main_thread()
    if can_set_handlers and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        _listen_for_terminate()  # leaving `with Pool()` sends it


def _listen_for_terminate() -> None:
    """A thread hears the signal, through the pipe to which Python writes each signal's number as it comes.

    A handler alone would not do: it waits for the main thread, which may be asleep on the lock of a pool's queue.
    """
    reader, writer = os.pipe()
    os.set_blocking(writer, False)

    def on_terminate(number: int, _: FrameType | None) -> None:
        os.write(writer, bytes([number]))  # in case asyncio has since taken the pipe's place

    def undo() -> None:
        if signal.getsignal(signal.SIGTERM) is on_terminate:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def listen() -> None:
        while os.read(reader, 1)[0] != signal.SIGTERM or signal.getsignal(signal.SIGTERM) is not on_terminate:
            pass
        _call_all_and_end()

    signal.set_wakeup_fd(writer)
    signal.signal(signal.SIGTERM, on_terminate)
    os.register_at_fork(after_in_child=undo)  # a fork has no such thread, and its signals are its own
    threading.Thread(target=listen, daemon=True).start()


def _call_all() -> None:
    for reference in _methods.copy():
        method = reference()
        if method is not None:
            method()


def _call_all_and_end() -> None:
    import ctypes

    ctypes.pythonapi.PyOS_setsig(signal.SIGTERM, None)  # the default; `signal.signal` serves only the main thread
    try:
        _call_all()
    finally:
        if _is_data_loader_worker():
            os._exit(0)  # as PyTorch's own handler would: its loader takes any other end for a crash
        os.kill(os.getpid(), signal.SIGTERM)


def _is_data_loader_worker() -> bool:
    torch_data = sys.modules.get("torch.utils.data")
    return torch_data is not None and torch_data.get_worker_info() is not None
