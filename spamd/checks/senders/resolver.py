"""DNS with a bounded cache, and a way to use it from plain functions.

A step is a function that reads answers from `Lookups.get`. When it needs one that is not at hand, it is dropped, and
run again once the answer has come. So mail from a known sender is checked without a task or a timer, and libraries
with blocking DNS need no thread.
"""

import asyncio
import math
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from spamd.base.warning import warn
from spamd.checks.senders import wire
from spamd.checks.senders.nameservers import DnsFailure, Nameservers
from spamd.config.senders import Dns

CACHE_ENTRIES = 20_000
CACHE_BYTES = 2**24
MAX_SOCKETS = 200
MAX_WAITING = 5000
MAX_RECORDS = 200
MIN_TTL, MAX_TTL, MAX_ABSENT_TTL = 10, 3600, 300
FAILURE_SECONDS = 30
"""How long a name that failed is not asked again."""

Question = tuple[str, str]
"""A name in lower case, taken as absolute, and a type of record."""
Records = tuple[Any, ...]
"""As in `wire.Response`. Empty if there are none."""
Step = Callable[[], None]


class _NoSuchName(tuple[Any, ...]):
    pass


NO_SUCH_NAME: Records = _NoSuchName()
"""Empty like the others, but the name has no record of any type. Compare with `is`."""


class _Unanswered(Exception):
    pass


class Resolver:
    def __init__(self, settings: Dns) -> None:
        self.seconds = settings.timeout_seconds
        self._servers = Nameservers(settings)
        self._cache: OrderedDict[Question, tuple[float, Records | None]] = OrderedDict()
        self._cached_bytes = 0
        self._loop: asyncio.AbstractEventLoop | None = None

    def close(self) -> None:
        self._servers.close()

    def cached(self, question: Question) -> Records | None:
        """None if it failed a moment ago."""
        expiry, records = self._cache.get(question, (0.0, None))
        if expiry <= time.monotonic():
            raise _Unanswered(*question)
        self._cache.move_to_end(question)
        return records

    def start(self, question: Question) -> asyncio.Task[Records | None] | None:
        """Those who ask the same share one query. None if it cannot be asked now."""
        if (loop := asyncio.get_running_loop()) is not self._loop:
            self._loop = loop
            self._sockets = asyncio.Semaphore(MAX_SOCKETS)
            self._waiting: dict[Question, asyncio.Task[Records | None]] = {}
        if question not in self._waiting and len(self._waiting) < MAX_WAITING and not self._servers.are_dead():
            self._waiting[question] = loop.create_task(self._look_up(question))
        return self._waiting.get(question)

    async def _look_up(self, question: Question) -> Records | None:
        records: Records | None
        try:
            async with self._sockets:
                records, ttl = await self._ask(*question)
        except DnsFailure:
            if self._servers.are_dead():  # That says nothing about the name.
                return None
            records, ttl = None, FAILURE_SECONDS
        finally:
            self._waiting.pop(question, None)
        self._store(question, records, ttl)
        return records

    async def _ask(self, name: str, kind: str) -> tuple[Records, float]:
        try:
            query = wire.make_query(name, kind)
        except ValueError:
            return NO_SUCH_NAME, MAX_ABSENT_TTL
        code, records, ttl, _ = await self._servers.ask(query)
        if len(records) > MAX_RECORDS:
            raise DnsFailure
        longest = MAX_TTL if records else MAX_ABSENT_TTL
        return NO_SUCH_NAME if code == wire.NO_SUCH_NAME else records, longest if ttl is None else min(ttl, longest)

    def _store(self, question: Question, records: Records | None, ttl: float) -> None:
        if old := self._cache.pop(question, None):
            self._cached_bytes -= _size(question, old[1])
        self._cache[question] = (time.monotonic() + max(ttl, MIN_TTL), records)
        self._cached_bytes += _size(question, records)
        while self._oldest_must_go():
            oldest, (_, dropped) = self._cache.popitem(last=False)
            self._cached_bytes -= _size(oldest, dropped)

    def _oldest_must_go(self) -> bool:
        expiry, _ = next(iter(self._cache.values()), (math.inf, None))
        return len(self._cache) > CACHE_ENTRIES or self._cached_bytes > CACHE_BYTES or expiry <= time.monotonic()


class Lookups:
    """The steps of one message, side by side and under one deadline. It needs a running event loop."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._answers: dict[Question, Records | None] = {}
        self._unfinished = 0
        self._finished: asyncio.Future[None] | None = None

    def get(self, name: str, kind: str) -> Records:
        """Only for steps. Raises DnsFailure."""
        question = (name, kind)
        if question not in self._answers:
            self._answers[question] = self._resolver.cached(question)
        if (records := self._answers[question]) is None:
            raise DnsFailure
        return records

    def run(self, step: Step) -> None:
        """It runs at once, as far as it can. A DnsFailure that it does not catch ends it."""
        try:
            step()
        except DnsFailure:
            pass
        except _Unanswered as unanswered:
            question = unanswered.args
            if task := self._resolver.start(question):
                self._unfinished += 1
                task.add_done_callback(lambda task: self._resume(step, question, task))
            else:
                self._answers[question] = None
                self.run(step)
        except Exception as error:
            warn(f"a sender check failed with {type(error).__name__}, and scores nothing")

    def _resume(self, step: Step, question: Question, task: asyncio.Task[Records | None]) -> None:
        if task.cancelled() or (self._finished and self._finished.done()):
            return
        self._answers[question] = None if task.exception() else task.result()
        self.run(step)
        self._unfinished -= 1
        if not self._unfinished:
            self._end()

    async def finish(self) -> None:
        """Waits for all steps. Those that are unfinished at the deadline never run again."""
        if self._unfinished:
            loop = asyncio.get_running_loop()
            self._finished = loop.create_future()
            deadline = loop.call_later(self._resolver.seconds, self._end)
            try:
                await self._finished
            finally:
                deadline.cancel()

    def _end(self) -> None:
        if self._finished and not self._finished.done():
            self._finished.set_result(None)


def _size(question: Question, records: Records | None) -> int:
    return len(repr((question, records)))
