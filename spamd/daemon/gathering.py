"""Has a busy worker take its messages in groups. One that comes to a quiet worker never waits. Nothing here fails.

A group goes through each step of the scan, and of its protocol, together, which keeps code and tables in the CPU's
caches. Left alone, each turn of the loop would hold only a few messages, and all at different steps.
"""

import asyncio

CROWD = 3
"""A worker is busy while its groups have this many messages."""
BUSY_SECONDS = 0.2
GAP_SECONDS = 0.002
"""A busy worker's group is closed once no message has joined it for this long."""
ENOUGH = 16


class Gathering:
    def __init__(self) -> None:
        self._size = 0
        self._closed: asyncio.Event | None = None
        self._busy_until = 0.0

    async def join(self) -> None:
        self._size += 1
        if self._size == 1:
            loop = asyncio.get_running_loop()
            if loop.time() < self._busy_until:
                self._closed = asyncio.Event()
                self._close_unless_grown(0)
            else:
                loop.call_soon(self._close)
        if self._closed:
            await self._closed.wait()

    def _close_unless_grown(self, earlier_size: int) -> None:
        if earlier_size < self._size < ENOUGH:
            asyncio.get_running_loop().call_later(GAP_SECONDS, self._close_unless_grown, self._size)
        else:
            self._close()

    def _close(self) -> None:
        self._busy_until = asyncio.get_running_loop().time() + BUSY_SECONDS if self._size >= CROWD else 0.0
        if self._closed:
            self._closed.set()
        self._size, self._closed = 0, None
