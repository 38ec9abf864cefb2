"""The HTTP side of the browser board: routes, guards and time limits."""

import inspect
import ipaddress
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import anyio
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from c4oracle.cli.web.answers import Answers
from c4oracle.rl_eval import AgentError
from c4oracle.solver import C4OracleError, InputError, SearchTimeoutError
from c4oracle.solver.common.progress import watching
from c4oracle.solver.common.text import quoted

MAX_URL, MAX_REQUESTS = 8192, 32
_STATIC = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Endpoint = Callable[[Request], Awaitable[Response]]


def _error(status: int, reason: str) -> Response:
    return JSONResponse({"error": reason.encode(errors="replace").decode()}, status, _HEADERS)


def _is_ours(header: str, hosts: Sequence[str]) -> bool:
    """Another site can point a name of its own at this address, so an unknown name is refused."""
    try:
        name = urlsplit(f"//{header}").hostname or ""
        if "@" not in header and name in ("localhost", *(host.lower() for host in hosts if host)):
            return True
        return "@" not in header and (ipaddress.ip_address(name).is_loopback or hosts[0] in ("0.0.0.0", "::", ""))
    except ValueError:
        return False


def _refusal(request: Request, hosts: Sequence[str]) -> Response | None:
    headers, path = request.headers, request.scope["path"]
    if not _is_ours(headers.get("host", ""), hosts):
        return _error(400, f"the Host {quoted(headers.get('host', ''))} is not this server's; see --allow-host")
    if len(path) + len(request.scope["query_string"]) > MAX_URL:
        return _error(414, f"the URL is longer than the limit of {MAX_URL:,} characters")
    if request.method not in ("GET", "HEAD"):
        return _error(405, "use GET, with the parameters in the URL")
    if headers.get("content-length", "0") != "0" or "transfer-encoding" in headers:
        return _error(413, "a request takes no body; put the parameters in the URL")
    if path.startswith("/api/") and headers.get("sec-fetch-site") in ("cross-site", "same-site"):
        return _error(403, "pages of other sites may not use this API")
    return None


async def _within(seconds: float, request: Request, work: Callable[[], Any]) -> Any:
    """Run in a thread. A search stops at the limit, or when the client leaves; a stuck agent is left behind."""
    deadline, stop = time.monotonic() + seconds, threading.Event()
    late = SearchTimeoutError(f"no answer within the time limit of {seconds:g} s; see --time-limit")
    outcome: list[Any] = []

    def check(_: float | None) -> None:
        if stop.is_set() or time.monotonic() > deadline:
            raise late

    def run() -> None:
        try:
            with watching(check):
                outcome.append(work())
        except Exception as error:
            outcome.append(error)

    threading.Thread(target=run, daemon=True).start()
    try:
        pause = 0.001
        while not outcome and time.monotonic() < deadline and not await request.is_disconnected():
            await anyio.sleep(pause := min(1.5 * pause, 0.05))
    finally:
        stop.set()
    result = outcome[0] if outcome else late
    if isinstance(result, Exception):
        raise result
    return result


def make_app(answers: Answers, hosts: Sequence[str], seconds: float) -> ASGIApp:
    """`hosts` is the address listened on, then any other names for it."""
    running = 0

    def api(answer: Callable[..., dict[str, Any]]) -> Endpoint:
        names = list(inspect.signature(answer).parameters)

        async def endpoint(request: Request) -> Response:
            nonlocal running
            query = request.query_params
            for name in query:
                if name not in names or len(query.getlist(name)) > 1:
                    return _error(
                        400, f"{quoted(name)} is unknown or repeated; it takes {', '.join(names) or 'nothing'}"
                    )
            if running >= MAX_REQUESTS:
                return _error(429, f"{MAX_REQUESTS} requests are already running; try again soon")
            running += 1
            try:
                return JSONResponse(await _within(seconds, request, lambda: answer(**query)), headers=_HEADERS)
            except SearchTimeoutError as error:
                return _error(504, str(error))
            except C4OracleError as error:
                return _error(
                    400 if isinstance(error, InputError) and not isinstance(error, AgentError) else 500, str(error)
                )
            finally:
                running -= 1

        return endpoint

    def static(path: Path) -> Endpoint:
        content = path.read_bytes()

        async def endpoint(_: Request) -> Response:
            return Response(content, headers=_HEADERS, media_type=_TYPES[path.suffix])

        return endpoint

    async def not_found(request: Request, _: Exception) -> Response:
        return _error(
            404, f"there is no {quoted(request.scope['path'])}; the API is /api/info, /api/analysis and /api/move"
        )

    routes = [
        Route(f"/api/{answer.__name__}", api(answer)) for answer in (answers.info, answers.analysis, answers.move)
    ]
    routes += [Route(f"/{path.name}", static(path)) for path in _STATIC.iterdir() if path.suffix in _TYPES]
    app = Starlette(
        routes=[Route("/", static(_STATIC / "index.html")), *routes], exception_handlers={HTTPException: not_found}
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        refusal = _refusal(Request(scope), hosts) if scope["type"] == "http" else None
        await (refusal or app)(scope, receive, send)

    return guarded
