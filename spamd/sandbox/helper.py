"""A helper process. It serves calls from the socket on its standard input, and leaves when it has none for a while.

Past its allowance of time the kernel kills it, which also stops C code.
"""

import os
import resource
import select
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pkgutil import resolve_name
from types import GeneratorType
from typing import NamedTuple

from spamd.base import heap
from spamd.base.faults import describe_error
from spamd.errors import SpamdError
from spamd.sandbox import helper_wire as wire
from spamd.sandbox import plain

PAUSE_SECONDS, IDLE_SECONDS = 0.5, 30.0
TRANSFER_SECONDS = 60.0
MAX_IDLE_BYTES = 40 * 2**20  # Of its own pages. A helper that a call has left larger ends, to give them back.


class _Memory(NamedTuple):
    reserved: int
    private: int


class _Helper:
    def __init__(self, parent: socket.socket) -> None:
        self._parent = parent
        self._calls = select.poll()
        self._calls.register(parent, select.POLLIN)
        self._statm = os.open("/proc/self/statm", os.O_RDONLY)  # Now, while no confinement hides it.
        self._memory_limits = resource.getrlimit(resource.RLIMIT_DATA)

    def serve(self) -> None:
        with suppress(EOFError, OSError):
            while not self._is_too_large():
                if not self._calls.poll(PAUSE_SECONDS * 1000):
                    heap.trim()  # After each call, that would cost the next one a tenth in page faults.
                self._serve_call(wire.receive(self._parent, time.monotonic() + IDLE_SECONDS - PAUSE_SECONDS)[1])

    def _is_too_large(self) -> bool:
        if self._memory().private > MAX_IDLE_BYTES:
            heap.trim()
        return self._memory().private > MAX_IDLE_BYTES

    def _serve_call(self, call: bytearray) -> None:
        name, count, allowance = plain.decode(call, tuple[str, int, wire.Allowance])
        function = resolve_name(name)
        deadline = time.monotonic() + TRANSFER_SECONDS
        kinds = wire.signature(function)[0][:count]
        arguments = [plain.decode(wire.receive(self._parent, deadline)[1], kind) for kind in kinds]
        self._parent.settimeout(None)
        wire.send(self._parent, wire.BEGUN)
        self._limit(allowance)
        try:
            result = function(*arguments)
            for value in result if isinstance(result, GeneratorType) else [result]:
                wire.send(self._parent, wire.VALUE, plain.encode(value))
            ending = wire.DONE, ""
        except SpamdError as error:
            ending = wire.REFUSED, str(error)
        except Exception as error:
            ending = wire.FAILED, describe_error(error)
        self._limit(None)
        wire.send(self._parent, ending[0], ending[1].encode(errors="backslashreplace"))

    def _limit(self, allowance: wire.Allowance | None) -> None:
        soft, hard = self._memory_limits
        if allowance and soft == resource.RLIM_INFINITY:
            soft = self._memory().reserved + allowance.memory_bytes
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
        signal.setitimer(signal.ITIMER_PROF, allowance.cpu_seconds if allowance else 0)
        # The parent ends it sooner, unless the parent has died.
        signal.setitimer(signal.ITIMER_REAL, allowance.seconds + 1 if allowance else 0)

    def _memory(self) -> _Memory:
        _, resident, shared, _, _, data, _ = map(int, os.pread(self._statm, 200, 0).split())  # proc_pid_statm(5)
        return _Memory(data * resource.getpagesize(), (resident - shared) * resource.getpagesize())


@contextmanager
def uncounted() -> Iterator[None]:
    """For preparation that serves later calls too: its CPU time does not count against this call's allowance."""
    left, _ = signal.setitimer(signal.ITIMER_PROF, 0)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, left)


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would hold other people's mail.
    heap.keep_no_large_blocks()
    helper = _Helper(socket.socket(fileno=0))
    for setup in sys.argv[1:]:
        resolve_name(setup)()
    helper.serve()
    os._exit(0)


if __name__ == "__main__":
    main()
