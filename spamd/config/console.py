"""Settings of the console, the history and the quarantine."""

from spamd.config.values import Listener, Section


class Console(Listener, frozen=True):
    pass


class History(Section, frozen=True):
    pass


class Quarantine(Section, frozen=True):
    pass
