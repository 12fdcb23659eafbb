"""What sender checks found out about one message."""

from msgspec import Struct, field

from spamd.verdict import Finding

SENDER_TRAITS: dict[str, str] = {}
"""The traits that sender checks can establish, each with its entry in the generated reference."""


class SenderReport(Struct, frozen=True, kw_only=True):
    client: str | None = None
    traits: dict[str, str | bool] = field(default_factory=dict)
    """Names from SENDER_TRAITS. Rules give them their points."""
    findings: tuple[Finding, ...] = ()
    """Those that carry their own points, as DNS lists do."""
    forged_domains: frozenset[str] = frozenset()
    """Domains of the envelope sender or From that failed authentication. No allowlist entry applies to them."""
    header: str | None = None
    """The value of our Authentication-Results header."""
