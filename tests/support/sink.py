"""A scriptable SMTP or LMTP next hop on loopback, in threads of its own. It shares no code with the proxy.

with Sink() as sink:
    sink.on("RCPT TO:<gone@", "550 5.1.1 No such user")
    sink.on(".", DROP, times=1)
    ...  # Relay to sink.relay.
    [message] = sink.wait_for(1)
"""

import socket
import socketserver
import threading
from contextlib import suppress
from dataclasses import dataclass, field

EXTENSIONS = (
    "PIPELINING",
    "SIZE",
    "8BITMIME",
    "SMTPUTF8",
    "DSN",
    "XFORWARD NAME ADDR PORT PROTO HELO IDENT SOURCE",
)
DROP = "drop"
"""Close the connection instead of replying."""
STALL = "stall"
"""Say nothing until `Sink.resume`, and then give the usual reply."""


@dataclass
class Received:
    mail: str = ""
    """The whole MAIL line. `rcpts` has the whole line of each accepted RCPT, and `xforward` of each XFORWARD."""
    rcpts: list = field(default_factory=list)
    xforward: list = field(default_factory=list)
    data: bytes = b""

    @property
    def sender(self):
        return _address(self.mail)

    @property
    def recipients(self):
        return [_address(line) for line in self.rcpts]


def _address(line):
    return line.partition("<")[2].rpartition(">")[0]


class Sink:
    def __init__(self, lmtp=False, extensions=EXTENSIONS, port=0, path=None):
        self.lmtp = lmtp
        self.extensions = extensions
        self.messages = []
        """Those that were answered with 250 for at least one recipient."""
        self.commands = []
        self.connections = 0
        self.stalled = threading.Event()
        self._script = []
        self._sockets = set()
        self._resumed = threading.Event()
        self._changed = threading.Condition()
        self._server = _UnixServer(str(path), _Session) if path else _TcpServer(("127.0.0.1", port), _Session)
        self._server.sink = self
        self.port = None if path else self._server.server_address[1]
        self.relay = ("lmtp:" if lmtp else "") + (f"unix:{path}" if path else f"127.0.0.1:{self.port}")
        """The value for `proxy.relay`."""
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def on(self, prefix, reply, times=None):
        """Give this reply, DROP or STALL to commands that start with `prefix`. The newest rule that matches wins.

        "CONNECT" stands for the greeting and "." for the final dot; in LMTP, ". <address>" is one recipient's.
        """
        self._script.insert(0, [prefix, reply, times])

    def resume(self):
        self._resumed.set()

    def hang_up(self, reply=None):
        """Close every open connection, as a server does when it times out or restarts."""
        for connection in list(self._sockets):
            with suppress(OSError):
                if reply:
                    connection.sendall(reply.encode() + b"\r\n")
                connection.shutdown(socket.SHUT_RDWR)

    def wait_for(self, count, seconds=30):
        with self._changed:
            arrived = self._changed.wait_for(lambda: len(self.messages) >= count, seconds)
        assert arrived, f"the sink has {len(self.messages)} of {count} messages"
        return self.messages

    def wait_until_unused(self, seconds=30):
        with self._changed:
            assert self._changed.wait_for(lambda: not self._sockets, seconds), "a connection to the sink is still open"

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        self.hang_up()
        self.resume()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def _reply_to(self, line, usual):
        with self._changed:
            rule = next((rule for rule in self._script if line.startswith(rule[0]) and rule[2] != 0), None)
            if rule and rule[2]:
                rule[2] -= 1
        if not rule:
            return usual
        if rule[1] == DROP:
            raise ConnectionAbortedError
        if rule[1] == STALL:
            self.stalled.set()
            self._resumed.wait()
            return usual
        return rule[1]


class _TcpServer(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True
    request_queue_size = 1024


class _UnixServer(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True


class _Session(socketserver.StreamRequestHandler):
    def handle(self):
        self.sink = sink = self.server.sink
        if sink.port:
            self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with sink._changed:
            sink.connections += 1
            sink._sockets.add(self.connection)
        try:
            with suppress(OSError):
                self.converse()
        finally:
            with sink._changed:
                sink._sockets.discard(self.connection)
                sink._changed.notify_all()

    def say(self, reply):
        self.wfile.write(reply.encode() + b"\r\n")
        return reply[0]

    def answer(self, line, usual):
        return self.say(self.sink._reply_to(line, usual))

    def converse(self):
        self.answer("CONNECT", "220 sink.test ready")
        message = Received()
        for raw in self.rfile:
            line = raw.decode(errors="surrogateescape").rstrip("\r\n")
            self.sink.commands.append(line)
            verb = line.partition(" ")[0].upper()
            if verb == ("LHLO" if self.sink.lmtp else "EHLO"):
                *lines, last = "sink.test", *self.sink.extensions
                self.answer(line, "".join(f"250-{text}\r\n" for text in lines) + f"250 {last}")
            elif verb in ("RSET", "HELO"):
                message = Received()
                self.answer(line, "250 2.0.0 Ok")
            elif verb == "XFORWARD" and not message.mail:
                if self.answer(line, "250 2.0.0 Ok") == "2":
                    message.xforward.append(line)
            elif verb == "MAIL" and not message.mail:
                if self.answer(line, "250 2.1.0 Sender ok") == "2":
                    message.mail = line
            elif verb == "RCPT" and message.mail:
                if self.answer(line, "250 2.1.5 Recipient ok") == "2":
                    message.rcpts.append(line)
            elif verb == "DATA" and message.rcpts:
                if self.answer(line, "354 Go on") == "3":
                    self.take(message)
                    message = Received()
            elif verb == "QUIT":
                self.say("221 2.0.0 Bye")
                return
            else:
                self.say("503 5.5.1 Not now")

    def take(self, message):
        """Like the most lenient servers, it takes a bare LF for a line end, so a smuggled dot would show."""
        lines = []
        while (line := self.rfile.readline()) not in (b".\r\n", b".\n"):
            if not line:
                raise ConnectionAbortedError
            lines.append(line.removeprefix(b"."))
        message.data = b"".join(lines)
        kept = False
        for dot in [f". <{recipient}>" for recipient in message.recipients] if self.sink.lmtp else ["."]:
            reply = self.sink._reply_to(dot, "250 2.0.0 Ok: kept by the sink")
            if reply[0] == "2" and not kept:
                kept = True
                with self.sink._changed:
                    self.sink.messages.append(message)
                    self.sink._changed.notify_all()
            self.say(reply)
