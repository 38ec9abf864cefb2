"""The routes of the browser board, and the limits on a request."""

import inspect
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import TypeAlias

import anyio
from starlette.applications import Starlette
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from c4oracle.cli.web.addresses import Hosts
from c4oracle.cli.web.api import Answers
from c4oracle.rl_eval import AgentError
from c4oracle.solver import C4OracleError, InputError, SearchTimeoutError
from c4oracle.solver.common.text import quoted

# The requests that the server refuses, and the form of its errors.

MAX_URL = 8192
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
"""Sent with every response."""


def error_response(status: HTTPStatus, reason: str) -> Response:
    """`{"error": reason}`."""
    without_surrogates = reason.encode(errors="replace").decode()
    return JSONResponse({"error": without_surrogates}, status.value, HEADERS)


def guarded(app: ASGIApp, hosts: Hosts) -> ASGIApp:
    """The app, behind the checks that hold for every route."""

    async def check_then_serve(scope: Scope, receive: Receive, send: Send) -> None:
        refusal = _refusal(Request(scope), hosts) if scope["type"] == "http" else None
        responder = refusal or app
        await responder(scope, receive, send)

    return check_then_serve


def _refusal(request: Request, hosts: Hosts) -> Response | None:
    headers = request.headers
    host = headers.get("host", "")
    path = request.scope["path"]
    url_length = len(path) + len(request.scope["query_string"])
    has_body = headers.get("content-length", "0") != "0" or "transfer-encoding" in headers
    is_from_another_site = headers.get("sec-fetch-site") in ("cross-site", "same-site")

    if not hosts.include(host):
        return error_response(HTTPStatus.BAD_REQUEST, f"the Host {quoted(host)} is not this server's; see --allow-host")
    if url_length > MAX_URL:
        return error_response(
            HTTPStatus.REQUEST_URI_TOO_LONG, f"the URL is longer than the limit of {MAX_URL:,} characters"
        )
    if request.method not in ("GET", "HEAD"):
        return error_response(HTTPStatus.METHOD_NOT_ALLOWED, "use GET, with the parameters in the URL")
    if has_body:
        return error_response(
            HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "a request takes no body; put the parameters in the URL"
        )
    if is_from_another_site and path.startswith("/api/"):
        return error_response(HTTPStatus.FORBIDDEN, "pages of other sites may not use this API")
    return None


# The routes.

MAX_REQUESTS = 32
_STATIC = Path(__file__).with_name("static")
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

Endpoint: TypeAlias = Callable[[Request], Awaitable[Response]]
Answerer: TypeAlias = Callable[..., Awaitable[Mapping[str, object]]]
"""A method of `Answers`. Its parameters are those of its route."""


def make_app(answers: Answers, hosts: Hosts, time_limit: float) -> ASGIApp:
    """The page and its API. `time_limit` is the seconds that each request may take."""
    api = _Api(time_limit, answers.queue_of)
    routes = [
        Route("/api/info", api.endpoint(answers.info)),
        Route("/api/analysis", api.endpoint(answers.analysis)),
        Route("/api/move", api.endpoint(answers.move)),
        Route("/api/studies", api.endpoint(answers.studies)),
        Route("/", _file_endpoint(_STATIC / "index.html")),
    ]
    for path in _STATIC.iterdir():
        if path.suffix in _MEDIA_TYPES:
            routes.append(Route(f"/{path.name}", _file_endpoint(path)))
    return guarded(Starlette(routes=routes, exception_handlers={HTTPException: _not_found}), hosts)


def _file_endpoint(path: Path) -> Endpoint:
    content = path.read_bytes()

    async def send_file(_: Request) -> Response:
        return Response(content, headers=HEADERS, media_type=_MEDIA_TYPES[path.suffix])

    return send_file


async def _not_found(request: Request, _: Exception) -> Response:
    path = quoted(request.scope["path"])
    return error_response(
        HTTPStatus.NOT_FOUND, f"there is no {path}; the API is /api/info, /api/analysis, /api/move and /api/studies"
    )


class _Api:
    """Makes endpoints that limit the requests open at once: in each agent's queue, and outside any."""

    def __init__(self, time_limit: float, queue_of: Callable[[str], str | None]) -> None:
        self._time_limit = time_limit
        self._queue_of = queue_of
        self._running: Counter[str | None] = Counter()

    def endpoint(self, answerer: Answerer) -> Endpoint:
        parameters = list(inspect.signature(answerer).parameters)

        async def respond(request: Request) -> Response:
            queue = self._queue_of(request.query_params.get("agent", ""))
            refusal = _refuse_strange_parameters(request.query_params, parameters) or self._refuse_if_busy(queue)
            if refusal:
                return refusal
            self._running[queue] += 1
            try:
                return await self._answer_in_time(answerer, request)
            finally:
                self._running[queue] -= 1

        return respond

    def _refuse_if_busy(self, queue: str | None) -> Response | None:
        if self._running[queue] < MAX_REQUESTS:
            return None
        state = "running" if queue is None else f"waiting for {queue}"
        return error_response(
            HTTPStatus.TOO_MANY_REQUESTS, f"{MAX_REQUESTS} requests are already {state}; try again soon"
        )

    async def _answer_in_time(self, answerer: Answerer, request: Request) -> Response:
        """The work is cancelled at the time limit, or when the client leaves."""
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_cancel_when_client_leaves, request, tasks.cancel_scope)
            try:
                with anyio.move_on_after(self._time_limit):
                    return await _answer(answerer, request.query_params)
            finally:
                tasks.cancel_scope.cancel()
        return error_response(
            HTTPStatus.GATEWAY_TIMEOUT, f"no answer within the time limit of {self._time_limit:g} s; see --time-limit"
        )


def _refuse_strange_parameters(query: QueryParams, parameters: list[str]) -> Response | None:
    for name in query:
        if name not in parameters or len(query.getlist(name)) > 1:
            known = ", ".join(parameters) or "nothing"
            return error_response(HTTPStatus.BAD_REQUEST, f"{quoted(name)} is unknown or repeated; it takes {known}")
    return None


async def _cancel_when_client_leaves(request: Request, scope: anyio.CancelScope) -> None:
    message = await request.receive()
    while message["type"] != "http.disconnect":
        message = await request.receive()
    scope.cancel()


async def _answer(answerer: Answerer, query: QueryParams) -> Response:
    try:
        return JSONResponse(await answerer(**query), headers=HEADERS)
    except C4OracleError as error:
        return error_response(_status_of(error), str(error))


def _status_of(error: C4OracleError) -> HTTPStatus:
    if isinstance(error, SearchTimeoutError):
        return HTTPStatus.GATEWAY_TIMEOUT
    is_clients_fault = isinstance(error, InputError) and not isinstance(error, AgentError)
    return HTTPStatus.BAD_REQUEST if is_clients_fault else HTTPStatus.INTERNAL_SERVER_ERROR
