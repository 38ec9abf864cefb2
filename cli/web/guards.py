"""The requests that the server refuses, and the form of its errors."""

from http import HTTPStatus

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from c4oracle.cli.web.addresses import Hosts
from c4oracle.solver.common.text import quoted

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
