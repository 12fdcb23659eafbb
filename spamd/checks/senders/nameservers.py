"""Asks the site's name servers, and prefers the first that answers. A server's trouble goes to `base.health`.

A slow answer may be the fault of one domain, so the server is then asked for the root's servers, which every resolver
has at hand. Only if that fails too is it passed over, until it answers again.
"""

import asyncio
import socket
from contextlib import closing, suppress
from itertools import count

from spamd.base import health
from spamd.checks.senders.wire import NO_ERROR, NO_SUCH_NAME, Response, make_query, read_response
from spamd.config.senders import DNS_PORT, Dns, Nameserver

PROBES_UNTIL_DEAD = 3
NO_SERVERS = "/etc/resolv.conf names no resolver; set dns.nameservers"

_SILENT = "does not answer"
_ANSWERED = (NO_ERROR, NO_SUCH_NAME)
_FAULTS = (OSError, EOFError, ValueError)


class DnsFailure(Exception):
    """It holds no name, since names may hold keys."""


class Server:
    def __init__(self, address: Nameserver) -> None:
        self.address = address
        self.problem: str | None = None
        self.is_dead = False
        """It is not even asked when the others fail."""
        self.watcher: asyncio.Task[None] | None = None
        self._waiting: set[asyncio.Future[bytes]] = set()

    async def exchange(self, query: bytes, seconds: float) -> Response:
        """Raises one of `_FAULTS`."""
        response = read_response(await self._over_udp(query, seconds), query)
        if response.is_truncated:
            async with asyncio.timeout(seconds):
                response = read_response(await self._over_tcp(query), query)
            if response.is_truncated:
                raise EOFError
        return response

    async def _over_tcp(self, query: bytes) -> bytes:
        reader, writer = await asyncio.open_connection(self.address.host, self.address.port)
        with closing(writer):
            writer.write(len(query).to_bytes(2) + query)
            return await reader.readexactly(int.from_bytes(await reader.readexactly(2)))

    async def _over_udp(self, query: bytes, seconds: float) -> bytes:
        """A socket for each query gives it a random port, and tells at once if nothing listens."""
        loop = asyncio.get_running_loop()
        reply: asyncio.Future[bytes] = loop.create_future()

        def receive() -> None:
            try:
                if (packet := channel.recv(2**16))[:2] == query[:2] and not reply.done():
                    reply.set_result(packet)
            except BlockingIOError:
                pass
            except OSError as error:
                _fail(reply, error)

        family = socket.AF_INET6 if ":" in self.address.host else socket.AF_INET
        with socket.socket(family, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as channel:
            channel.connect((self.address.host, self.address.port))
            channel.send(query)
            loop.add_reader(channel.fileno(), receive)
            self._waiting.add(reply)
            deadline = loop.call_later(seconds, _fail, reply, TimeoutError())
            try:
                return await reply
            finally:
                deadline.cancel()
                self._waiting.remove(reply)
                loop.remove_reader(channel.fileno())

    def give_up(self) -> None:
        """Ends the wait for all that it has been asked."""
        for reply in self._waiting:
            _fail(reply, TimeoutError())

    async def probe(self, seconds: float) -> str | None:
        """What is wrong with it, as the end of a sentence."""
        try:
            code = (await self.exchange(make_query("", "NS"), seconds)).code
        except _FAULTS:
            return _SILENT
        return None if code in _ANSWERED else "refuses our queries, or cannot reach other name servers"


def _fail(reply: asyncio.Future[bytes], error: OSError) -> None:
    if not reply.done():
        reply.set_exception(error)


def servers_of(settings: Dns) -> list[Server]:
    addresses = settings.nameservers
    if not addresses:
        import dns.resolver

        with suppress(dns.resolver.NoResolverConfiguration, ValueError):
            addresses = tuple(Nameserver(str(host), DNS_PORT) for host in dns.resolver.Resolver().nameservers)
    return [Server(address) for address in addresses]


class Nameservers:
    def __init__(self, settings: Dns) -> None:
        self._servers = servers_of(settings)
        self._seconds = settings.timeout_seconds
        self._patience = self._seconds / 10  # Passing over a dead server takes twice this, once.
        self._is_closed = False

    def are_dead(self) -> bool:
        if not self._servers:
            health.trouble("DNS", f"sender checks are skipped: {NO_SERVERS}")
        for server in self._servers:
            if not server.is_dead:
                return False
            self._watch(server)
        return True

    async def ask(self, query: bytes) -> Response:
        """The first response that settles the question. Raises DnsFailure."""
        servers = sorted((each for each in self._servers if not each.is_dead), key=lambda each: bool(each.problem))
        for server in servers * 2 if len(servers) == 1 else servers:  # A packet may get lost.
            doubt = asyncio.get_running_loop().call_later(self._patience, self._watch, server)
            try:
                response = await server.exchange(query, self._seconds / 2)
                if response.code in _ANSWERED:
                    self._note(server, None)
                    return response
            except _FAULTS:
                pass
            finally:
                doubt.cancel()
            self._watch(server)
        raise DnsFailure

    def close(self) -> None:
        self._is_closed = True
        if any(server.problem for server in self._servers):
            health.mended("DNS")

    def _watch(self, server: Server) -> None:
        if not self._is_closed and (not server.watcher or server.watcher.done()):
            server.watcher = asyncio.create_task(self._probe_until_mended(server))

    async def _probe_until_mended(self, server: Server) -> None:
        for attempt in count(1):
            problem = await server.probe(self._patience * min(attempt, PROBES_UNTIL_DEAD))
            self._note(server, problem, is_dead=problem == _SILENT and attempt >= PROBES_UNTIL_DEAD)
            if problem == _SILENT and not all(each.problem for each in self._servers):
                server.give_up()
            if server.problem:
                await asyncio.sleep(self._patience * min(attempt, 10))
            if not server.problem or self._is_closed:
                return

    def _note(self, server: Server, problem: str | None, is_dead: bool = False) -> None:
        if self._is_closed or not (problem or server.problem):
            return
        server.problem, server.is_dead = problem, is_dead
        if problems := [f"{each.address} {each.problem}" for each in self._servers if each.problem]:
            effect = "the others are used" if len(problems) < len(self._servers) else "sender checks are skipped"
            health.trouble("DNS", f"the DNS resolver {' and '.join(problems)}; {effect}. Check dns.nameservers")
        else:
            health.mended("DNS")
