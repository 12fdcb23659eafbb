"""Settings of the sample store and model versions."""

from spamd.config.values import Section


class Training(Section, frozen=True):
    pass
