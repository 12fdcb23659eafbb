"""Settings of the SMTP and LMTP proxy."""

from spamd.config.values import Address, Listener


class Proxy(Listener, frozen=True):
    listen: Address | None = Address("127.0.0.1", 10025)
    """Where to listen: `host:port`, `unix:PATH` or `off`."""
