"""Name servers for tests, on loopback and with no upstream.

with Dnsmasq(txt={"example.com": "v=spf1 -all"}, a={"2.0.0.127.bl.example": "127.0.0.2"}) as server:
    write_config(f"dns: {{nameservers: ['{server.address}']}}")
"""

import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support.tools import free_port, require, wait_until


def _pairs(records):
    for name, values in (records or {}).items():
        for value in [values] if isinstance(values, str) else values:
            yield name, value


class Dnsmasq:
    """Each value is one record or a list. Names under a `refused` domain fail, and all others do not exist."""

    def __init__(self, txt=None, a=None, mx=None, refused=(), port=None):
        self.port = port or free_port()
        self._lines = ["local=/#/", *[f"server=/{domain}/#" for domain in refused]]
        for name, text in _pairs(txt):
            strings = ",".join(f'"{text[start : start + 255]}"' for start in range(0, len(text), 255))
            self._lines.append(f"txt-record={name},{strings}")
        self._lines += [f"host-record={name},{address}" for name, address in _pairs(a)]
        self._lines += [f"mx-host={name},{host}" for name, host in _pairs(mx)]

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory()
        settings, self._log = Path(self._folder.name, "conf"), Path(self._folder.name, "log")
        settings.write_text("\n".join(self._lines) + "\n")
        self.address = f"127.0.0.1:{self.port}"
        options = f"--no-daemon --no-resolv --no-hosts --bind-interfaces --listen-address=127.0.0.1 --port={self.port}"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [require("dnsmasq"), *options.split(), "--log-queries", "--log-facility=-", f"--conf-file={settings}"],
                stderr=log,
            )
        wait_until(lambda: "started" in self._log.read_text() or self._process.poll() is not None, what="dnsmasq")
        assert self._process.poll() is None, self._log.read_text()
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        self._folder.cleanup()

    @property
    def queries(self):
        """The name in each query so far."""
        return [line.split()[-3] for line in self._log.read_text().splitlines() if " query[" in line]


class SilentServer:
    """Takes queries and answers none."""

    def __enter__(self):
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self._socket.setblocking(False)
        self.address = f"127.0.0.1:{self._socket.getsockname()[1]}"
        return self

    def __exit__(self, *_):
        self._socket.close()

    def take_queries(self):
        """How many have come since the last call."""
        count = 0
        try:
            while self._socket.recv(4096):
                count += 1
        except BlockingIOError:
            return count
