"""Runs the daemon behind one kind of client, with a next hop that discards mail. All of it stays on loopback."""

import asyncio
import atexit
from contextlib import closing, contextmanager
from functools import cache
from typing import NamedTuple

import uvloop

from benchmarks.bench import clients
from benchmarks.bench.usage import tree_cpu_seconds
from tests.support.daemon import Daemon
from tests.support.sink import EXTENSIONS
from tests.support.tools import free_port

MAX_RUN_SECONDS = 3600

_SETTINGS = {
    clients.Spamc: "proxy: {{listen: off}}\nspamc: {{listen: '{listen}'}}",
    clients.Milter: "proxy: {{listen: off}}\nmilter: {{listen: '{listen}'}}",
    clients.Http: "proxy: {{listen: off}}\nconsole: {{listen: '{listen}'}}",
    clients.AfterQueue: "proxy: {{listen: '{listen}', relay: '{relay}', mode: after-queue}}",
    clients.BeforeQueue: "proxy: {{listen: '{listen}', relay: '{relay}'}}",
}

_runner = asyncio.Runner(loop_factory=uvloop.new_event_loop)
atexit.register(_runner.close)


def complete(job):
    """Runs a coroutine on the loop that also serves the next hop."""
    return _runner.run(asyncio.wait_for(job, MAX_RUN_SECONDS))


class _NextHop(asyncio.Protocol):
    """Answers as Postfix does. The tests' sink reads line by line and keeps everything, which would set the pace."""

    _HELLO = "".join(f"250-{line}\r\n" for line in ("sink.test", *EXTENSIONS)).encode() + b"250 CHUNKING\r\n"

    def connection_made(self, transport):
        self._transport, self._held, self._in_data = transport, b"", False
        transport.write(b"220 sink.test ESMTP\r\n")

    def data_received(self, data):
        if self._in_data:
            self._held = (self._held + data[-5:])[-5:]
            if self._held == b"\r\n.\r\n":
                self._held, self._in_data = b"", False
                self._transport.write(b"250 2.0.0 Ok: queued as 26B262164A1\r\n")
            return
        *lines, self._held = (self._held + data).split(b"\r\n")
        self._transport.write(b"".join(map(self._answer, lines)))

    def _answer(self, line):
        self._in_data = line == b"DATA"
        if self._in_data:
            return b"354 End data with <CR><LF>.<CR><LF>\r\n"
        return self._HELLO if line.startswith(b"EHLO") else b"250 2.0.0 Ok\r\n"


@cache
def _next_hop():
    return complete(_runner.get_loop().create_server(_NextHop, "127.0.0.1", 0, backlog=1024))


class Served(NamedTuple):
    daemon: Daemon
    kind: type[clients.Client]
    port: int
    token: str

    def new_client(self):
        return closing(self.kind(self.port, self.token))

    def encode(self, messages):
        return [self.kind.encode(raw) for raw in messages]

    def send(self, encoded, connections=1):
        """Each connection sends its next message as soon as it has an answer."""
        waiting = iter(encoded)

        async def converse():
            with self.new_client() as client:
                for message in waiting:
                    await client.send(message)

        async def converse_all():
            await asyncio.gather(*(converse() for _ in range(connections)))

        complete(converse_all())

    def cpu_seconds(self):
        return tree_cpu_seconds(self.daemon.pid)


@contextmanager
def serving(corpus, kind, settings=""):
    """A trained daemon with only the front door that this kind of client needs."""
    port, relay = free_port(), _next_hop().sockets[0].getsockname()[1]
    door = _SETTINGS[kind].format(listen=f"127.0.0.1:{port}", relay=f"127.0.0.1:{relay}")
    daemon = Daemon(corpus.new_config(f"{door}\n{settings}")).start()
    try:
        token = (daemon.config.parent / "state/console-token").read_text().strip() if kind is clients.Http else ""
        yield Served(daemon, kind, port, token)
    finally:
        daemon.stop()
