"""Tells when a list entry would cover the site's own mail, or far more senders than an admin is likely to mean."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from spamd.config import Config
from spamd.config.values import LOOPBACK, Network
from spamd.message.addresses import domain_of, normal_address
from spamd.message.domains import organisation
from spamd.records.entry import Entry
from spamd.rules.console_lists import Kind
from spamd.rules.traits.names import is_free_mail

WIDE_PREFIX = {4: 16, 6: 32}  # A shorter one spans more than a provider.


def site_domains(config: Config, recent: Iterable[Entry]) -> set[str]:
    incoming = [entry.envelope for entry in recent if not entry.envelope.outgoing and entry.door != "api"]
    addresses = [*config.recipients, *(name for envelope in incoming for name in envelope.recipients)]
    named = {*config.own_domains, organisation(config.hostname)}
    return (named | {domain_of(normal_address(address)) for address in addresses}) - {""}


def harm_of(entry: str | Network, kind: Kind, config: Config, own_domains: Iterable[str]) -> str:
    """What the admin should know before making the entry, or nothing."""
    effect = "Spam would be delivered" if kind == "allow" else "Good mail would be refused"
    if isinstance(entry, Network):
        wanted = entry.range
        if wanted.prefixlen < WIDE_PREFIX[wanted.version]:
            return f"This covers a large part of the internet. {effect}."
        ours = [each.range for each in (*LOOPBACK, *config.trusted_networks)]
        if any(each.version == wanted.version and wanted.overlaps(each) for each in ours):
            return f"This covers your own mail servers. {effect}."
        return ""
    local, _, domain = entry.rpartition("@")
    is_everyone = not local.strip("*?")
    # What follows the last wildcard is all that ties the entry to one owner.
    tail = domain.replace("?", "*").rpartition("*")[2].partition(".")[2]
    if is_everyone and set(domain) & set("*?") and (not tail or organisation(f"x.{tail}") != organisation(tail)):
        whom = "senders at any number of unrelated domains" if domain.strip("*?.") else "every sender"
        return f"This covers {whom}. {effect}."
    for own in sorted(own_domains):
        if fnmatchcase(own, domain) or domain.endswith(f".{own}"):
            if kind == "allow":
                return f"{own} is this site's own domain, which spammers like to forge. Their mail could get through."
            return f"{own} is this site's own domain. Mail from your own users and servers would be refused."
    if is_everyone and is_free_mail(domain):
        return f"Anyone can have an address at {domain}. {effect}."
    return ""
