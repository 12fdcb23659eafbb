"""The running daemon's history, kept messages and expiry."""

import json
import resource
import sqlite3
import time
from contextlib import closing

from msgspec.structs import replace

from spamd.records.history import FILE, History
from spamd.records.kept import keep, stored_copy
from spamd.records.quarantine import Quarantine
from spamd.records.query import Query
from tests.support.console import SETTINGS, doubtful, running_site
from tests.support.tools import make_mail, wait_until


def test_verdicts_are_written_by_the_time_the_daemon_stops(site):
    site.send(make_mail("Act now. " * 40_000, "Large"), ["bob@example.org", "eve@example.org"])
    site.send(make_mail(subject="Small"))
    assert site.daemon.stop() == 0
    small, large = map(json.loads, site.run("history", "--json").stdout.splitlines())
    assert (small["subject"], small["action"], small["door"]) == ("Small", "accept", "smtp")
    assert (large["score"], large["findings"][0]["name"]) == (5.5, "PUSHY")
    assert large["envelope"]["recipients"] == ["bob@example.org", "eve@example.org"]
    assert not (site.state / "kept").exists()
    assert (site.state / FILE).stat().st_mode & 0o077 == 0


def test_a_locked_database_stops_no_mail_and_catches_up(site):
    site.send(make_mail(subject="First"))
    site.recorded(subject="First")
    with closing(sqlite3.connect(site.state / FILE, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert site.send(make_mail(subject="Second")).startswith("250")
        site.daemon.wait_for_log("cannot write the history.*locked")
        assert site.send(make_mail("word " * 80_000)).startswith("250")
        site.hold(doubtful())
    assert len(site.recorded(subject="Second")) == 1


def test_a_full_disk_stops_only_mail_that_must_be_held(site):
    site.send(make_mail(subject="First"))
    site.recorded(subject="First")
    for worker in site.daemon.workers:  # The log is shorter than this, and the database's is longer already.
        resource.prlimit(worker, resource.RLIMIT_FSIZE, (8000, resource.RLIM_INFINITY))
    assert site.send(make_mail()).startswith("250")
    site.daemon.wait_for_log("cannot write the history")
    assert site.send(make_mail("A doubtful offer.\n" * 3000)).startswith("451")
    assert site.send(make_mail()).startswith("250")
    assert not list((site.state / "quarantine").iterdir())


def test_a_damaged_history_hides_no_held_mail_and_can_be_deleted(site):
    (site.state / FILE).write_bytes(b"not a database" * 100)
    name = site.hold(doubtful())
    site.daemon.wait_for_log("cannot write the history.*not a database")
    assert site.api("GET", f"/messages/{name}/raw").body == doubtful()
    assert site.api("GET", "/messages").status == 503
    (site.state / FILE).unlink()
    assert site.recorded(queue_id=name)


def test_history_can_be_turned_off(tmp_path):
    with running_site(tmp_path, f"{SETTINGS}history: {{enabled: false}}") as site:
        site.send(make_mail())
    assert not (site.state / FILE).exists()


def test_the_daemon_expires_old_records_by_itself(tmp_path):
    with running_site(tmp_path, f"{SETTINGS}keep_messages_days: 2") as site:
        name = site.hold(doubtful())
        site.daemon.stop()
        quarantine, raw = Quarantine(site.config), doubtful()
        new = quarantine.entry(name)
        old = replace(new, id="0" * 12, time=time.time() - 31 * 86400)
        quarantine.hold(old, raw)
        keep(site.config, old, raw)
        (site.state / FILE).unlink()
        with History(site.config) as history:
            history.add([old])
            history.add([new])
            site.daemon.start()
            wait_until(lambda: [entry for _, entry in history.search(Query(), None)] == [new])
        assert stored_copy(site.config, old) is None
        quarantine.delete(name)
        assert stored_copy(site.config, new) == raw
