"""Light clients that say what Postfix 3.7, spamc 4.0 and an HTTP client say, in the same writes and round trips.

`encode` does a message's costly preparation ahead of the run. An answer that is not a verdict is a BenchError.
"""

import asyncio
import itertools
import re
from contextlib import closing

from benchmarks.bench.usage import BenchError
from tests.support import milter

_HEADER_BLOCK = re.compile(rb"(?:[!-9;-~]+:[^\n\0]*\n(?:[ \t][^\n\0]*\n)*)+")
_numbers = itertools.count()


def _new_origin():
    """A client's name, its address and a sender. They change with each message, so that no cache can flatter us."""
    number = next(_numbers)
    return (
        b"mail.site%d.example" % number,
        b"198.18.%d.%d" % divmod(number % 2**16, 256),
        b"<ann@site%d.example>" % number,
    )


def as_sent(raw):
    """A stored message as a sender would transmit it: CRLF line ends, and no mbox separator."""
    raw = re.sub(rb"\A(?:\xef\xbb\xbf)?(?:From [^\n]*\n)?", b"", raw)
    return b"".join(line + b"\r\n" for line in raw.splitlines())


class Client:
    """Sends one message at a time."""

    def __init__(self, port, token=""):
        self._port = port
        self._token = token
        self._reader = self._writer = None

    def close(self):
        if self._writer:
            self._writer.close()
            self._writer = None

    async def _connect(self):
        self._reader, self._writer = await asyncio.open_connection("127.0.0.1", self._port)

    def _expect(self, is_right, answer):
        if not is_right:
            raise BenchError(f"{type(self).__name__} was answered with {answer[:200]!r}")


class Spamc(Client):
    """spamc's default request, which gets the whole marked message back."""

    @staticmethod
    def encode(raw):
        return b"PROCESS SPAMC/1.5\r\nUser: mail\r\nContent-length: %d\r\n\r\n%b" % (len(raw), raw)

    async def send(self, request):
        await self._connect()
        with closing(self):
            self._writer.write(request)
            self._writer.write_eof()
            answer = await self._reader.read()
        self._expect(answer.startswith(b"SPAMD/1.1 0 EX_OK"), answer)


class Http(Client):
    """A connection for each request."""

    path = "/api/scan"

    @staticmethod
    def encode(raw):
        return raw

    async def send(self, raw):
        answer = await self.post(self.path, raw)
        self._expect(answer.startswith(b"HTTP/1.1 200") and b'"score"' in answer, answer)

    async def post(self, path, body):
        head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\nContent-Length: {len(body)}\r\n"
        if self._token:
            head += f"Authorization: Bearer {self._token}\r\n"
        await self._connect()
        with closing(self):
            self._writer.write(head.encode() + b"\r\n" + body)
            return await self._reader.read()


class Milter(Client):
    """Postfix opens a connection for each SMTP session, and here a session has one message."""

    _GOODBYE = milter.packet(b"A") * 2 + milter.packet(b"Q")

    @staticmethod
    def encode(raw):
        raw = as_sent(raw)
        head = _HEADER_BLOCK.match(raw)  # To Postfix, the first line that is no header starts the body.
        body = raw[head.end() if head else 0 :].removeprefix(b"\r\n")
        return milter.content((head[0] if head else b"Subject:\r\n") + b"\r\n" + body)

    async def send(self, content):
        await self._connect()
        with closing(self):
            self._writer.write(milter.offer())
            await self._read_packet()
            self._writer.write(self._envelope(*_new_origin()))
            await asyncio.sleep(0.001)  # Postfix now waits for its own client, so the milter wakes once more.
            self._writer.write(content)
            while (answer := await self._read_packet())[:1] not in milter.FINAL_ANSWERS:
                pass
            self._writer.write(self._GOODBYE)
        self._expect(answer == b"a" or answer.startswith(b"y550"), answer)

    @staticmethod
    def _envelope(name, address, sender):
        packets = [
            milter.packet(b"D", b"j", b"mx.example.org", b"v", b"Postfix", b"_", name, data=b"C"),
            milter.packet(b"C", address, data=name + b"\x004\x10\xe1"),
            milter.packet(b"D", data=b"H"),
            milter.packet(b"H", name),
            milter.packet(b"D", data=b"M"),
            milter.packet(b"M", sender),
            milter.packet(b"D", b"{rcpt_addr}", b"bob@example.org", b"{rcpt_mailer}", b"local", data=b"R"),
            milter.packet(b"R", b"<bob@example.org>"),
            milter.packet(b"D", b"i", b"QUEUE1", data=b"T"),
        ]
        return b"".join(packets)

    async def _read_packet(self):
        return await self._reader.readexactly(int.from_bytes(await self._reader.readexactly(4)))


class _Smtp(Client):
    @staticmethod
    def encode(raw):
        return (b"\n" + as_sent(raw)).replace(b"\n.", b"\n..")[1:] + b".\r\n"

    async def _greet(self):
        await self._connect()
        await self._ask(b"", b"220")
        await self._ask(b"EHLO mx.example.org\r\n", b"250")

    async def _ask(self, commands, *codes):
        """Reads a reply for each of `codes`, which may each be a tuple of choices."""
        self._writer.write(commands)
        for code in codes:
            while (line := await self._reader.readline())[3:4] == b"-":
                pass
            self._expect(line.startswith(code), line)


class BeforeQueue(_Smtp):
    """Postfix's smtpd_proxy_filter: a connection for each message, and no pipelining."""

    async def send(self, data):
        name, address, sender = _new_origin()
        with closing(self):
            await self._greet()
            await self._ask(
                b"XFORWARD NAME=%b ADDR=%b PORT=4321 HELO=%b IDENT=[UNAVAILABLE] PROTO=ESMTP SOURCE=REMOTE\r\n"
                % (name, address, name),
                b"250",
            )
            await self._ask(b"MAIL FROM:%b SIZE=%d\r\n" % (sender, len(data)), b"250")
            await self._ask(b"RCPT TO:<bob@example.org>\r\n", b"250")
            await self._ask(b"DATA\r\n", b"354")
            await self._ask(data, (b"250", b"550"))
            self._writer.write(b"QUIT\r\n")


class AfterQueue(_Smtp):
    """Postfix's content_filter: it pipelines, and probes a cached connection with RSET before each use."""

    async def send(self, data):
        name, address, sender = _new_origin()
        await (self._ask(b"RSET\r\n", b"250") if self._writer else self._greet())
        await self._ask(
            b"XFORWARD NAME=%b ADDR=%b PORT=4321\r\n"
            b"XFORWARD PROTO=ESMTP HELO=%b IDENT=15B7B216482 SOURCE=REMOTE\r\n"
            b"MAIL FROM:%b SIZE=%d\r\n"
            b"RCPT TO:<bob@example.org> ORCPT=rfc822;bob@example.org\r\nDATA\r\n"
            % (name, address, name, sender, len(data)),
            *[b"250"] * 4,
            b"354",
        )
        await self._ask(data, b"250")
