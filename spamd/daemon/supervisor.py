"""The daemon's main process. It handles no mail: it binds sockets, keeps workers going, and orders reloads.

A bad config, bad rules or an unusable address at start-up is a SpamdError. Later faults are logged.
"""

import gc
import logging
import os
import resource
import signal
import time
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

from spamd.base import heap
from spamd.base.printable import printable
from spamd.daemon.channel import Channel
from spamd.daemon.listeners import Entrance, open_entrances
from spamd.daemon.log import outlet, start_logging
from spamd.daemon.notify import Notifier
from spamd.daemon.pool import TICK_SECONDS, Pool
from spamd.daemon.reloading import Reloader
from spamd.daemon.watching import FolderEvents
from spamd.daemon.worker import DRAIN_SECONDS, Worker
from spamd.records.counters import Counters

log = logging.getLogger(__name__)

MAX_OPEN_FILES = 2**16
_FILE_EVENT = 0  # Arrives in the same pipe as the signals, none of which has this number.
_STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT}


def serve(config_path: Path | None) -> None:
    start_logging()
    _raise_open_file_limit()
    try:
        reloader = Reloader(config_path)
        with open_entrances(reloader.scanner.config) as entrances:
            Supervisor(reloader, entrances).run()
    finally:
        outlet.finish()


class Supervisor:
    def __init__(self, reloader: Reloader, entrances: list[Entrance]) -> None:
        self._reloader = reloader
        self._entrances = entrances
        self._notifier = Notifier()
        workers = reloader.scanner.config.workers
        self._worker_count = len(os.sched_getaffinity(0)) if workers == "auto" else workers
        # The console has a process of its own, so that nothing an admin does can hold up mail.
        console = [entrance for entrance in entrances if entrance.name in ("console", "digest")]
        for_mail = [entrance for entrance in entrances if entrance not in console]
        self._counters = Counters(self._worker_count if for_mail else 0)
        duties = [for_mail] * self._counters.workers + [console] * bool(console)
        self._pool = Pool([partial(self._work, place, duty) for place, duty in enumerate(duties)])
        self._inbox, self._waker = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._folder_events = FolderEvents(self._note_file_event)

    def run(self) -> None:
        signal.set_wakeup_fd(self._waker, warn_on_full_buffer=False)
        for number in (*_STOP_SIGNALS, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        if self._reloader.scanner.config.dns.enabled:
            import_module("spamd.checks.senders.online")  # Now, so that the workers share its 12 MB.
        gc.collect()
        heap.trim()
        gc.freeze()  # A collection writes to every object, which would end the sharing of its page.
        try:
            self._pool.start()
            self._folder_events.start()
            self._announce()
            config = self._reloader.scanner.config
            places = ", ".join(f"{name} on {getattr(config, name).listen}" for name, *_ in self._entrances)
            workers = f"{self._worker_count} worker{'s' * (self._worker_count > 1)}"
            log.info("ready: %s; %s, %s", places, workers, self._reloader.summary)
            self._supervise()
            self._stop()
        finally:
            self._pool.kill()

    def _work(self, place: int, entrances: list[Entrance], channel: Channel) -> None:
        for entrance in self._entrances:
            if entrance not in entrances:
                entrance.listener.close()
        self._counters.occupy(place)
        worker = Worker(self._reloader.config_path, self._reloader.scanner, entrances, channel, self._counters)
        del self._reloader.scanner  # Otherwise this process would keep its first model and rules through all reloads.
        worker.run()

    def _supervise(self) -> None:
        reloader = self._reloader
        while True:
            due = min(reloader.settings_files.due, reloader.model_files.due)
            news = self._wait(min(due - time.monotonic(), TICK_SECONDS))
            if news & _STOP_SIGNALS:
                return
            asked, hinted = signal.SIGHUP in news, _FILE_EVENT in news
            model, settings = (
                (files.has_settled_change(hinted) or asked) and not files.is_stalled
                for files in (reloader.model_files, reloader.settings_files)
            )
            settings = settings or reloader.refused_settings_mended()
            if model or settings:
                self._notifier.reloading()
                if model:
                    reloader.load_model(self._pool)
                if settings:
                    reloader.load_settings(self._pool)
                self._announce()
            self._note_status()

    def _note_status(self) -> None:
        self._counters.share_troubles()
        self._reloader.write_status(self._counters.troubles())

    def _wait(self, seconds: float) -> set[int]:
        """The signals and file events that have come."""
        self._pool.tend(seconds, [self._inbox])
        if self._pool.is_serving:
            self._notifier.alive()
        try:
            return set(os.read(self._inbox, 2**16))
        except BlockingIOError:
            return set()

    def _note_file_event(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._waker, bytes([_FILE_EVENT]))

    def _announce(self) -> None:
        """After a failed reload too: the daemon is serving, and systemd waits to hear so."""
        reloader = self._reloader
        self._folder_events.watch(reloader.settings_files.paths + reloader.model_files.paths)
        self._note_status()
        self._notifier.ready(printable("; ".join([reloader.summary, *reloader.errors])))

    def _stop(self) -> None:
        self._notifier.stopping()
        for entrance in self._entrances:
            entrance.listener.close()
        self._pool.ask_to_stop()
        log.info("stopping: finishing the messages in flight")
        deadline = time.monotonic() + DRAIN_SECONDS + 5
        while not self._pool.is_empty and time.monotonic() < deadline:
            if signal.SIGINT in self._wait(TICK_SECONDS):
                break
        log.info("stopped")


def _raise_open_file_limit() -> None:
    """The usual 1,024 is too few for `limits.connections`, each with a second socket to the next hop."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, MAX_OPEN_FILES)), hard))
