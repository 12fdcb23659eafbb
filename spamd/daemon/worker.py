"""A process that runs front doors on one event loop, and reloads when the supervisor says so.

A fault of its own ends it, and the supervisor forks another.
"""

import asyncio
import gc
import logging
import os
import signal
import sys
import threading
import time
from pathlib import Path

import uvloop

from spamd.base import heap
from spamd.classify.model import MODEL_FILE
from spamd.daemon import snapshot
from spamd.daemon.channel import ALIVE, FAILED, LOAD_MODEL, LOAD_SETTINGS, LOADED, Channel, Packet
from spamd.daemon.listeners import Entrance
from spamd.daemon.log import outlet
from spamd.daemon.service import WorkerService
from spamd.errors import SpamdError
from spamd.records.counters import Counters
from spamd.sandbox.helper_starting import launcher
from spamd.sandbox.helpers import confined
from spamd.scan.scanner import Scanner

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 1.0
DRAIN_SECONDS = 100.0  # As long as Postfix waits for a proxy's reply.
# While a reload runs on its thread, the loop waits this long each time it needs the GIL back. The default is 5 ms.
_SWITCH_SECONDS = 0.0001
_QUIET_CPU_SECONDS = 0.1  # Between two heartbeats.
_OBJECTS_A_COLLECTION = 10_000  # At Python's default, each group of messages sets off several that find nothing.


class Worker:
    def __init__(
        self,
        config_path: Path | None,
        scanner: Scanner,
        entrances: list[Entrance],
        channel: Channel,
        counters: Counters,
    ) -> None:
        launcher.start()
        self._config_path = config_path
        self._service = WorkerService(scanner, counters)
        self._entrances = entrances
        self._channel = channel
        self._orders: asyncio.Queue[Packet] = asyncio.Queue()
        self._stop = asyncio.Event()

    def run(self) -> None:
        sys.setswitchinterval(_SWITCH_SECONDS)
        gc.set_threshold(_OBJECTS_A_COLLECTION)
        heap.keep_no_large_blocks()
        uvloop.run(self._serve())
        threading._shutdown()  # type: ignore[attr-defined]  # Lets writer threads finish, as a normal exit would.

    async def _serve(self) -> None:
        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGTERM, self._stop.set)
        doors, servers = [], []
        for name, make_door, listener in self._entrances:
            try:
                doors.append(make_door(self._service))
                servers.append(await doors[-1].start(listener))
            except (SpamdError, OSError) as error:
                self._channel.send(FAILED, f"the {name} cannot start: {error}")
                return
        loop.add_reader(self._channel.socket, self._take_order)
        self._beat()
        reloads = loop.create_task(self._carry_out_orders())
        recording = loop.create_task(self._service.recorder.run())
        self._service.resume()
        await self._stop.wait()
        reloads.cancel()
        for server in servers:
            server.close()
        try:
            await asyncio.wait_for(asyncio.gather(*(door.drain() for door in doors)), DRAIN_SECONDS)
        except TimeoutError:
            log.warning("gave up on unfinished messages after %d s; their senders will try again", DRAIN_SECONDS)
        await self._service.close()
        self._service.recorder.stop()
        await recording

    def _beat(self, last_cpu_seconds: float = 0.0) -> None:
        self._service.counters.beat(outlet.dropped)
        self._channel.send(ALIVE)
        confined.tidy()
        if time.thread_time() - last_cpu_seconds < _QUIET_CPU_SECONDS:
            heap.trim()
        asyncio.get_running_loop().call_later(HEARTBEAT_SECONDS, self._beat, time.thread_time())

    def _take_order(self) -> None:
        if not (packet := self._channel.receive()):
            return
        if packet.kind in (LOAD_SETTINGS, LOAD_MODEL):
            self._orders.put_nowait(packet)
        else:
            asyncio.get_running_loop().remove_reader(self._channel.socket)
            self._stop.set()

    async def _carry_out_orders(self) -> None:
        try:
            while True:
                order = await self._orders.get()
                scanner, errors = await asyncio.to_thread(self._load, order, self._service.scanner)
                self._service.use(scanner)
                self._channel.send(LOADED, "".join(f"{error}\0" for error in errors))
        except Exception:
            log.exception("worker %d cannot reload, and makes way for a new one", os.getpid())
            self._stop.set()

    def _load(self, order: Packet, last: Scanner) -> tuple[Scanner, list[str]]:
        if order.kind == LOAD_SETTINGS:
            return snapshot.reload_settings(self._config_path, last)[:2]
        [descriptor] = order.descriptors
        try:
            return snapshot.with_model_in(descriptor, last.config.state_dir / MODEL_FILE, last), []
        finally:
            os.close(descriptor)
