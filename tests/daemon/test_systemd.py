import os
import signal
import socket
import subprocess
import time

import pytest

from tests.support.tools import ROOT, require


def test_the_units_verify():
    units = [*ROOT.glob("systemd/*.service"), *ROOT.glob("systemd/*.timer")]
    done = subprocess.run([require("systemd-analyze"), "verify", *units], capture_output=True, text=True)
    assert len(units) == 3
    assert done.returncode == 0, done.stderr
    assert "spamd-filter" not in done.stderr


@pytest.mark.parametrize("is_abstract", [False, True])
def test_notifications(site, is_abstract):
    name = f"@spamd-test-{os.getpid()}" if is_abstract else str(site.folder / "n")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(name.replace("@", "\0", is_abstract))
        systemd.settimeout(30)

        def hear(key):
            while not (state := systemd.recv(4096).decode()).startswith(key):
                assert state == "WATCHDOG=1"
            return dict(line.split("=", 1) for line in state.splitlines())

        daemon = site.start(env={"NOTIFY_SOCKET": name, "WATCHDOG_USEC": "1000000"})
        assert "no trained model" in hear("READY=1")["STATUS"]
        hear("WATCHDOG=1")
        hear("WATCHDOG=1")

        before = time.monotonic_ns() // 1000
        daemon.process.send_signal(signal.SIGHUP)
        assert int(hear("RELOADING=1")["MONOTONIC_USEC"]) >= before
        hear("READY=1")

        (draft := site.folder / "draft").write_text("rules: [")
        draft.replace(site.rules)
        hear("RELOADING=1")
        assert "rules not loaded" in hear("READY=1")["STATUS"]

        assert daemon.stop() == 0
        hear("STOPPING=1")
