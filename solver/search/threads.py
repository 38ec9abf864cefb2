"""A kernel cannot see Ctrl-C, so long searches run in other threads while the calling one waits."""

import threading
from collections.abc import Callable, Iterable

_POLL_SECONDS = 0.05


def run_in_threads(works: Iterable[Callable[[], None]], stop: Callable[[], None], go_on: Callable[[], bool]) -> None:
    """Give each work a thread, and wait while `go_on` says so. However that ends, call `stop` and join them all."""
    threads = []
    try:
        for work in works:
            thread = threading.Thread(target=work, daemon=True)
            thread.start()
            threads.append(thread)
        for thread in threads:
            while thread.is_alive() and go_on():
                thread.join(_POLL_SECONDS)
    finally:
        stop()
        for thread in threads:
            thread.join()
