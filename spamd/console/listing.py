"""The Lists page, and changes to the console's entries. An entry that would do harm is first put as a question."""

import logging
from pathlib import Path
from typing import Literal, NamedTuple

from aiohttp import web
from msgspec import Struct
from yarl import URL

from spamd.console.backend import BACKEND, Backend
from spamd.console.harm import harm_of, site_domains
from spamd.console.parameters import MAX_ADDRESS_CHARS, BadRequest, convert
from spamd.console.rendering import local_path, notify, redirect, render, reporting_failure
from spamd.errors import SpamdError
from spamd.message.addresses import domain_of, normal_address
from spamd.records.entry import Entry
from spamd.records.query import Query
from spamd.rules.console_lists import FILE as CONSOLE_FILE
from spamd.rules.console_lists import Kind, is_plain_address, lists_path, parse_entry, read_entries, set_entry
from spamd.rules.traits.names import is_free_mail
from spamd.scan.lists import Listing, Lists, console_sources

log = logging.getLogger(__name__)

MAX_SHOWN = 200  # Of each list. A file may hold 100,000.
RECENT_MESSAGES = 200  # Their recipients show the site's domains where the config names none.

routes = web.RouteTableDef()


class _Change(Struct):
    do: Literal["find", "allow", "block", "remove"]
    entry: str = ""
    back: str = ""
    confirmed: bool = False


class Row(NamedTuple):
    entry: str
    file: Path | None
    """None for the console's own."""
    overruled: str = ""


@routes.get("/lists")
async def lists(request: web.Request) -> web.Response:
    backend, wanted = request.app[BACKEND], request.query.get("find", "").strip().casefold()

    def gather() -> dict[str, tuple[int, list[Row]]]:
        own, in_force = read_entries(backend.config), current_lists(backend)
        found: dict[str, list[Row]] = {"allow": [], "block": []}
        for entry in reversed(own):
            if wanted in entry:
                rows = found[own[entry]]
                rows.append(Row(entry, None, overruling(in_force, entry, own[entry]) if len(rows) < MAX_SHOWN else ""))
        for allowed, entry, file in _in_files(backend).entries():
            if wanted in entry:
                found["allow" if allowed else "block"].append(Row(entry, file))
        return {kind: (len(rows), rows[:MAX_SHOWN]) for kind, rows in found.items()}

    return render(request, "lists.html", lists=await backend.blocking(gather))


@routes.get("/lists/confirm")
async def ask(request: web.Request) -> web.Response:
    change = convert(request.query, _Change)
    return render(
        request,
        "question.html",
        section="/lists",
        question=f"{change.do.capitalize()} {change.entry}?",
        consequence=await _harm(request.app[BACKEND], change),
        answer=f"{change.do.capitalize()} it anyway",
        target="/lists",
        fields={"do": change.do, "entry": change.entry, "confirmed": "true"},
        back=local_path(change.back),
    )


@routes.post("/lists")
async def change_lists(request: web.Request) -> web.Response:
    backend, change = request.app[BACKEND], convert(await request.post(), _Change)
    back = URL(local_path(change.back), encoded=True).without_query_params("entry", *["find"] * (change.do != "remove"))
    if change.do == "find":
        return redirect(str(URL("/lists").with_query(find=change.entry, entry=change.entry)))
    kind = None if change.do == "remove" else change.do
    with reporting_failure(request):
        if not change.confirmed and await _harm(backend, change):
            return redirect(str(URL("/lists/confirm").with_query(do=change.do, entry=change.entry, back=str(back))))
        entry = await backend.blocking(lambda: set_entry(backend.config, change.entry, kind))
        outcome = f"{entry} is now on the {kind}list" if kind else f"{entry} is no longer listed here"
        log.info("console: %s", outcome)
        caveat = await backend.blocking(lambda: _caveat(backend, entry, kind))
        notify(request, "warning" if caveat else "done", f"{outcome}. {caveat}".strip())
        return redirect(str(back))
    return redirect(str(back.update_query(entry=change.entry[:MAX_ADDRESS_CHARS])))


def listable(entry: Entry) -> list[str]:
    """The sender's address, and its domain unless all the world has addresses there."""
    if not is_plain_address(address := normal_address(entry.sender)):
        return []
    domain = domain_of(address)
    return [address] if domain[0] == "." or is_free_mail(domain) else [address, f"@{domain}"]


def _in_files(backend: Backend) -> Lists:
    own = lists_path(backend.config)
    return Lists([source for source in backend.service.scanner.lists.sources if source.file != own])


def current_lists(backend: Backend) -> Lists:
    """With the console's latest entries, which the scanner takes a moment to load. It blocks."""
    return Lists([*_in_files(backend).sources, *console_sources(backend.config)])


def overruling(lists: Lists, entry: str, kind: Kind) -> str:
    rival = lists.rival(entry, kind == "allow")
    return f"{_describe(rival)} wins over this one." if rival else ""


def _caveat(backend: Backend, entry: str, kind: Kind | None) -> str:
    """Why a change does less than it seems to."""
    in_files = _in_files(backend).entries()
    if not kind:
        return next((f"{_describe(each)} remains." for each in in_files if each.entry == entry), "")
    inner = (each for each in in_files if entry[0] == "@" and each.entry.endswith(entry))
    exception = next((each for each in inner if each.allowed != (kind == "allow") and each.entry != entry), None)
    return overruling(current_lists(backend), entry, kind) or (
        f"{_describe(exception)} is more specific, and wins for that sender." if exception else ""
    )


def _describe(listing: Listing) -> str:
    place = "the console" if not listing.file or listing.file.name == CONSOLE_FILE else listing.file
    return f"The entry {listing.entry} on the {'allow' if listing.allowed else 'block'}list in {place}"


async def _harm(backend: Backend, change: _Change) -> str:
    if change.do != "allow" and change.do != "block":
        return ""
    try:
        recent = (await backend.search(Query(), RECENT_MESSAGES, None)).entries
    except (SpamdError, OSError):  # Lists must work without the history.
        recent = []
    try:
        entry = parse_entry(change.entry)
    except SpamdError as error:
        raise BadRequest(str(error)) from None
    return harm_of(entry, change.do, backend.config, site_domains(backend.config, recent))
