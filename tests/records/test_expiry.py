"""Old records go by themselves, but never suddenly."""

import threading
import time

import pytest

from spamd.base.verdict import Verdict
from spamd.config import load_config
from spamd.message.envelope import Envelope
from spamd.records.entry import DAY_SECONDS, make_entry
from spamd.records.history import History
from spamd.records.housekeeping import Housekeeper
from spamd.records.kept import copies_in, keep
from spamd.records.quarantine import Quarantine
from spamd.store.retention import postponed, safe_cutoff
from tests.support.tools import wait_until

LONG = "quarantine: {keep_days: off}\nhistory: {keep_days: 365}\nkeep_messages_days: 365"
MONTH = "keep_messages_days: 30"


class Site:
    def __init__(self, write_config, monkeypatch):
        self._write_config, self.now = write_config, time.time()
        monkeypatch.setattr(time, "time", lambda: self.now)

    def set(self, settings):
        self.config = load_config(self._write_config(settings))

    def receive(self, *days_ago):
        for days in days_ago:
            verdict = Verdict(action="quarantine", score=9, required=5, findings=())
            entry = make_entry(f"{int(days * 100):012}", self.now - days * DAY_SECONDS, 1, Envelope(), verdict)
            Quarantine(self.config).hold(entry, b"x")
            keep(self.config, entry, b"x")
            with History(self.config) as history:
                history.add([entry])

    def left_after(self, days):
        """In quarantine, in the history, and kept."""
        self.now += days * DAY_SECONDS
        housekeeper = Housekeeper(lambda: self.config)
        housekeeper.expire_mail(self.config)
        while housekeeper.expire_history(self.config, threading.Event()):
            pass
        housekeeper.finish()
        with History(self.config) as history:
            return Quarantine(self.config).count(), history.size()[0], len(copies_in(self.config.state_dir))


@pytest.fixture
def site(write_config, monkeypatch):
    return Site(write_config, monkeypatch)


def test_records_go_as_they_grow_old(site):
    site.set(MONTH)
    site.receive(29.9, 29.5, 1)
    assert [site.left_after(0), site.left_after(0.2)] == [(3, 3, 3), (2, 2, 2)]
    assert not postponed(site.config)


def test_other_records_expire_while_the_quarantine_cannot_be_read(site, caplog):
    site.set(MONTH)
    site.receive(29.9, 1)
    assert site.left_after(0) == (2, 2, 2)
    folder = Quarantine(site.config).folder
    folder.rename(folder.with_name("aside"))
    folder.symlink_to(folder.name)
    site.now += 0.2 * DAY_SECONDS
    stopping = threading.Event()
    thread = threading.Thread(target=Housekeeper(lambda: site.config).run, args=[stopping])
    thread.start()
    try:
        with History(site.config) as history:
            wait_until(lambda: history.size()[0] == 1, what="the history to expire")
    finally:
        stopping.set()
        thread.join()
    assert len(copies_in(site.config.state_dir)) == 1
    assert "cannot delete old records" in caplog.text


def test_lost_config_lines_delete_nothing_for_a_day(site, caplog):
    site.set(LONG)
    site.receive(100, 1)
    assert site.left_after(0) == (2, 2, 2)
    site.set("")
    assert [site.left_after(0), site.left_after(0.5), site.left_after(0.49)] == [(2, 2, 2)] * 3
    assert "quarantine.keep_days" in caplog.text and len(postponed(site.config)) == 3
    assert site.left_after(0.02) == (1, 1, 0)
    assert not postponed(site.config)


def test_a_line_that_is_put_back_ends_the_wait(site):
    site.set(LONG)
    site.receive(100)
    for settings in (LONG, "", LONG, ""):
        site.set(settings)
        assert site.left_after(0.6) == (1, 1, 1)
        assert bool(postponed(site.config)) == (not settings)


def test_each_jump_of_the_clock_waits_a_day(site):
    site.set(MONTH)
    site.receive(2, 1)
    assert [site.left_after(days) for days in (0, 40, 40, 0.9, 0.2)] == [(2, 2, 2)] * 4 + [(0, 0, 0)]


def test_overdue_records_wait_where_nothing_is_known_of_the_past(site):
    site.set(MONTH)
    site.receive(100)
    assert [site.left_after(0), site.left_after(1.1)] == [(1, 1, 1), (0, 0, 0)]


def test_a_lower_limit_on_the_history_waits_too(site):
    site.set("history: {max_messages: 10}")
    site.receive(5, 4, 3)
    site.left_after(0)
    site.set("history: {max_messages: 1}")
    site.receive(2)
    assert [site.left_after(0)[1], site.left_after(1.1)[1]] == [3, 1]


def test_a_caller_that_runs_once_a_month_still_deletes(site):
    site.set("")
    oldest, cutoffs = site.now - 100 * DAY_SECONDS, []
    for _ in range(2):
        cutoffs.append(safe_cutoff(site.config, "keep", 10, oldest, regular=False))
        site.now += 30 * DAY_SECONDS
    assert cutoffs[0] <= oldest < cutoffs[1]
