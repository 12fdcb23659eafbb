"""Settings of the milter and spamc front doors."""

from spamd.config.values import Listener


class Milter(Listener, frozen=True):
    pass


class Spamc(Listener, frozen=True):
    allow_tell: bool = False
    """Let clients teach the model, with `spamc -L`. The protocol has no login, so all who can connect may then."""
