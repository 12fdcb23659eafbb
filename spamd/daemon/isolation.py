"""Runs a computation in a short-lived fork, where it holds up nothing else and gives its memory back at the end.

However the child fails, the caller gets a ChildProcessError.
"""

import asyncio
import gc
import os
import pickle
import resource
import signal
import socket
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

from spamd.daemon.forking import describe_exit, fork

T = TypeVar("T")


class Allowance(NamedTuple):
    cpu_seconds: float
    seconds: float
    memory_bytes: int
    """On top of what the child inherits. Past it, allocations raise MemoryError."""


async def run_isolated(work: Callable[[], T], allowance: Allowance, fork_lock: asyncio.Lock) -> T:
    """Whoever runs a thread that may hold a lock that `work` needs must hold `fork_lock` meanwhile."""
    loop = asyncio.get_running_loop()
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            async with fork_lock:
                pid = fork(lambda: _child(work, allowance, theirs))
        ours.setblocking(False)
        answer = bytearray()
        try:
            async with asyncio.timeout(allowance.seconds):
                while chunk := await loop.sock_recv(ours, 2**16):
                    answer += chunk
        except TimeoutError:
            raise ChildProcessError(f"no result within {allowance.seconds:g} s") from None
        finally:
            os.kill(pid, signal.SIGKILL)  # No effect on a child that is already exiting.
            status = os.waitpid(pid, 0)[1]
    if status:
        raise ChildProcessError(
            "out of CPU time" if os.WTERMSIG(status) == signal.SIGPROF else f"ended with {describe_exit(status)}"
        )
    return cast(T, pickle.loads(answer))


def _child(work: Callable[[], object], allowance: Allowance, parent: socket.socket) -> None:
    gc.freeze()  # No inherited object may be collected, and close a descriptor whose number is in use again.
    # A client would not see its connection close while we held a copy.
    os.closerange(3, parent.fileno())
    os.closerange(parent.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
    # SIGPROF kills by default, which also stops C code that the scanner's own timer cannot interrupt.
    signal.setitimer(signal.ITIMER_PROF, allowance.cpu_seconds)
    inherited = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (inherited + allowance.memory_bytes, hard))
    parent.sendall(pickle.dumps(work()))
