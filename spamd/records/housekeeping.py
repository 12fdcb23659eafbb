"""The chores of one thread on each host: it passes records on to the database, and deletes what has grown old.

A chore that fails is reported, and tried again.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from spamd.base.warning import warn
from spamd.checks.passes.files import remove_stale_passes
from spamd.config import Config
from spamd.errors import SpamdError
from spamd.records import backlog, history
from spamd.records.held_files import HeldFiles
from spamd.records.held_table import HeldTable
from spamd.records.history import History
from spamd.records.kept import copies_in, expire_kept, move_copies
from spamd.records.quarantine import Quarantine
from spamd.rules import console_lists
from spamd.store.database import may_exist
from spamd.store.folder import MOVED_FILE, ensure_state_dir
from spamd.store.locks import DAEMON_LOCK, locked
from spamd.store.retention import safe_cutoff, safe_limit
from spamd.store.upkeep import Alarm, Reopening

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5
EXPIRY_SECONDS = 60.0
LOCK_WAIT_SECONDS = 2.0
PAUSE_SECONDS = 0.02  # Between the steps of a long chore, for other writers.


def unmoved(config: Config) -> str | None:
    """A warning, if the host uses a shared database and has not moved its earlier state there."""
    present = {path.name for path in config.state_dir.glob("*")} if config.database else set()
    if MOVED_FILE in present or not present & {history.FILE, "samples.db", console_lists.FILE}:
        return None
    return f"{config.state_dir} has state that is not in the shared database yet; run spamd database move"


@contextmanager
def _chore() -> Iterator[None]:
    """One that fails does not keep the next from running."""
    try:
        yield
    except (SpamdError, OSError) as error:
        warn(f"cannot delete old records: {error}")


class Housekeeper:
    def __init__(self, live_config: Callable[[], Config]) -> None:
        self._live_config = live_config
        self._history = Reopening(lambda config: History(config, LOCK_WAIT_SECONDS))
        self._table = Reopening(HeldTable)
        self._behind = Alarm()

    def run(self, stopping: threading.Event) -> None:
        due, has_more, lock = 0.0, False, ExitStack()
        with suppress(SpamdError, OSError):  # It keeps a restore away.
            lock.enter_context(
                locked(ensure_state_dir(self._live_config()) / DAEMON_LOCK, LOCK_WAIT_SECONDS, "a daemon")
            )
        while not stopping.is_set():
            config = self._live_config()
            try:
                self._catch_up(config)
                if time.monotonic() >= due:
                    due = time.monotonic() + EXPIRY_SECONDS
                    has_more = True
                    self.expire_mail(config)
                if has_more:
                    has_more = False
                    with _chore():
                        has_more = self.expire_history(config, stopping)
            except Exception:
                log.exception("a fault in the upkeep of the records")
                stopping.wait(EXPIRY_SECONDS)
            stopping.wait(TICK_SECONDS)
        lock.close()
        self._close()

    def finish(self) -> None:
        """A last try, as a process ends. What is left waits for the next start."""
        with suppress(SpamdError, OSError):
            for _ in range(2):  # The open file of the backlog comes after the others.
                self._pass_on(self._live_config())
        self._close()

    def _catch_up(self, config: Config) -> None:
        try:
            self._pass_on(config)
            self._behind.clear()
        except (SpamdError, OSError) as error:
            cause = f"cannot write the history, which will catch up; mail is not affected: {error}"
            self._behind.ring("database", cause)

    def _pass_on(self, config: Config) -> None:
        """Mail goes before the entries that speak of it."""
        waiting = []
        if backlog.is_waiting(config):
            self._history.get(config)  # While that fails, the backlog's files may as well fill up.
            waiting = backlog.take(config)
        if config.database:
            if (files := HeldFiles(config.state_dir)).keys():
                self._table.get(config).take_over(files)
            if config.keep_messages_days and (copies := copies_in(config.state_dir)):
                move_copies(config.state_dir, copies, self._table.get(config))
        if waiting:
            backlog.write_out(self._history.get(config), waiting)

    def expire_mail(self, config: Config) -> None:
        with _chore():
            if reminder := unmoved(config):
                warn(reminder)
            remove_stale_passes(config)
        with _chore():
            if expired := Quarantine(config).expire():
                days = config.quarantine.keep_days
                log.info("deleted %d messages that were in quarantine for over %g days", expired, days)
        with _chore():
            expire_kept(config, self._table.get(config) if config.database else None)

    def expire_history(self, config: Config, stopping: threading.Event) -> bool:
        """It also indexes, for about a tick in all. True if there is more to do."""
        settings = config.history
        opened = self._history.get(config) if may_exist(config, history.SCHEMA) else None
        count, oldest = opened.size() if opened else (0, None)
        cutoff = safe_cutoff(config, "history.keep_days", settings.keep_days, oldest)
        limit = safe_limit(config, "history.max_messages", settings.max_messages, count)
        deadline = time.monotonic() + TICK_SECONDS
        while opened and (opened.expire(cutoff, limit) or opened.index_one()):
            if stopping.wait(PAUSE_SECONDS) or time.monotonic() > deadline:
                return True
        return False

    def _close(self) -> None:
        self._history.close()
        self._table.close()
