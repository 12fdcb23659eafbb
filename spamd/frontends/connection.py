"""A connection that takes a request, works on it and answers, within the configured limits.

The milter and spamc doors build on it. To both kinds of client a connection that ends without an answer is a
temporary failure, so that is what any unexpected fault becomes.
"""

import asyncio
import logging
import socket
from abc import ABC, abstractmethod
from collections.abc import Coroutine
from typing import Any, ClassVar, cast

from spamd.base.printable import printable
from spamd.errors import SpamdError
from spamd.frontends.clients import Clients
from spamd.frontends.service import Service
from spamd.smtp.deadline import Deadline
from spamd.smtp.outcomes import Refusal
from spamd.smtp.turns import TURN_BYTES, pause_after

SMALL_BYTES = 2**18
"""A message up to this size is taken even when large ones have filled the door's memory."""

log = logging.getLogger(__name__)


def log_fault(error: Exception) -> None:
    log.error("deferring mail: %s", printable(str(error)), exc_info=not isinstance(error, OSError | SpamdError))


class Connection(asyncio.Protocol, ABC):
    transport: asyncio.Transport
    peer: Any

    def __init__(self, clients: Clients) -> None:
        self.clients = clients
        self.service = clients.service
        self.limits = clients.service.config.limits
        self.loop = asyncio.get_running_loop()
        self.heard_at = self.loop.time()
        self.task: asyncio.Task[None] | None = None
        """Set while the client waits for us, which is not held against it."""
        self._deadline = Deadline(self.loop, self._time_out)
        self._held_bytes = 0
        self._is_lost = self._is_paused = self._is_backed_up = False

    @abstractmethod
    def receive(self, data: bytes) -> None:
        """It may be called once more while there is work."""

    @abstractmethod
    def deadline(self) -> float:
        """The loop's time at which to give up on the client."""

    @abstractmethod
    def stop_if_idle(self) -> None: ...

    def turn_away(self, refusal: Refusal) -> None:
        self.transport.close()

    def _time_out(self) -> None:
        log.warning("the %s door hung up on a client: past idle_seconds or transfer_seconds", self.clients.door)
        self.transport.abort()

    def after_work(self) -> None:
        """The work is done, and the connection is still open."""

    def has_room_for(self, size: int) -> bool:
        """Counts `size` as all that this connection now holds."""
        self.clients.held_bytes += size - self._held_bytes
        self._held_bytes = size
        return size <= SMALL_BYTES or not self.clients.is_full

    def work(self, job: Coroutine[Any, Any, None]) -> None:
        self._deadline.suspend()
        self.task = self.loop.create_task(self._run(job))

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.peer = transport.get_extra_info("peername")
        if refusal := self.clients.admit(self, self.peer):
            self.turn_away(refusal)
        else:
            self._deadline.set(self.deadline())

    def data_received(self, data: bytes) -> None:
        if self.transport.is_closing():  # uvloop starts reading even after connection_made has closed.
            return
        self.heard_at = self.loop.time()
        if self.task or len(data) > TURN_BYTES:  # uvloop would read up to 8 MB in one turn.
            self._pause()
            self.loop.call_later(pause_after(len(data)), self._read_on)
        try:
            self.receive(data)
        except Exception as error:
            log_fault(error)
            self.transport.abort()
        if not self.task:
            self._deadline.set(self.deadline())

    def pause_writing(self) -> None:
        self._is_backed_up = True
        self._pause()

    def resume_writing(self) -> None:
        self._is_backed_up = False
        self._read_on()

    def connection_lost(self, error: Exception | None) -> None:
        self._is_lost = True
        self._deadline.cancel()
        if not self.task:
            self._leave()

    def _leave(self) -> None:
        """The client is gone, and so is the work for it, which counted against the limits until now."""
        self.has_room_for(0)
        self.clients.release(self)

    async def _run(self, job: Coroutine[Any, Any, None]) -> None:
        try:
            try:
                await job
            finally:
                self.task, self.heard_at = None, self.loop.time()
            if not self.transport.is_closing():
                self.after_work()
        except Exception as error:
            log_fault(error)
            self.transport.abort()
        finally:
            if self._is_lost:
                self._leave()
            elif not self.task:
                self._read_on()
                self._deadline.set(self.deadline())

    def _pause(self) -> None:
        if not self._is_paused and not self.transport.is_closing():
            self._is_paused = True
            self.transport.pause_reading()

    def _read_on(self) -> None:
        if self._is_paused and not (self.task or self._is_backed_up or self.transport.is_closing()):
            self._is_paused = False
            self.transport.resume_reading()


class ConnectionDoor(ABC):
    name: ClassVar[str]
    """Of its section of the config."""
    files_each: ClassVar[int] = 1

    def __init__(self, service: Service) -> None:
        self.clients = Clients(service, self.name, self.files_each)

    @abstractmethod
    def connect(self) -> asyncio.Protocol: ...

    async def start(self, listener: socket.socket) -> asyncio.Server:
        return await asyncio.get_running_loop().create_server(self.connect, sock=listener, backlog=socket.SOMAXCONN)

    async def drain(self) -> None:
        """Each message that has begun runs to its answer. The caller sets the deadline."""
        await self.clients.drain()
