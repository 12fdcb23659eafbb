"""Sends every shape through every door of the real daemon, large and small, and checks time, memory and verdict."""

import os
import time
from typing import NamedTuple

from benchmarks.drills.doors import DOORS, exchange, findings_in, is_delivered, open_doors, request_for
from benchmarks.drills.meter import MB, PeakMemory, cpu_seconds, machine_cpu_seconds
from benchmarks.drills.shapes import ENCODINGS, HEADER_SHAPES, RULES, SHAPES, missed

SIZES = (25 * MB, 500_000)  # The second is the most that a worker scans on its event loop.
MAX_SECONDS, MAX_MEMORY = 2.0, 400 * MB
BUSY = 0.85
"""With the cores in use for more than this share of the time, the daemon had to wait for one, and CPU time counts."""


class Trial(NamedTuple):
    seconds: float
    cpu_seconds: float
    memory: int
    findings: set[str] | None
    """None if the door did not let the message go on."""
    was_busy: bool


def trial(daemon, door, port, raw):
    request, lines = request_for(door, raw), len(daemon.message_lines)
    before = cpu_seconds(daemon.pid), machine_cpu_seconds()
    with PeakMemory(daemon) as peak:
        started = time.monotonic()
        answer = exchange(port, request)
        seconds = time.monotonic() - started
    cpu, all_cpu = cpu_seconds(daemon.pid) - before[0], machine_cpu_seconds() - before[1]
    findings = findings_in(daemon.wait_for_log(r"^\S+ id=", lines + 1)) if is_delivered(door, answer) else None
    return Trial(seconds, cpu, peak.bytes, findings, all_cpu > BUSY * seconds * os.cpu_count())


def faults_of(result, may_be_refused):
    if (result.cpu_seconds if result.was_busy else result.seconds) > MAX_SECONDS:
        yield f"answered in {result.seconds:.1f} s ({result.cpu_seconds:.1f} s of CPU time)"
    if result.memory > MAX_MEMORY:
        yield f"took {result.memory // MB} MB"
    if result.findings is None:
        if not may_be_refused:
            yield "was refused"
    elif unseen := missed(result.findings):
        yield f"passed without {', '.join(sorted(unseen))}"


def run(folder, options):
    faults, results = [], []
    with open_doors(folder, "thresholds: {reject: off}", RULES) as (daemon, ports):
        for number, name in enumerate(name for name in SHAPES if options.shape in name):
            row = []
            for size in SIZES:
                messages = {encoding: SHAPES[name](size, encoding) for encoding in ENCODINGS}
                for turn, door in enumerate(DOORS, number):
                    encoding = ENCODINGS[turn % len(ENCODINGS)]
                    row.append(trial(daemon, door, ports[door], messages[encoding]))
                    case = f"{name}, {len(messages[encoding]) / MB:.2f} MB, {encoding}, {door}"
                    may_be_refused = door == "milter" and name in HEADER_SHAPES
                    faults += [f"{case}: {fault}" for fault in faults_of(row[-1], may_be_refused)]
            print(f"  {name:34}{summary(row)}")
            results += row
    print(f"  {f'all {len(results)} messages':34}{summary(results)}")
    if late := sum(result.was_busy and result.seconds > MAX_SECONDS for result in results):
        print(
            f"  {late} took over {MAX_SECONDS:g} s while other programs filled the cores, and were judged by CPU time"
        )
    return faults


def summary(results):
    seconds, cpu, memory = (max(result[column] for result in results) for column in range(3))
    incomplete = sum("SCAN_INCOMPLETE" in (result.findings or ()) for result in results)
    return f"at most {seconds:4.2f} s, {cpu:4.2f} s of CPU time, {memory // MB:3} MB; {incomplete} incomplete"
