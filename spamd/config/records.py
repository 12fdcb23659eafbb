"""Settings of the history and the quarantine."""

from spamd.config.proxy import NextHop
from spamd.config.values import Count, Section, SomeDays


class History(Section, frozen=True):
    enabled: bool = True
    """False records no verdicts. Those already recorded still expire."""
    keep_days: SomeDays = 30
    """Verdicts older than this are deleted."""
    max_messages: Count = 1_000_000
    """Past this many, the oldest are deleted. A million take about 400 MB."""


class Quarantine(Section, frozen=True):
    keep_days: SomeDays | None = 30
    """Held mail older than this is deleted. `off` keeps it until you release or delete it."""
    relay: NextHop | None = None
    """Where released mail goes. The default is `proxy.relay`. It is `127.0.0.1:25` if the milter is on or the proxy is
    off, unless you have changed `proxy.relay` or filter after the queue."""
