"""Running the web server so that Ctrl-C always ends it."""

import logging
import signal
import socket
import threading

import uvicorn
from starlette.types import ASGIApp

from c4oracle.cli.interrupts import raise_dropped_interrupt
from c4oracle.solver import C4OracleError

_GRACE_SECONDS = 1


def run_until_interrupted(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until Ctrl-C, give the open requests a moment, and let the KeyboardInterrupt go on.

    Python waits at exit for every thread but a daemon, and a stuck agent never gives its thread back.
    A thread is a daemon if the one that starts it is, so the server runs in a daemon thread.
    """
    config = uvicorn.Config(
        app, log_level="error", lifespan="off", server_header=False, timeout_graceful_shutdown=_GRACE_SECONDS
    )
    server = uvicorn.Server(config)
    stopped = threading.Event()

    def run() -> None:
        try:
            server.run([listener])
        finally:
            stopped.set()

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
    raise_dropped_interrupt()
    threading.Thread(target=run, daemon=True).start()
    try:
        stopped.wait()
    except KeyboardInterrupt:
        logging.getLogger("uvicorn.error").disabled = True  # it would print a traceback for each request cut off
        server.should_exit = True
        stopped.wait()
        raise
    raise C4OracleError("the server stopped by itself")
