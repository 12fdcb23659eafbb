"""What one door's sessions share: the service, the next-hop pool and the limits on all of them together."""

import asyncio
import logging
from typing import Protocol

from spamd.frontends.service import Service
from spamd.frontends.smtp import outcomes
from spamd.relay.pool import Pool
from spamd.relay.replies import Reply

MAX_HELD_BYTES = 256 * 2**20
"""All messages in memory together, unless `limits.message_size` is more. Beyond it, large ones are deferred."""

log = logging.getLogger(__name__)


class Stoppable(Protocol):
    def stop_if_idle(self) -> None: ...


class Shared:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.pool = Pool()
        self.held_bytes = 0
        self.stopping = False
        self._sessions: set[Stoppable] = set()
        self._all_gone = asyncio.Event()

    @property
    def is_full(self) -> bool:
        return self.held_bytes > max(MAX_HELD_BYTES, self.service.config.limits.message_size)

    def admit(self, session: Stoppable, peer: object) -> Reply | None:
        """The reply that turns the client away, if any."""
        config = self.service.config
        if not config.proxy.admits(peer):
            log.warning("turned away %s, which is not in proxy.allowed_clients", peer)
            return outcomes.NOT_ALLOWED
        if len(self._sessions) >= config.limits.connections:
            log.warning("turned away a client: the proxy has reached limits.connections (%d)", len(self._sessions))
            return outcomes.TOO_MANY_CONNECTIONS
        if self.stopping:
            return outcomes.STOPPING
        self._sessions.add(session)
        return None

    def release(self, session: Stoppable) -> None:
        self._sessions.discard(session)
        if self.stopping and not self._sessions:
            self._all_gone.set()

    async def drain(self) -> None:
        self.stopping = True
        for session in list(self._sessions):
            session.stop_if_idle()
        try:
            if self._sessions:
                await self._all_gone.wait()
        finally:
            self.pool.close()
