"""The pages behind a digest's links, on a port of their own, which serves nothing else.

Only a POST changes anything, since link scanners follow every link in a mail.
"""

import asyncio
import logging
import socket
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from spamd.console.backend import BACKEND, ConsoleService
from spamd.console.digest import is_theirs_to_release
from spamd.console.digest_timer import send_daily
from spamd.console.door import WebDoor
from spamd.console.guard import with_form
from spamd.console.links import BadLink, link_key, recipient_of
from spamd.console.parameters import BadRequest
from spamd.console.rendering import page
from spamd.errors import SpamdError
from spamd.message.addresses import normal_address
from spamd.records.entry import BadId, Entry
from spamd.records.quarantine import InUse, NotHeld, Quarantine

log = logging.getLogger(__name__)

PAGE_ROWS = 100
_GONE = "this message is no longer held for you; it was delivered or deleted, or it has expired"
_TROUBLE = "that cannot be done just now, and the mail is still held; try again later"

routes = web.RouteTableDef()
_PATH = r"/{token:[\w-]+\.\w{32}}"


class DigestDoor(WebDoor):
    """While it is open, digests are sent."""

    def __init__(self, service: ConsoleService) -> None:
        app = web.Application(middlewares=[_guard])
        app.add_routes(routes)
        super().__init__(service, app)

    async def start(self, listener: socket.socket) -> asyncio.Server:
        self._sending = asyncio.create_task(send_daily(lambda: self._service.config))
        return await super().start(listener)

    async def drain(self) -> None:
        self._sending.cancel()
        await super().drain()


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    """No error shows the site's insides."""
    peer = request.transport and request.transport.get_extra_info("peername")
    if not request.transport or not request.app[BACKEND].config.digest.admits(peer):
        return _page(request, 403, "this page cannot be reached from your network")
    try:
        return await handler(request)
    except web.HTTPError as error:
        return _page(request, error.status, "there is no such page; check that the whole link was copied")
    except BadLink as error:
        return _page(request, 403, str(error))
    except BadRequest as error:
        return _page(request, 400, str(error))
    except (NotHeld, BadId):
        return _page(request, 404, _GONE, chosen=True)
    except InUse:
        return _page(request, 409, "this message is being delivered right now", chosen=True)
    except (SpamdError, OSError) as error:
        log.warning("a link in a digest failed: %s", error)
        return _page(request, 503, _TROUBLE)


@routes.get(_PATH)
async def show(request: web.Request) -> web.Response:
    backend, recipient = request.app[BACKEND], await _recipient(request)
    if "id" in request.query:
        entry, _ = await _held_for(request, recipient)
        return _page(request, recipient=recipient, entries=[entry], chosen=True)
    entries = await backend.blocking(lambda: Quarantine(backend.config).held_for(recipient))
    start = int(skip) if (skip := request.query.get("skip", "")[:9]).isdecimal() else 0
    end = start + PAGE_ROWS
    notice = "" if entries else "nothing is held for you"
    return _page(request, 200, notice, recipient=recipient, entries=entries[start:end], more=end * (end < len(entries)))


@routes.post(_PATH)
async def act(request: web.Request) -> web.Response:
    backend, recipient = request.app[BACKEND], await _recipient(request)
    entry, spellings = await _held_for(request, recipient)
    task = (await (await with_form(request, backend.config)).post()).get("do")
    if not is_theirs_to_release(entry):
        return _page(request, 403, "only your mail admin can release or delete this message", chosen=True)
    if task == "delete":
        await backend.discard(entry.id, spellings)
        return _page(request, 200, "the message is deleted", chosen=True)
    if task != "release":
        raise BadRequest("use one of the page's buttons")
    if (await backend.release(entry.id, spellings)).refused:
        return _page(request, 503, _TROUBLE, chosen=True)
    return _page(request, 200, "the message is on its way to you", chosen=True)


async def _recipient(request: web.Request) -> str:
    backend = request.app[BACKEND]
    return recipient_of(await backend.blocking(lambda: link_key(backend.config)), request.match_info["token"])


async def _held_for(request: web.Request, recipient: str) -> tuple[Entry, list[str]]:
    """With the recipient's address as the envelope spells it. Another's mail looks like mail that is gone."""
    entry = await request.app[BACKEND].held(request.query.get("id", ""))
    if spellings := [name for name in entry.envelope.recipients if normal_address(name) == recipient]:
        return entry, spellings
    raise NotHeld(_GONE)


def _page(request: web.Request, status: int = 200, notice: str = "", **values: Any) -> web.Response:
    defaults = {"recipient": None, "entries": (), "chosen": False, "more": 0, "token": request.match_info.get("token")}
    return page("recipient.html", status, notice=notice, is_theirs_to_release=is_theirs_to_release, **defaults | values)
