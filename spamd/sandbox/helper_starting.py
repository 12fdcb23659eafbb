"""Has the launcher start a helper process, and learns how that ends. A failure to start one is an OSError."""

import atexit
import os
import select
import signal
import socket
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import subprocess

START_SECONDS = 60.0
EXIT_SECONDS = 5.0


class _Launcher:
    def __init__(self) -> None:
        self._forget()
        os.register_at_fork(after_in_child=self._forget)
        atexit.register(self._stop)

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def start(self) -> socket.socket:
        """Unless it is running."""
        import subprocess

        with self._lock:
            if not self._running or self._running[0].poll() is not None:
                self._stop()
                ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
                with theirs, ExitStack() as on_failure:
                    on_failure.enter_context(ours)
                    process = subprocess.Popen(
                        [sys.executable, "-I", "-S", Path(__file__).with_name("helper_launcher.py")],
                        stdin=theirs.fileno(),
                        stdout=subprocess.DEVNULL,
                        stderr=subprocess.DEVNULL,  # Libraries would write pieces of mail there.
                        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)},
                        process_group=0,  # Out of Ctrl-C's reach. A new session would void `nice`; see sched(7).
                    )
                    on_failure.pop_all()
                self._running = process, ours
            return self._running[1]

    def _stop(self) -> None:
        if self._running:
            process, ours = self._running
            self._running = None
            ours.shutdown(socket.SHUT_RDWR)
            ours.close()
            process.wait()


launcher = _Launcher()


class Started:
    def __init__(self, arguments: list[str]) -> None:
        command = [sys.executable, "-P", "-m", "spamd.sandbox.helper", *arguments]
        with ExitStack() as on_failure:
            with ExitStack() as theirs:
                self.link, link = socket.socketpair()
                on_failure.enter_context(self.link)
                theirs.enter_context(link)
                self._answers, answers = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
                on_failure.enter_context(self._answers)
                theirs.enter_context(answers)
                request = b"\0".join(map(os.fsencode, command))
                socket.send_fds(launcher.start(), [request], [link.fileno(), answers.fileno()])
            if (pid := self._answer(START_SECONDS)) is None:
                raise ChildProcessError("a helper process could not start; processes or memory may be short")
            self._pid = pid
            on_failure.pop_all()

    def has_ended(self) -> bool:
        news = select.poll()
        news.register(self._answers, select.POLLIN)
        return bool(news.poll(0))

    def end(self, wait: bool = False) -> int:
        """Returns the exit code. With `wait`, it gets a moment to end by itself."""
        with self.link, self._answers:
            if (code := self._answer(EXIT_SECONDS if wait else 0)) is None:
                with suppress(ProcessLookupError):
                    os.kill(self._pid, signal.SIGKILL)
            return -signal.SIGKILL if code is None else code

    def _answer(self, seconds: float) -> int | None:
        self._answers.settimeout(seconds)
        try:
            return int(self._answers.recv(32))
        except (OSError, ValueError):
            return None
