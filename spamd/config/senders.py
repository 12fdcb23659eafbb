"""Settings of sender authentication and DNS."""

from spamd.config.values import Section


class Dns(Section, frozen=True):
    enabled: bool = True
    """False turns off every DNS query."""


class Authentication(Section, frozen=True):
    trusted_upstreams: tuple[str, ...] = ()
    """Names of your own servers whose `Authentication-Results` header is believed."""
