"""Lets the event loop use a database: the work runs on a thread, and the loop waits only until a deadline.

While the database fails or is slow, calls fail at once with a DatabaseError, and the trouble is reported. Meanwhile one
piece of work at a time is still tried, to learn when it is over.
"""

import asyncio
import logging
import queue
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar

from spamd.base import health
from spamd.config import Config
from spamd.errors import SpamdError
from spamd.store.database import Database, DatabaseError, Schema
from spamd.store.upkeep import Alarm, Reopening

log = logging.getLogger(__name__)

T = TypeVar("T")
D = TypeVar("D", bound=Database)

DEADLINE_SECONDS = 0.5
OPENING_SECONDS = 1.0  # More, for a call that must connect first.
RETRY_SECONDS = 1.0
IDLE_SECONDS = 30.0  # Then the thread ends and the connection closes, so nobody needs to stop either.
MAX_WAITING = 1000

_Job = tuple[Callable[[D], Any], asyncio.Future[Any] | None]

_all: "weakref.WeakSet[Background[Any]]" = weakref.WeakSet()


class Background(Generic[D]):
    """Cheap to make, also before a fork: the thread and the connection come with the first work."""

    def __init__(self, config: Config, schema: Schema, opener: Callable[[Config], D] | None = None) -> None:
        self._config = config
        self._database: Reopening[Any] = Reopening(opener or (lambda config: Database(config, schema)))
        self._place = f"the database {config.database}" if config.database else str(config.state_dir / schema.file)
        self._part: health.Part = "database" if config.database else "disk"
        self._waiting: queue.SimpleQueue[_Job[D]] = queue.SimpleQueue()
        self._guard = threading.Lock()
        self._is_running = False
        self._unfinished = 0
        self._last_asked = 0.0
        self._fault = ""
        self._alarm = Alarm()
        _all.add(self)

    async def call(self, work: Callable[[D], T], seconds: float = DEADLINE_SECONDS) -> T:
        """Work that has begun when the deadline passes may still be finished."""
        self._last_asked = time.monotonic()
        if self._fault:
            raise DatabaseError(self._fault)
        seconds += 0 if self._database.is_open else OPENING_SECONDS
        loop = asyncio.get_running_loop()
        reply: asyncio.Future[T] = loop.create_future()
        self._queue(work, reply)
        deadline = loop.call_later(seconds, _settle, reply, None, TimeoutError())
        try:
            return await reply
        except TimeoutError:
            self._fail(f"{self._place} has not answered within {seconds:g} s")
            raise DatabaseError(self._fault) from None
        finally:
            deadline.cancel()

    def submit(self, work: Callable[[D], object]) -> bool:
        """Never waits or raises. Work that fails is not tried again. False if too much is waiting already."""
        with suppress(DatabaseError):
            self._queue(work, None)
            return True
        return False

    def _queue(self, work: Callable[[D], T], reply: asyncio.Future[T] | None) -> None:
        with self._guard:
            if self._unfinished >= MAX_WAITING:
                raise DatabaseError(f"{self._place} cannot keep up")
            if not self._is_running:
                try:  # A daemon thread, so that a stalled disk cannot keep the process from ending.
                    threading.Thread(target=self._serve, name="database", daemon=True).start()
                except RuntimeError as error:
                    raise DatabaseError(f"{self._place} cannot be used: {error}") from None
                self._is_running = True
            self._unfinished += 1
            self._waiting.put((work, reply))

    def _serve(self) -> None:
        while True:
            try:
                work, reply = self._waiting.get(timeout=RETRY_SECONDS)
            except queue.Empty:
                if self._fault:
                    with suppress(Exception):
                        self._attempt(lambda database: database.rows("SELECT 1"))
                if time.monotonic() - self._last_asked > IDLE_SECONDS and self._retire():
                    return
                continue
            if not (reply and reply.done()):
                self._answer(work, reply)
            with self._guard:
                self._unfinished -= 1
            self._last_asked = time.monotonic()

    def _answer(self, work: Callable[[D], T], reply: asyncio.Future[T] | None) -> None:
        result = failure = None
        try:
            result = self._attempt(work)
        except Exception as error:
            failure = error
        if reply:
            with suppress(RuntimeError):  # The loop has ended.
                reply.get_loop().call_soon_threadsafe(_settle, reply, result, failure)

    def _attempt(self, work: Callable[[D], T]) -> T:
        started = time.monotonic()
        try:
            result = work(self._database.get(self._config))
        except (DatabaseError, OSError) as error:
            self._fail(str(error))
            raise DatabaseError(str(error)) from error
        except SpamdError:
            raise
        except Exception:
            log.exception("a fault in the use of %s", self._place)
            raise
        if self._fault and time.monotonic() - started < DEADLINE_SECONDS:
            self._fault = ""
            self._alarm.clear()
        return result

    def _fail(self, cause: str) -> None:
        self._fault = cause
        self._alarm.ring(self._part, cause)

    def _retire(self) -> bool:
        self._database.close()
        with self._guard:
            if self._unfinished:
                return False
            self._is_running, self._fault = False, ""
        self._alarm.clear()  # Nobody would see the trouble end. The next call finds out.
        return True


def _settle(reply: asyncio.Future[Any], result: object, failure: Exception | None) -> None:
    if reply.done():
        return
    if failure:
        reply.set_exception(failure)
    else:
        reply.set_result(result)


async def finish_all(seconds: float) -> None:
    """Before the process ends: gives the work that was submitted this long to be done."""
    deadline = time.monotonic() + seconds
    while any(each._unfinished for each in _all) and time.monotonic() < deadline:
        await asyncio.sleep(0.01)
