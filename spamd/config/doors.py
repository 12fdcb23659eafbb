"""Settings of the milter and spamc front doors."""

from spamd.config.values import Listener


class Milter(Listener, frozen=True):
    pass


class Spamc(Listener, frozen=True):
    pass
