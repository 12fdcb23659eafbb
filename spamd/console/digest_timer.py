"""Sends the digests once a day in the daemon. A failure is logged, and tried again."""

import asyncio
import logging
from collections.abc import Callable

from spamd.base.printable import printable
from spamd.config import Config
from spamd.console.digest import last_due, send_digests

log = logging.getLogger(__name__)

CLOCK_SECONDS, RETRY_SECONDS = 60, 900


async def send_daily(current_config: Callable[[], Config]) -> None:
    done = 0.0
    while True:
        config, pause = current_config(), CLOCK_SECONDS
        if config.digest.url and (due := last_due(config)) != done:  # A reload may have turned them off.
            if await asyncio.to_thread(_send_all, config, due):
                done = due
            else:
                pause = RETRY_SECONDS
        await asyncio.sleep(pause)


def _send_all(config: Config, due: float) -> bool:
    """False if it is worth trying again today."""
    try:
        results = list(send_digests(config, due))
    except Exception as error:
        log.warning("digests not sent, and tried again in %d minutes: %s", RETRY_SECONDS // 60, error)
        return False
    for sent in results:
        outcome = f"refused: {sent.refusal}" if sent.refusal else "sent"
        log.info("%s", printable(f"digest of {sent.held} held messages for {sent.recipient} {outcome}"))
    return not any(sent.refusal and sent.refusal.startswith("4") for sent in results)
