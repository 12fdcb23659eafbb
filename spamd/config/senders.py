"""Settings of sender authentication and DNS."""

from spamd.config.values import Section


class Dns(Section, frozen=True):
    enabled: bool = True
    """False turns off every DNS query."""


class Authentication(Section, frozen=True):
    pass
