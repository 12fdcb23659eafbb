"""What stands before every handler: admission, login and CSRF checks, and the one table from errors to statuses."""

import asyncio
import logging
from urllib.parse import urlencode

from aiohttp import web
from aiohttp.typedefs import Handler

from spamd.console import access
from spamd.console.access import SESSIONS
from spamd.console.backend import BACKEND, NotFound
from spamd.console.parameters import BadRequest
from spamd.console.rendering import json_response, render
from spamd.errors import SpamdError
from spamd.records.entry import BadId
from spamd.records.quarantine import InUse, NotHeld
from spamd.records.release import NotReleased
from spamd.training.quotas import Refused

log = logging.getLogger(__name__)

MAX_FORM_BYTES = 2**16
MAX_PASTED_BYTES = 2**24

_OPEN_PATHS = {"/healthz", "/metrics", "/login", "/console.css", "/icon.svg"}
_STATUSES: dict[type[Exception], int] = {
    BadRequest: 400,
    BadId: 404,
    NotFound: 404,
    NotHeld: 404,
    InUse: 409,
    Refused: 422,
    NotReleased: 502,
    TimeoutError: 408,
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none';"
        " frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Server": "spamd",
}


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(await _admit(request))
    except web.HTTPError as error:
        headers = {name: value for name, value in error.headers.items() if name in ("Allow", "WWW-Authenticate")}
        response = _failure(request, error.status, (error.text or "").removeprefix(f"{error.status}: "))
        response.headers.update(headers)
        return response
    except (SpamdError, OSError) as error:
        status = _STATUSES.get(type(error), 503)
        if status == 503 and not isinstance(error, ConnectionError):
            log.warning("the console could not answer %s: %s", request.path, error)
        if status == 503 and not request.get(access.IS_ADMIN):
            return _failure(request, status, "the console cannot work just now; the daemon's log says why")
        return _failure(request, status, str(error) or "the request took too long to arrive")


async def _admit(request: web.Request) -> web.Request:
    config = request.app[BACKEND].config
    if not request.transport or not config.console.admits(request.transport.get_extra_info("peername")):
        raise web.HTTPForbidden(text="your address is not in console.allowed_clients")
    if request.path != "/healthz" and not access.is_our_host(request, config):
        raise web.HTTPMisdirectedRequest(text="the console does not go by this name; add it to console.hosts")
    is_reading = request.method in ("GET", "HEAD")
    if not is_reading and access.is_cross_site(request):
        raise web.HTTPForbidden(text="this request came from another site")
    if request.path in _OPEN_PATHS:
        return request if is_reading else await _with_form(request, MAX_FORM_BYTES)

    token = access.current_token(config)
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "bearer" and access.is_same_secret(given, token) and (is_reading or _is_api(request)):
        request[access.IS_ADMIN] = True
        return request
    session = request.app[SESSIONS].of(request, token)
    if _is_api(request) and not (session and is_reading):
        raise web.HTTPUnauthorized(
            text=f"send the token from {access.TOKEN_FILE} as 'Authorization: Bearer TOKEN'",
            headers={"WWW-Authenticate": "Bearer"},
        )
    if not session:
        wanted = f"?{urlencode({'next': request.raw_path})}" if is_reading and request.path != "/" else ""
        raise web.HTTPSeeOther(f"/login{wanted}")
    request[access.SESSION], request[access.IS_ADMIN] = session, True
    if not is_reading:
        request = await _with_form(request, MAX_FORM_BYTES + MAX_PASTED_BYTES * (request.path == "/scan"))
        if not access.is_same_secret(str((await request.post()).get("csrf", "")), session.csrf):
            raise web.HTTPForbidden(text="this form is out of date; go back, reload the page and try again")
    return request


async def _with_form(request: web.Request, most: int) -> web.Request:
    request = request.clone(client_max_size=most)
    try:
        async with asyncio.timeout(request.app[BACKEND].config.limits.idle_seconds):
            await request.post()
    except (ValueError, LookupError):
        raise BadRequest("the form cannot be read") from None
    return request


def _is_api(request: web.Request) -> bool:
    return request.path.startswith("/api/")


def _failure(request: web.Request, status: int, text: str) -> web.Response:
    if _is_api(request):
        return json_response({"error": text}, status)
    return render(request, "error.html", status=status, problem=text)
