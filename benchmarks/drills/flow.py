"""Sends numbered mail through real Postfix by each route, with one fault in each batch, and accounts for all of it.

The kills come first. The same processes then go through the other faults in rounds, and may not grow after the first.
"""

import io
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from itertools import pairwise

from benchmarks.drills import meter
from benchmarks.drills.faults import KILLS, OTHERS
from benchmarks.drills.mail import Senders, fate, recipient
from benchmarks.drills.site import ROUTES, Site
from spamd.records.quarantine import Quarantine
from spamd.records.query import Query
from spamd.sandbox import helper
from spamd.smtp import pool
from spamd.store import background
from tests.support.tools import wait_until

ROUNDS = 4
MAX_MEMORY_GROWTH, MAX_FILES_GROWTH = 0.1, 2
QUEUE_SECONDS = 300


def shares(numbers, count):
    edges = [len(numbers) * share // count for share in range(count + 1)]
    return [numbers[start:end] for start, end in pairwise(edges)]


def wait_for_queue(site, most):
    """By Postfix's own list, which leaves out the half-written files of an earlier stop. It is costly to ask for."""
    wait_until(
        lambda: len(site.postfix.queued()) <= most or time.sleep(0.5), QUEUE_SECONDS, "Postfix's queue to shrink"
    )


def send_amid(fault, site, senders, numbers):
    under_way = len(senders.codes) + len(numbers) // 5
    senders.start(numbers)
    wait_until(lambda: len(senders.codes) >= under_way, 120, "mail to flow")
    fault(site)
    senders.wait()
    # Otherwise, after the queue, the filter would meet this batch during some later fault.
    wait_for_queue(site, len(numbers) // 2)


def at_rest(site):
    for _ in range(3):  # Mail on the move between queues can escape one look.
        wait_for_queue(site, 0)
    time.sleep(max(pool.IDLE_SECONDS, helper.IDLE_SECONDS, background.IDLE_SECONDS) + 2)  # Until what is idle has gone.
    return meter.data_memory(site.daemon.pid), meter.open_files(site.daemon.pid)


def copies_by_recipient(site):
    delivered, held = defaultdict(list), defaultdict(list)
    for message in site.sink.messages:
        delivered[message.recipients[0]].append(message.data)
    quarantine = Quarantine(site.config)
    for _, entry in quarantine.search(Query(), None):
        # Its documented form: a line of JSON, then the message. Looking each one up by its id would take minutes.
        path = quarantine.folder / f"{int(entry.time * 1000):013}-{entry.id}"
        held[entry.envelope.recipients[0]].append(path.read_bytes().partition(b"\n")[2])
    return delivered, held


def account(site, senders, numbers):
    delivered, held = copies_by_recipient(site)
    fates, duplicates, faults = defaultdict(list), 0, []
    for number in numbers:
        copies = delivered.pop(recipient(number), []), held.pop(recipient(number), [])
        fates[fate(number, senders.codes[number], *copies, site.route != "after-queue")].append(number)
        duplicates += max(0, sum(map(len, copies)) - 1)
    log = site.postfix.log
    counts = Counter({name: len(members) for name, members in fates.items()})
    print(f"  {site.route}: {len(numbers)} sent; " + ", ".join(f"{n} {name}" for name, n in counts.most_common()))
    print(
        f"    {duplicates} duplicates, {log.count('status=bounced')} bounces;"
        f" {senders.retries.total()} retries by senders and {log.count('status=deferred')} by Postfix"
    )
    faults += [f"{len(members)} {name}, such as {members[:5]}" for name, members in fates.items() if name.isupper()]
    if "status=bounced" in log or delivered or held:
        faults.append(f"mail bounced, or reached others: {[*delivered, *held][:5]}")
    return faults


def run_route(folder, route, numbers):
    batches = iter(shares(numbers, len(KILLS) + ROUNDS * len(OTHERS)))
    with Site(folder, route, len(numbers)) as site:
        site.start()
        senders, rests = Senders(site.postfix), []
        for faults in [KILLS + OTHERS] + [OTHERS] * (ROUNDS - 1):
            for fault in faults:
                send_amid(fault, site, senders, next(batches))
            rests.append(at_rest(site))
        faults = account(site, senders, numbers)
        log = site.daemon.log
    memory, files = zip(*rests, strict=True)
    print(f"    after each round: {[size // meter.MB for size in memory]} MB and {list(files)} open files")
    if max(memory) > memory[0] * (1 + MAX_MEMORY_GROWTH) or max(files) > files[0] + MAX_FILES_GROWTH:
        faults.append("memory or open files grew")
    if "Traceback" in log:
        faults.append(f"the daemon logged an exception: {log[log.index('Traceback') :][:2000]}")
    print(f"    {log.count('No space left')} writes met the full disk")
    return [f"{route}: {fault}" for fault in faults]


def report_on_route(*arguments):
    with redirect_stdout(io.StringIO()) as report:
        faults = run_route(*arguments)
    print(report.getvalue(), end="")
    return faults


def run(folder, options):
    """The routes run side by side, so that one uses the cores while another waits out a fault."""
    folders, numbers = [folder / route for route in ROUTES], shares(range(options.messages), len(ROUTES))
    with ProcessPoolExecutor(len(ROUTES)) as processes:
        return [fault for faults in processes.map(report_on_route, folders, ROUTES, numbers) for fault in faults]
