"""Tells systemd how the daemon is doing, as sd_notify(3) describes. Without systemd it does nothing."""

import logging
import os
import socket
import time

log = logging.getLogger(__name__)


class Notifier:
    def __init__(self) -> None:
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        is_watched = os.environ.pop("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        self._watchdog_seconds = int(os.environ.pop("WATCHDOG_USEC", 0)) / 1e6 if is_watched else 0
        self._last_sign_of_life = 0.0

    def ready(self, status: str) -> None:
        self._send(f"READY=1\nSTATUS={status}")

    def reloading(self) -> None:
        self._send(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._send("STOPPING=1\nSTATUS=Finishing the messages in flight")

    def alive(self) -> None:
        """Call it often: it sends only as many as the watchdog needs."""
        now = time.monotonic()
        if self._watchdog_seconds and now - self._last_sign_of_life >= self._watchdog_seconds / 4:
            self._last_sign_of_life = now
            self._send("WATCHDOG=1")

    def _send(self, state: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.settimeout(1)
                sender.sendto(state.encode(errors="replace"), self._address)
        except OSError as error:
            log.warning("cannot notify systemd: %s", error)
