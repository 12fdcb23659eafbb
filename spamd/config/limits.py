"""Limits on what clients may ask of the daemon."""

from spamd.config.values import Count, Seconds, Section, Size


class Limits(Section, frozen=True):
    message_size: Size = Size(64 * 2**20)
    """The largest message taken."""
    recipients: Count = 1000
    """Recipients of one message. Further ones are deferred, and the client sends them in another transaction."""
    connections: Count = 1000
    """Open connections to each front door of each worker."""
    idle_seconds: Seconds = 300
    """How long a client may stay silent."""
    transfer_seconds: Seconds = 900
    """How long a client may take to send one message."""
    scan_seconds: Seconds = 1.5
    """CPU time for one message. After it, the message is judged on what was found so far and marked SCAN_INCOMPLETE."""
