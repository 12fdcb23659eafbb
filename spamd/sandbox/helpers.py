"""Runs functions in helper processes, where they hold up nothing else and a crash costs only that call.

A helper starts from a clean interpreter when it is needed, and serves one call at a time. Arguments and results are
plain data of the types in the function's annotations. Calls block, and any thread may make them.

A failure of the work is a HelperFailed, or the SpamdError that it raised. An OSError is our own trouble instead: no
helper could start, the machine gave it no turn in time, or something else killed it.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import msgspec

from spamd.base.faults import describe_exit
from spamd.errors import SpamdError
from spamd.sandbox import helper_wire as wire
from spamd.sandbox import plain
from spamd.sandbox.helper_starting import START_SECONDS, Started
from spamd.sandbox.helper_wire import Allowance

__all__ = ["Allowance", "HelperFailed", "Helpers", "confined"]

T = TypeVar("T")

PATIENCE_SECONDS = 2.0
"""How long a call waits for a busy helper. Nearly all work ends sooner, and another helper costs 35 MB."""
NICENESS = 10


class HelperFailed(Exception):
    """The work crashed, raised, or used up its allowance."""


class Helpers:
    def __init__(self, most: int = 2, setup: Callable[[], object] | None = None) -> None:
        """Calls past `most` wait. `setup` runs once in each new helper."""
        self._most = most
        self._setup = [_name(setup)] if setup else []
        self._forget()
        os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self._idle: list[_Process] = []
        self._busy = 0
        self._change = threading.Condition()

    def call(self, function: Callable[..., T], *arguments: object, allowance: Allowance) -> T:
        result: T
        [result] = self._results(function, arguments, allowance)
        return result

    def stream(self, function: Callable[..., Iterator[T]], *arguments: object, allowance: Allowance) -> Iterator[T]:
        """For a generator: what it has yielded stands, however it ends."""
        return self._results(function, arguments, allowance)

    def tidy(self) -> None:
        """Closes the sockets of helpers that have left. It never waits for a call."""
        with self._change:
            for process in [process for process in self._idle if process.has_ended()]:
                self._idle.remove(process)
                process.end()

    def _results(self, function: Callable[..., Any], arguments: tuple[object, ...], limit: Allowance) -> Iterator[Any]:
        with self._change:
            self._change.wait_for(lambda: self._idle or not self._busy, PATIENCE_SECONDS)
            self._change.wait_for(lambda: self._busy < self._most)
            self._busy += 1
            process = self._idle.pop() if self._idle else None
        try:
            process = self._begin(process, _name(function), arguments, limit)
            yield from process.results(wire.signature(function)[1], limit)
        finally:
            if process and not process.is_idle:
                process.end()
            with self._change:
                self._busy -= 1
                self._idle += [process] if process and process.is_idle else []
                self._change.notify_all()

    def _begin(self, idle: "_Process | None", name: str, arguments: tuple[object, ...], limit: Allowance) -> "_Process":
        process = idle or _Process(self._setup)
        try:
            process.begin(name, arguments, limit)
        except (EOFError, OSError):
            code = process.end(wait=not idle)
            if idle:  # It has left meanwhile.
                return self._begin(None, name, arguments, limit)
            raise ChildProcessError(f"a helper process could not start ({describe_exit(code)})") from None
        return process


class _Process:
    def __init__(self, setup: list[str]) -> None:
        self.is_idle = False
        self._started = Started(setup)
        self._socket = self._started.link

    def begin(self, name: str, arguments: tuple[object, ...], allowance: Allowance) -> None:
        self.is_idle = False
        self._socket.settimeout(START_SECONDS)
        wire.send(self._socket, wire.CALL, plain.encode((name, len(arguments), allowance)))
        for argument in arguments:
            wire.send(self._socket, wire.ARGUMENT, plain.encode(argument))
        wire.receive(self._socket, time.monotonic() + START_SECONDS, 0)

    def results(self, kind: Any, allowance: Allowance) -> Iterator[Any]:
        deadline = time.monotonic() + allowance.seconds
        try:
            while (frame := wire.receive(self._socket, deadline, allowance.memory_bytes))[0] == wire.VALUE:
                yield plain.decode(frame[1], kind)
        except TimeoutError:
            raise TimeoutError(f"a helper process gave no result within {allowance.seconds:g} s") from None
        except (msgspec.DecodeError, OverflowError):
            raise HelperFailed("an answer that makes no sense") from None
        except EOFError:
            raise self._cause_of_death() from None
        self.is_idle = frame[0] != wire.FAILED
        if frame[0] != wire.DONE:
            raise (SpamdError if self.is_idle else HelperFailed)(frame[1].decode(errors="replace"))

    def _cause_of_death(self) -> Exception:
        code = self.end(wait=True)
        if code in (-signal.SIGKILL, -signal.SIGTERM):
            return ChildProcessError(f"a helper process was ended by {describe_exit(code)}; memory may be short")
        return HelperFailed("out of CPU time" if code == -signal.SIGPROF else f"ended with {describe_exit(code)}")

    def has_ended(self) -> bool:
        return self._started.has_ended()

    def end(self, wait: bool = False) -> int:
        return self._started.end(wait) if self._socket.fileno() >= 0 else 0


def _name(function: Callable[..., object]) -> str:
    return f"{function.__module__}:{function.__qualname__}"


def _confine() -> None:
    from spamd.sandbox.confinement import confine

    os.nice(NICENESS)  # It gives way to the worker's small mail.
    confine()


confined = Helpers(most=4, setup=_confine)
"""Those that read mail: attachments, and messages that are large or slow."""
