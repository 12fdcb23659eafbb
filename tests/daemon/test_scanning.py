import asyncio
import json
import random
import resource
import signal
import subprocess
import time

import pytest

from spamd.base import health
from spamd.checks.check import Check
from spamd.checks.runner import Runner
from spamd.daemon.service import WorkerService
from spamd.message.envelope import Envelope
from spamd.sandbox.helpers import HelperFailed
from spamd.scan import reading
from tests.support.tools import GTUBE, make_mail, require, require_root, run_spamd, wait_until

FILLER = "Nothing to see here.\n" * 30_000
ENVELOPE = Envelope(sender="alice@example.com")
RULES = "rules:\n  - {name: MEETING, regex: meeting, score: 1}\n"
SLOW_RULES = "".join(
    rf"  - {{name: SLOW{span}, regex: '(?s)\byour?\b.{{0,{span}}}\b(password|bitcoin)\b', score: 1}}" + "\n"
    for span in (200, 201, 202)
)


def names(service, raw):
    [scan] = asyncio.run(service.scan(raw, ENVELOPE))
    return [finding.name for finding in scan.verdict.findings]


@pytest.mark.parametrize("filler", [FILLER[:105_000], FILLER], ids=["long", "large"])
def test_large_mail_is_searched_from_end_to_end(site, filler):
    site.rules.write_text(RULES)
    site.start()
    line = site.send(make_mail(f"{filler}{GTUBE}\nA meeting.\n{filler}"))
    assert "action=reject" in line and "MEETING" in line
    assert "SCAN_INCOMPLETE" not in line


def test_slow_regexes_cost_neither_the_opening_nor_the_phrases(site):
    words = random.Random(1).choices(["you", "your", "and", "a", "thing\n"], k=100_000)
    half = " ".join(words) * 10
    raw = make_mail(f"A meeting.\n{half}\n{GTUBE}\n{half}")
    site.rules.write_text(RULES + SLOW_RULES)
    site.start()
    checked = json.loads(run_spamd("check", "--json", "--config", site.config, stdin=raw).stdout)
    for findings in (site.send(raw), [finding["name"] for finding in checked["findings"]]):
        assert all(name in findings for name in ("GTUBE", "MEETING", "SCAN_INCOMPLETE"))


def test_without_files_for_a_helper_mail_is_deferred(site):
    daemon = site.start()
    client = site.connect()
    client.mail("alice@example.com")
    client.rcpt("bob@example.org")
    [worker] = daemon.workers
    limits = resource.prlimit(worker, resource.RLIMIT_NOFILE)
    resource.prlimit(worker, resource.RLIMIT_NOFILE, (3, limits[1]))
    assert client.data(make_mail(f"{GTUBE} {FILLER}"))[0] == 451
    daemon.wait_for_log("cannot be scanned, and is deferred.*open files")
    resource.prlimit(worker, resource.RLIMIT_NOFILE, limits)
    assert "action=reject" in site.send(make_mail(f"{GTUBE} {FILLER}"))


def test_when_even_the_opening_breaks_the_parser_it_is_read_as_plain_text(make_scanner, monkeypatch):
    def crash(*_, **__):
        raise HelperFailed("ended with signal 11")

    monkeypatch.setattr("spamd.message.html.Page.read", lambda *_: 1 / 0)
    monkeypatch.setattr(reading.confined, "stream", crash)
    service = WorkerService(make_scanner(RULES + "blocklist: {senders: [bad.example]}"))
    raw = make_mail("<p>A meeting.", author="a@bad.example", content_type="text/html")
    assert names(service, raw) == ["BLOCKLISTED", "PAST_LIMIT", "MEETING", "SCAN_INCOMPLETE"]


class Counting(Check):
    def __init__(self):
        self.calls = []

    def on_message(self, message, envelope, report):
        self.calls.append("message")
        report.unproven.add("example.com")

    def after(self, *_):
        self.calls.append("after")


@pytest.mark.parametrize("body", ["A meeting.", "A meeting.\n" + FILLER], ids=["slow", "large"])
def test_mail_that_a_helper_reads_is_checked_once_and_by_the_worker(make_scanner, monkeypatch, body):
    def spin(*_):
        while True:
            time.thread_time()

    monkeypatch.setattr(reading, "parse", spin)
    service, check = WorkerService(make_scanner(RULES + "allowlist: {senders: alice@example.com}")), Counting()
    service._host.checks = Runner([check])
    assert names(service, make_mail(body)) == ["MEETING"]
    assert check.calls == ["message", "after"]


def test_a_check_that_hangs_keeps_what_it_found_and_stops_no_other(make_scanner):
    class Hanging(Check):
        seconds = 0.01

        async def on_message(self, message, envelope, report):
            report.traits["spf_pass"] = True
            await asyncio.Event().wait()

    service, later = WorkerService(make_scanner("rules: [{name: R, trait: spf_pass, score: 1}]")), Counting()
    service._host.checks = Runner([Hanging(), later])
    assert names(service, make_mail()) == ["R"]
    assert later.calls == ["message", "after"]
    assert "scanning" not in health.current


def test_a_stalled_state_disk_stops_no_mail_and_is_reported(site, cleanup):
    require_root("it mounts a file system")
    (real := site.folder / "real").mkdir()
    site.state.mkdir()
    mount = [require("bindfs"), "-f", "-o", "attr_timeout=0,entry_timeout=0", real, site.state]
    disk = cleanup.enter_context(subprocess.Popen(mount))
    cleanup.callback(subprocess.run, ["umount", "--lazy", site.state])
    wait_until(site.state.is_mount)
    daemon = site.start()
    site.send()
    wait_until((real / "history.sqlite").exists)
    disk.send_signal(signal.SIGSTOP)
    cleanup.callback(disk.send_signal, signal.SIGCONT)
    daemon.wait_for_log("warning: the disk .* does not answer")
    assert "action=accept" in site.send()
    assert "action=reject" in site.send(make_mail(f"{GTUBE} {FILLER}"))
