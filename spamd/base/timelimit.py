"""Stops a computation that has used up its CPU time, wherever in Python it then is. A call into C runs to its end."""

import atexit
import os
import signal
import threading
import time
from collections.abc import Callable
from functools import cache
from types import FrameType
from typing import TypeVar

T = TypeVar("T")

# The timer counts all threads, and its exception can be swallowed, so it ticks, and each tick looks at the clock.
_TICK_SECONDS = 0.01

_is_ticking = False


class OutOfTime(Exception):
    pass


def can_limit() -> bool:
    """Signals reach only the main thread."""
    return threading.get_ident() == threading.main_thread().ident


def within(seconds: float, work: Callable[[], T]) -> T:
    """Raises OutOfTime once this thread has spent that long on it. Calls may nest. See `can_limit`."""
    return _run_until(time.thread_time() + seconds, work) if can_limit() else work()


def _run_until(deadline: float, work: Callable[[], T]) -> T:
    if not _is_ticking:  # Starting it for each step would cost a fiftieth of a scan.
        _install()
        _set_ticking(True)
    return work()


@cache
def _install() -> None:
    signal.signal(signal.SIGVTALRM, _tick)
    atexit.register(_set_ticking, False)  # Once Python has dropped the handler, a tick would kill the process.
    os.register_at_fork(after_in_child=lambda: _set_ticking(False))


def _set_ticking(is_ticking: bool) -> None:
    global _is_ticking
    _is_ticking = is_ticking
    signal.setitimer(signal.ITIMER_VIRTUAL, _TICK_SECONDS * is_ticking, _TICK_SECONDS)


def _tick(_: int, frame: FrameType | None) -> None:
    """Going by the stack, it can never raise outside the work, nor in a finaliser, which would only print it."""
    is_needed = is_in_finaliser = False
    while frame:
        is_in_finaliser |= frame.f_code.co_name == "__del__"
        if frame.f_code is _run_until.__code__:
            is_needed = True
            if not is_in_finaliser and time.thread_time() >= frame.f_locals["deadline"]:
                raise OutOfTime("out of CPU time")
        frame = frame.f_back
    if not is_needed:
        _set_ticking(False)
