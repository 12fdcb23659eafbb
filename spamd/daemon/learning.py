"""Mail users' corrections. They are made on a thread, one at a time, and a heap of them is published as one.

While the database is out of reach they wait on disk. The supervisor sees each new model file and hands it to the
workers. A correction that was neither made nor kept for later is a SpamdError.
"""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from spamd.base.warning import warn
from spamd.errors import SpamdError
from spamd.scan.scanner import Scanner
from spamd.store.database import DatabaseError
from spamd.store.locks import Busy
from spamd.training import backlog
from spamd.training.backlog import Waiting
from spamd.training.labels import Label

log = logging.getLogger(__name__)

MAX_WAITING = 32
# What is stored is published when the corrections pause, or has waited this long.
PAUSE_SECONDS, MAX_DELAY_SECONDS = 0.4, 3.0
RETRY_SECONDS = 2.0


class Learner:
    def __init__(self, live_scanner: Callable[[], Scanner]) -> None:
        self._live_scanner = live_scanner
        self._turn = asyncio.Lock()
        self._waiting = 0
        self._asked = 0
        self._is_unpublished = False
        self._has_backlog = False
        self._finisher: asyncio.Task[None] | None = None

    def resume(self) -> None:
        """Takes up the corrections that an earlier worker left waiting."""
        self._has_backlog = True
        self._finish_soon()

    async def learn(self, raw: bytes, label: Label | None, user: str) -> bool:
        """None forgets. False if it changed nothing."""
        if self._waiting >= MAX_WAITING:
            raise SpamdError(f"{MAX_WAITING} corrections are waiting already; try again later")
        self._waiting += 1
        self._asked += 1
        try:
            async with self._turn:
                return await asyncio.to_thread(self._make_or_put_off, self._live_scanner(), Waiting(raw, label, user))
        except (SpamdError, OSError) as error:
            raise SpamdError(f"{error} (correction by {user!r})") from None
        finally:
            self._waiting -= 1
            self._finish_soon()

    async def close(self) -> None:
        if self._finisher:
            self._finisher.cancel()
        if self._is_unpublished:
            with suppress(SpamdError, OSError):  # They are stored, and go live with the next version.
                await asyncio.to_thread(self._publish, self._live_scanner())

    def _finish_soon(self) -> None:
        if (self._is_unpublished or self._has_backlog) and (not self._finisher or self._finisher.done()):
            self._finisher = asyncio.create_task(self._finish())

    async def _finish(self) -> None:
        while self._is_unpublished or self._has_backlog:
            try:
                if self._has_backlog:
                    step = self._make_oldest
                else:
                    step = self._publish
                    await self._pause()
                async with self._turn:
                    await asyncio.to_thread(step, self._live_scanner())
            except (SpamdError, OSError) as error:
                if not isinstance(error, Busy):
                    warn(f"users' corrections are kept, but not yet live: {error}")
                await asyncio.sleep(RETRY_SECONDS)

    async def _pause(self) -> None:
        for _ in range(int(MAX_DELAY_SECONDS / PAUSE_SECONDS)):
            asked = self._asked
            await asyncio.sleep(PAUSE_SECONDS)
            if asked == self._asked and not self._waiting:
                return

    def _make_or_put_off(self, scanner: Scanner, correction: Waiting) -> bool:
        """None may overtake those that wait, since the later correction must win."""
        if not backlog.waiting_files(scanner.config.state_dir):
            with suppress(DatabaseError, Busy):
                return self._make(scanner, correction)
        self._has_backlog = True
        backlog.put_off(scanner.config.state_dir, correction)
        log.info("correction by %r: it waits for the database", correction.user)
        return True

    def _make_oldest(self, scanner: Scanner) -> None:
        if not backlog.waiting_files(scanner.config.state_dir):
            self._has_backlog = False
            return
        with backlog.oldest(scanner.config.state_dir) as correction:
            try:
                if correction:
                    self._make(scanner, correction)
            except (DatabaseError, Busy, OSError):
                raise
            except Exception as error:  # It must not hold up those behind it.
                log.warning("a correction that had waited was refused: %s", error)

    def _make(self, scanner: Scanner, correction: Waiting) -> bool:
        from spamd.training.users import learn_from_user  # Only a daemon that learns pays for the import.

        outcome, is_live, why_personal = learn_from_user(scanner, *correction)
        self._is_unpublished |= not is_live
        as_label = f" as {correction.label}" if correction.label and outcome != "unchanged" else ""
        reach = f", for this user alone, since {why_personal}" if why_personal else ""
        log.info("correction by %r: %s%s%s", correction.user, outcome, as_label, reach)
        return outcome != "unchanged"

    def _publish(self, scanner: Scanner) -> None:
        from spamd.training.users import catch_up

        catch_up(scanner)
        self._is_unpublished = False
