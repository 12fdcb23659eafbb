"""Shares the event loop between large messages and everything else. Nothing here fails.

Small mail needs several rounds of the loop, and would wait for each large transfer in every one. So while there is
small mail, a large transfer pauses between its turns.
"""

import asyncio
import time

TURN_BYTES = 2**16
PAUSE_SECONDS = 0.004
"""For each TURN_BYTES, which leaves a transfer 16 MB a second."""
COMPANY_SECONDS = 0.2
"""How long after a small message the next is expected."""
SHARE = 0.05
"""Of the time that the others kept it waiting. A fixed turn would starve large mail on a busy loop."""
MAX_TURN_SECONDS = 0.005

_company_until = 0.0


def note_message(size: int) -> None:
    global _company_until
    if size <= TURN_BYTES:
        _company_until = time.monotonic() + COMPANY_SECONDS


def pause_after(size: int) -> float:
    """In seconds."""
    return PAUSE_SECONDS * (size // TURN_BYTES) if time.monotonic() < _company_until else 0.0


class Turns:
    def __init__(self) -> None:
        self._ends = 0.0

    async def give_way(self) -> None:
        """Call it after each TURN_BYTES."""
        if (left := time.monotonic()) >= self._ends:
            await asyncio.sleep(pause := pause_after(TURN_BYTES))
            back = time.monotonic()
            self._ends = back + min((back - left - pause) * SHARE, MAX_TURN_SECONDS)
