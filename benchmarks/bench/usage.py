"""CPU time and memory of commands and of running process trees, as Linux counts them."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

SPAMD = (sys.executable, "-m", "spamd")

# A child's peak memory starts at its parent's size, so a small process stands between the benchmark and the command.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
pid = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 1, 2)])
_, status, usage = os.wait4(pid, 0)
print([status, usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss / 1024], file=sys.stderr)
"""


class BenchError(Exception):
    """A measured program failed, so its figure would mean nothing."""


class Usage(NamedTuple):
    cpu_seconds: float
    seconds: float
    peak_mb: float
    output: str


def run(*command, stdin=b"", cwd=None, statuses=(0,)):
    """Runs a command to its end. Its CPU time includes its threads and children."""
    words = [str(word) for word in command]
    launch = [sys.executable, "-I", "-S", "-c", _LAUNCHER, *words]
    done = subprocess.run(launch, input=stdin, cwd=cwd, capture_output=True)
    output = (done.stdout or done.stderr).decode(errors="replace")
    if not done.returncode:
        status, *figures = json.loads(done.stderr)
        if os.waitstatus_to_exitcode(status) in statuses:
            return Usage(*figures, output)
    raise BenchError(f"{' '.join(words[:8])} failed:\n{output[-2000:]}")


def tree_cpu_seconds(*roots):
    """Of these processes and all their descendants, living or waited for."""
    total = 0.0
    for pid in _tree(roots):
        with suppress(OSError):
            total += time.clock_gettime(~pid << 3 | 2)  # What clock_getcpuclockid(3) returns.
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            total += (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
    return total


def tree_memory_mb(*roots):
    """Proportional set size, in which a shared page counts once."""
    kilobytes = 0
    for pid in _tree(roots):
        with suppress(OSError, IndexError):
            kilobytes += int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0])
    return kilobytes / 1024


def _tree(roots):
    pids = list(roots)
    for pid in pids:
        with suppress(OSError):
            for thread in Path(f"/proc/{pid}/task").iterdir():
                pids += map(int, (thread / "children").read_text().split())
    return pids
