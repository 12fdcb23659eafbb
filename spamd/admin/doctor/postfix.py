"""Checks the Postfix on this machine, as `postconf` shows it. Without one there is no result."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator

from spamd.admin.doctor.results import Result, broken, ok, warning
from spamd.config import Config
from spamd.config.values import Address

WAIT_SECONDS = 20
# main.cf's setting, a service's own, and the FILTER action of an access or header table that is written inline.
_FILTER = re.compile(r"(?:\bcontent_filter\s*=|\bFILTER\s)\s*([^\s,}]+)")
_SUBMISSION = re.compile(r"(?m)^((?:\S+:)?(?:submissions?|smtps|587|465))\s+inet\s(.*)")
_MILTERS = re.compile(r"(?m)^smtpd_milters =(.*)")
_OWN_MILTERS = re.compile(r"\bsmtpd_milters ?=(.*?)(?: -o |$)")
_SIZE_LIMIT = re.compile(r"(?m)^message_size_limit = (\d+)")
_WORD = re.compile(r"[^\s,{}=]+")
# Either may follow a transport's name and `inet:`.
_HOST_AND_PORT = re.compile(r"(?:\[(?:IPv6:)?([^]]+)\]|([\w.-]+)):(\d+)$")
_SOCKET = re.compile(r"\bunix:(.+)")
_EVERY_ADDRESS = ("0.0.0.0", "::")


def check_postfix(config: Config) -> Iterator[Result]:
    if not (postconf := shutil.which("postconf", path=f"{os.environ.get('PATH', '')}:/usr/sbin")):
        return
    try:
        main, master = (
            subprocess.run([postconf, option], capture_output=True, timeout=WAIT_SECONDS, errors="replace").stdout
            for option in ("-nx", "-Mx")
        )
    except subprocess.TimeoutExpired:
        yield warning("postconf did not answer, so nothing is checked")
        return
    if _names(config.proxy.listen, _FILTER.findall(main + master)):
        text = f"its content_filter leads to {config.proxy.listen}"
        if config.proxy.queued:
            yield ok(f"{text}, which never rejects")
        else:
            yield broken(
                f"{text}, but proxy.mode is before-queue, so a rejection could bounce to a forged sender",
                "Set proxy: {mode: after-queue}, and restart spamd.",
            )
    words = _WORD.findall(main + master)
    doors = [door for door in (config.milter.listen, config.proxy.listen) if door]
    if any(_names(door, words) for door in doors):
        yield from _check_size(config, main)
        yield from _check_submission(config, main, master)
    elif main and doors and all(door.is_local for door in doors):
        yield warning(
            f"none of its settings leads to {' or '.join(map(str, doors))}, so no mail is filtered there",
            "Connect it, as spamd init shows with --steps-only.",
        )


def _check_size(config: Config, main: str) -> Iterator[Result]:
    if (limit := _SIZE_LIMIT.search(main)) and not 0 < int(limit[1]) <= config.limits.message_size:
        yield warning(
            "it takes larger mail than limits.message_size, which spamd would then refuse or keep deferring",
            "Lower Postfix's message_size_limit, or raise limits.message_size.",
        )


def _check_submission(config: Config, main: str, master: str) -> Iterator[Result]:
    for name, options in _SUBMISSION.findall(master):
        milters = _OWN_MILTERS.search(options) or _MILTERS.search(main)
        if not _names(config.milter.listen, _WORD.findall(milters[1] if milters else "")):
            yield warning(
                f"mail on its {name} port does not pass the milter, so a stolen login is not stopped",
                "Set milter.listen, and add it to that service's smtpd_milters, as spamd init shows.",
            )


def _names(listen: Address | None, targets: list[str]) -> bool:
    return listen is not None and any(_leads_to(target, listen) for target in targets)


def _leads_to(target: str, listen: Address) -> bool:
    if listen.path:  # Postfix names a socket from inside its queue folder.
        return bool((found := _SOCKET.search(target)) and str(listen.path).endswith(found[1]))
    if not (found := _HOST_AND_PORT.search(target)):
        return False
    named = Address(found[1] or found[2], int(found[3]))
    is_same_host = named.host == listen.host or (named.is_local and (listen.is_local or listen.host in _EVERY_ADDRESS))
    return named.port == listen.port and is_same_host
