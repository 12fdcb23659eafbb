"""Measures a daemon with all its processes, from /proc. A process that ends meanwhile counts as nothing."""

import os
import re
import threading
from contextlib import suppress
from pathlib import Path

from tests.support.daemon import children_of

MB = 10**6
MEMORY_CAP = 1000 * MB
_SAMPLE_SECONDS = 0.03


def family(pid):
    try:
        return [pid, *(member for child in children_of(pid) for member in family(child))]
    except OSError:
        return []


def _total(pid, measure):
    total = 0
    for member in family(pid):
        with suppress(OSError):
            total += measure(Path(f"/proc/{member}"))
    return total


def memory(pid, kinds="Pss"):
    """Proportional set size in bytes, so that a page shared by forks counts once."""
    pattern = rf"\n(?:{kinds}): +(\d+)"
    return _total(pid, lambda at: 1024 * sum(map(int, re.findall(pattern, (at / "smaps_rollup").read_text()))))


def data_memory(pid):
    """Without the libraries' files, of which its share grows when another daemon ends."""
    return memory(pid, "Pss_Anon|Pss_Shmem")


def open_files(pid):
    return _total(pid, lambda at: len(list((at / "fd").iterdir())))


def cpu_seconds(pid):
    """With that of children which have ended."""
    ticks = _total(pid, lambda at: sum(map(int, (at / "stat").read_text().rpartition(")")[2].split()[11:15])))
    return ticks / os.sysconf("SC_CLK_TCK")


def machine_cpu_seconds():
    user, nice, system, _idle, _iowait, *others = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + sum(others)) / os.sysconf("SC_CLK_TCK")


class PeakMemory:
    """Samples while its block runs, and kills a daemon that passes MEMORY_CAP."""

    def __init__(self, daemon):
        self.bytes = 0
        self._daemon = daemon
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()

    def _watch(self):
        while True:
            self.bytes = max(self.bytes, memory(self._daemon.pid))
            if self.bytes > MEMORY_CAP:
                self._daemon.kill()
            if self._done.wait(_SAMPLE_SECONDS):
                return
