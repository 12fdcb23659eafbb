import os
import re
import signal
import socket
from pathlib import Path

import pytest

from spamd.daemon.channel import ALIVE
from spamd.daemon.pool import Pool
from tests.support.tools import make_mail, wait_until


def is_gone(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


def test_auto_starts_a_worker_for_each_core_and_all_map_one_model(site):
    site.configure("workers: auto")
    daemon = site.start()
    assert len(daemon.workers) == len(os.sched_getaffinity(0))
    site.retrain()
    daemon.wait_for_log("reloaded the model")
    maps = [Path(f"/proc/{pid}/maps").read_text() for pid in (daemon.pid, *daemon.workers)]
    assert len({re.search(r"(\d+) +/memfd:spamd-model", each)[1] for each in maps}) == 1


def test_a_dead_workers_successor_has_the_last_good_rules(site):
    daemon = site.start()
    site.rules.write_text(site.rule("GOOD"))
    site.wait_for_verdict("GOOD")
    site.rules.write_text("rules: [")
    daemon.wait_for_log("rules not loaded")
    [worker] = daemon.workers
    os.kill(worker, signal.SIGKILL)
    daemon.wait_for_log(f"worker {worker} ended .signal 9")
    assert "GOOD" in site.send()


def test_a_hung_worker_is_replaced(monkeypatch, tmp_path, caplog):
    def hang(channel):
        (tmp_path / str(os.getpid())).touch()
        channel.send(ALIVE)
        signal.pause()

    pool = Pool([hang])
    try:
        pool.start()
        [first] = tmp_path.iterdir()
        monkeypatch.setattr("spamd.daemon.pool.HUNG_SECONDS", 0.5)
        wait_until(lambda: pool.tend() or len(list(tmp_path.iterdir())) > 1)
    finally:
        pool.kill()
    assert is_gone(first.name)
    assert f"worker {first.name} has not answered" in caplog.text


def test_workers_die_with_a_killed_supervisor_even_when_hung(site):
    site.configure("workers: 2")
    daemon = site.start()
    workers = daemon.workers
    os.kill(workers[0], signal.SIGSTOP)
    daemon.kill()
    wait_until(lambda: all(map(is_gone, workers)))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_stopping_finishes_the_message_in_flight(site, number):
    daemon = site.start()
    idle, busy = site.connect(), site.connect()
    busy.mail("alice@example.com")
    busy.rcpt("bob@example.org")
    assert busy.docmd("DATA")[0] == 354
    busy.send(make_mail())
    for pid in (*daemon.workers, daemon.pid):  # As a terminal or an init system signals the whole group.
        os.kill(pid, number)
    assert idle.getreply()[0] == 421

    def refuses_connections():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", site.port)) != 0

    wait_until(refuses_connections)
    busy.send(b"Large enough for a fork.\r\n" * 20_000 + b".\r\n")
    assert busy.getreply()[0] == 250
    assert daemon.process.wait(30) == 0
    assert len(site.delivered) == 1
    assert not re.search("error:|warning:", daemon.log)
