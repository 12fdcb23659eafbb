"""Settings of the milter, the spamc door and the console."""

from spamd.config.values import Listener, Seconds


class Milter(Listener, frozen=True):
    idle_seconds: Seconds = 7210
    """How long the mail server may stay silent. It is far above `limits.idle_seconds`, since the mail server says
    nothing while it waits for its own client."""


class Spamc(Listener, frozen=True):
    allow_tell: bool = False
    """Let clients teach the model, with `spamc -L`. The protocol has no login, so this lets in every client."""


class Console(Listener, frozen=True):
    hosts: tuple[str, ...] = ()
    """Names by which browsers reach the console, as behind a reverse proxy. IP addresses, `localhost`, `hostname` and
    the host in `listen` always work. Other names are refused, which stops DNS rebinding."""
