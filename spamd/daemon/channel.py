"""Packets between the supervisor and one worker: a letter, then any text, and at most one open file."""

import socket
from typing import NamedTuple, Self

# From the supervisor.
LOAD_SETTINGS = b"S"
LOAD_MODEL = b"M"  # With the model's descriptor.
STOP = b"Q"
# From the worker.
ALIVE = b"A"  # The first one says that it is serving.
LOADED = b"L"  # With a NUL after each error.
FAILED = b"F"  # With the reason why it could not start.

MAX_PACKET_BYTES = 2**16


class Packet(NamedTuple):
    kind: bytes
    """Empty when the other end has gone."""
    text: str
    descriptors: list[int]


class Channel:
    def __init__(self, end: socket.socket) -> None:
        self.socket = end
        end.setblocking(False)

    @classmethod
    def pair(cls) -> tuple[Self, Self]:
        first, second = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        return cls(first), cls(second)

    def send(self, kind: bytes, text: str = "", descriptor: int | None = None) -> bool:
        """False if the other end has gone, or has long stopped reading."""
        data = (kind + text.encode(errors="surrogateescape"))[:MAX_PACKET_BYTES]
        try:
            socket.send_fds(self.socket, [data], [] if descriptor is None else [descriptor])
        except OSError:
            return False
        return True

    def receive(self) -> Packet | None:
        """None if nothing is waiting."""
        try:
            data, descriptors, _, _ = socket.recv_fds(self.socket, MAX_PACKET_BYTES, 1)
        except BlockingIOError:
            return None
        except ConnectionError:
            return Packet(b"", "", [])
        return Packet(data[:1], data[1:].decode(errors="surrogateescape"), descriptors)
