"""Limits and stopping, which the real clients cannot be made to show."""

import asyncio
import socket
import time
from contextlib import suppress

import pytest

from spamd.daemon import learning
from spamd.errors import SpamdError
from tests.support.tools import make_mail

HAM = make_mail()
REQUEST = b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n%b" % (len(HAM), HAM)
RESPONSE = b"SPAMD/1.1 0 EX_OK\r\nSpam: False ; 0.0 / 5.0\r\n\r\n"


@pytest.fixture
def connect(cleanup):
    def connect(daemon, data=b""):
        connection = cleanup.enter_context(socket.create_connection(("127.0.0.1", daemon.port), timeout=30))
        connection.sendall(data)
        return connection

    return connect


def read_all(connection):
    return b"".join(iter(lambda: connection.recv(2**16), b""))


def test_short_exchanges(start_daemon, connect):
    daemon = start_daemon("limits: {message_size: 1KB}")
    assert read_all(connect(daemon, b"PING SPAMC/1.2\r\n")) == b"SPAMD/1.5 0 PONG\r\n"
    assert read_all(connect(daemon, b"SKIP SPAMC/1.5\r\n\r\n")) == b""
    assert read_all(connect(daemon, b"EHLO client\r\n")).startswith(b"SPAMD/1.0 76 ")
    too_large = b"CHECK SPAMC/1.5\r\nContent-length: 9000000\r\n\r\n" + bytes(9_000_000)
    assert read_all(connect(daemon, too_large)).startswith(b"SPAMD/1.0 65 ")


@pytest.mark.parametrize(
    ("data", "response"),
    [(b"CHECK SPAMC/1.2\r\n\r\n" + HAM, RESPONSE), (REQUEST, RESPONSE), (REQUEST[:-1], b"SPAMD/1.0 76 ")],
    ids=["no length", "whole", "cut short"],
)
def test_a_client_that_closes_its_side_is_answered(start_daemon, connect, data, response):
    connection = connect(start_daemon(), data)
    connection.shutdown(socket.SHUT_WR)
    assert read_all(connection).startswith(response)


def test_connections_past_the_limit_are_told_to_retry(start_daemon, connect):
    daemon = start_daemon("limits: {connections: 1}")
    first = connect(daemon)
    assert read_all(connect(daemon)).startswith(b"SPAMD/1.0 75 ")
    first.sendall(REQUEST)
    assert read_all(first) == RESPONSE


def test_a_silent_client_is_dropped(start_daemon, connect):
    assert read_all(connect(start_daemon("limits: {idle_seconds: 0.2}"), REQUEST[:40])) == b""


def test_a_request_that_trickles_is_dropped(start_daemon, connect):
    daemon = start_daemon("limits: {transfer_seconds: 0.3}")
    connection = connect(daemon, b"CHECK SPAMC/1.5\r\n\r\n")
    with suppress(ConnectionError):
        for _ in range(600):
            connection.sendall(b"x")
            time.sleep(0.05)
    assert "transfer_seconds" in daemon.log


def test_stopping_finishes_the_request_in_flight(start_daemon, connect):
    daemon = start_daemon()
    sending, idle = connect(daemon, REQUEST[:40]), connect(daemon)
    assert read_all(connect(daemon, REQUEST)) == RESPONSE
    daemon.process.terminate()
    assert read_all(idle) == b""
    sending.sendall(REQUEST[40:])
    assert read_all(sending) == RESPONSE
    assert daemon.process.wait(30) == 0


def test_corrections_take_turns_in_a_bounded_queue(make_scanner, monkeypatch):
    monkeypatch.setattr(learning, "MAX_WAITING", 3)

    async def learn_together():
        learner = learning.Learner(make_scanner)
        lessons = [learner.learn(raw, "ham", "bob") for raw in (HAM, HAM, b"", HAM)]
        return await asyncio.gather(*lessons, return_exceptions=True)

    learned, repeated, empty, surplus = asyncio.run(learn_together())
    assert (learned, repeated) == (True, False)
    assert isinstance(empty, SpamdError)
    assert "not a mail message" in str(empty)
    assert "waiting already" in str(surplus)
