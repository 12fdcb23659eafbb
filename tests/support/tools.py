"""Small tools that many tests share."""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CORPORA = ROOT / "corpora"
GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"


def unavailable(reason):
    """Skip the test, except in CI, where every real program must be there."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require(program):
    """The path of a real program that the test needs."""
    path = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    return path or unavailable(f"{program} is not installed")


def require_root(why):
    if os.geteuid() != 0:
        unavailable(f"needs root: {why}")


_held_ports = []


def free_port():
    """Held bound but not listening, so that outgoing connections cannot take it, while a server still can."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    _held_ports.append(holder)
    if len(_held_ports) > 64:
        _held_ports.pop(0).close()
    return holder.getsockname()[1]


def wait_until(condition, seconds=30, what="the condition"):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def make_mail(body="See you at the meeting.", subject="Notes", author="alice@example.com", **headers):
    """A well-formed message with CRLF line ends. `content_type="text/html"` sets Content-Type."""
    fields = {
        "From": author,
        "To": "bob@example.org",
        "Subject": subject,
        "Date": "Mon, 05 Jan 2026 10:00:00 +0000",
        "Message-Id": "<1@example.com>",
        "Mime-Version": "1.0",
        "Content-Type": "text/plain; charset=utf-8",
    } | {name.replace("_", "-").title(): value for name, value in headers.items()}
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items() if value is not None)
    content = body if isinstance(body, bytes) else body.replace("\r\n", "\n").replace("\n", "\r\n").encode()
    return head.encode() + b"\r\n" + content + b"\r\n"


def run_spamd(*arguments, stdin=b"", status=0):
    """Runs the real command and checks its exit status. Output is text."""
    done = subprocess.run([sys.executable, "-m", "spamd", *map(str, arguments)], input=stdin, capture_output=True)
    done.stdout, done.stderr = (stream.decode(errors="surrogateescape") for stream in (done.stdout, done.stderr))
    assert done.returncode == status, done.stdout + done.stderr
    return done
