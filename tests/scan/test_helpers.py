import os
import signal
import socket

import pytest

from spamd.config import load_config
from spamd.errors import SpamdError
from spamd.sandbox.helpers import Allowance, HelperFailed, Helpers
from tests.support import work
from tests.support.tools import wait_until

ALLOWANCE = Allowance(cpu_seconds=0.3, seconds=60, memory_bytes=50 * 2**20)


@pytest.mark.parametrize(
    ("fault", "error", "text"),
    [
        ("spin", HelperFailed, "out of CPU time"),
        ("wait", OSError, "no result within"),
        ("hoard", HelperFailed, "MemoryError"),
        ("crash", HelperFailed, "signal 11"),
        ("refusal", SpamdError, "no, thanks"),
        ("kill", OSError, "signal 9"),
    ],
)
def test_what_was_yielded_stands_and_the_next_call_works(fault, error, text):
    helpers, results = Helpers(1), []
    allowance = ALLOWANCE._replace(seconds=2) if fault == "wait" else ALLOWANCE
    with pytest.raises(error, match=text):
        results.extend(helpers.stream(work.count_then, fault, allowance=allowance))
    assert results == [1, 2]
    assert helpers.call(work.pid, allowance=ALLOWANCE) != os.getpid()


def test_a_helper_is_used_again_and_replaced_once_it_has_left():
    helpers = Helpers()
    first = helpers.call(work.pid, allowance=ALLOWANCE)
    assert helpers.call(work.pid, allowance=ALLOWANCE) == first
    os.kill(first, signal.SIGKILL)
    assert helpers.call(work.pid, allowance=ALLOWANCE) != first


def test_the_sockets_of_a_helper_are_closed_once_it_has_left():
    helpers = Helpers()
    pid = helpers.call(work.pid, allowance=ALLOWANCE)
    helpers.tidy()
    assert helpers.call(work.pid, allowance=ALLOWANCE) == pid
    before = len(work.open_files())
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: helpers.tidy() or len(work.open_files()) <= before - 2)


def test_a_helper_holds_none_of_our_sockets():
    with socket.socket() as own:
        name = os.path.realpath(f"/proc/self/fd/{own.fileno()}").rpartition("/")[2]
        assert not [path for path in Helpers().call(work.open_files, allowance=ALLOWANCE) if path.endswith(name)]


@pytest.mark.parametrize("program", ["/bin/false", "/no/such/program"])
def test_a_helper_that_cannot_start_is_our_trouble(monkeypatch, program):
    Helpers().call(work.pid, allowance=ALLOWANCE)
    monkeypatch.setattr("sys.executable", program)
    with pytest.raises(OSError, match="could not start"):
        Helpers().call(work.pid, allowance=ALLOWANCE)


def test_a_config_crosses_whole(write_config):
    settings = """
trusted_networks: [192.0.2.0/24, 2001:db8::/32]
own_domains: example.org
limits: {message_size: 1MB}
recipients: {"@example.org": {thresholds: {reject: off}, allowlist: {senders: a@example.com}}}
"""
    config = load_config(write_config(settings))
    assert Helpers().call(work.echo, config, allowance=ALLOWANCE) == config


def test_a_helper_stays_in_our_session_where_its_low_priority_counts():
    helpers = Helpers()
    pid = helpers.call(work.pid, allowance=ALLOWANCE)
    assert os.getsid(pid) == os.getsid(0) and os.getpgid(pid) != os.getpgid(0)
