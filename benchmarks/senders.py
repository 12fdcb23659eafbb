"""What sender checks and signing cost at each front door, against a name server on loopback.

    python -m benchmarks.senders INDEX

The filter learns the first half of the corpus and scans the second. Each message is signed anew with RSA-2048 for its
author's domain, since the keys of its day are gone, and that domain has DMARC. Each comes from a new address and a new
envelope domain, whose SPF record includes two of a provider's. The DNS cache starts empty.
"""

import argparse
import io
import re
import tempfile
import time
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from statistics import median

import dkim

from benchmarks.bench import clients
from benchmarks.bench.corpus import Corpus, read_all
from benchmarks.bench.load import serving
from benchmarks.bench.ratios import CONNECTIONS, DOORS, SETTLE_SECONDS, WARM_UP_MESSAGES
from benchmarks.bench.tables import duration, print_table
from benchmarks.bench.usage import SPAMD, BenchError, run
from spamd.checks.senders.results import is_domain
from spamd.checks.signing.files import KeyFile
from spamd.checks.signing.keys import PrivateKey
from spamd.message.parse import parse
from tests.support.dns import Dnsmasq

OWN_DOMAIN = "example.org"
TURNS, CHECK_ROUNDS = 4, 3
DNS_OFF = "dns: {enabled: false}"
LISTS = "lists: {spamhaus-zen: , spamhaus-dbl: , surbl: }"
_TEST_POINTS = {
    "2.0.0.127.zen.spamhaus.org": "127.0.0.2",
    "test.dbl.spamhaus.org": "127.0.1.2",
    "test.multi.surbl.org": "127.0.0.8",
}
_SPF = "v=spf1 include:one.provider.example include:two.provider.example -all"
_PROVIDER = {
    "one.provider.example": "v=spf1 " + " ".join(f"ip4:198.19.{n}.0/24" for n in range(12)) + " ~all",
    "two.provider.example": "v=spf1 ip6:2001:db8::/32 ip4:198.51.100.0/24 ip4:198.18.0.0/16 ~all",
}
# For the doors that learn the client and the sender from the message, in the form that `clients` gives the others.
_ARRIVAL = (
    "Return-Path: <ann@site{0}.example>\r\n"
    "Received: from mail.site{0}.example (mail.site{0}.example [198.18.{1}.{2}])\r\n"
    "\tby mx.example.org (Postfix) with ESMTPS id 4F1; Mon, 2 Mar 2026 10:00:00 +0000\r\n"
)


class Site(Corpus):
    def new_config(self, settings="", trained=True):
        """Settings with a `dns` line of their own replace the one that turns it off."""
        config = super().new_config(settings, trained)
        if settings.count("dns: {"):
            config.write_text(config.read_text().replace(DNS_OFF, "", 1))
        return config


def without(header, raw):
    return re.sub(rb"(?im)^%b:.*\n(?:[ \t].*\n)*" % header, b"", raw)


def signed_mail(entries, key):
    """Each message with its author's domain."""
    for number, raw in enumerate(read_all(entries)):
        raw = without(b"DKIM-Signature", clients.as_sent(raw))
        if is_domain(domain := parse(raw).author.domain):
            try:
                signature = dkim.sign(raw, b"s", domain.encode(), key.pem(), canonicalize=(b"relaxed",) * 2)
            except dkim.DKIMException:
                continue
            yield _ARRIVAL.format(number, *divmod(number, 256)).encode() + signature + raw, domain


def zones(authors, senders, key):
    txt = _PROVIDER | dict.fromkeys([*authors, *(f"site{number}.example" for number in range(senders))], _SPF)
    for domain in authors:
        txt[f"_dmarc.{domain}"] = "v=DMARC1; p=reject"
        txt[f"s._domainkey.{domain}"] = key.record()
    return {"txt": txt, "a": _TEST_POINTS}


def door_costs(site, kind, choices, mails):
    """CPU time for each message, under each choice of settings. The daemons take turns."""
    with ExitStack() as stack, redirect_stdout(io.StringIO()):  # The daemons' logs.
        doors = [stack.enter_context(serving(site, kind, settings)) for settings in choices]
        encoded = doors[0].encode(mails)
        warm_up, timed = encoded[:WARM_UP_MESSAGES], encoded[WARM_UP_MESSAGES:]
        for door in doors:
            door.send(warm_up)
        started = [door.cpu_seconds() for door in doors]
        for turn in range(TURNS):
            for door in doors:
                door.send(timed[turn::TURNS], CONNECTIONS)
        time.sleep(SETTLE_SECONDS)
        return [duration((door.cpu_seconds() - start) / len(timed)) for door, start in zip(doors, started, strict=True)]


def check_costs(site, choices, mails):
    folder = site.new_folder()
    for number, raw in enumerate(mails):
        (folder / f"{number}.eml").write_bytes(raw)

    def cost(settings):
        options = [] if settings == DNS_OFF else ["--dns"]
        usage = run(*SPAMD, "check", *options, "--config", site.new_config(settings), folder)
        if options and usage.output.count("AUTHENTICATED") < 0.9 * len(mails):
            raise BenchError(f"the signatures did not verify:\n{usage.output[-2000:]}")
        return usage.cpu_seconds / len(mails)

    rounds = [list(map(cost, choices)) for _ in range(CHECK_ROUNDS)]
    return [duration(median(costs)) for costs in zip(*rounds, strict=True)]


def outgoing_costs(site, key, mails):
    file = KeyFile(site.new_folder(), OWN_DOMAIN, "s", "signing")
    file.path.parent.mkdir()
    file.path.write_bytes(key.pem())
    outgoing = f"own_domains: [{OWN_DOMAIN}]\noutgoing: {{networks: [198.18.0.0/16]}}\ndry_run: true\n"
    ours = [f"From: ann@{OWN_DOMAIN}\r\n".encode() + without(b"From", raw) for raw in mails]
    choices = [DNS_OFF, outgoing, f"{outgoing}dkim_signing: {{keys: '{file.folder}'}}"]
    return door_costs(site, clients.AfterQueue, choices, ours)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("index", type=Path)
    parser.add_argument("--limit", type=int, help="use this many messages from all over the corpus")
    args = parser.parse_args()
    key = PrivateKey.generate("rsa")
    with tempfile.TemporaryDirectory() as folder:
        site = Site(args.index, Path(folder), args.limit)
        mails, authors = zip(*signed_mail(site.second_half, key), strict=True)
        with Dnsmasq(**zones(set(authors), 3 * len(DOORS) * len(site.second_half), key)) as server:
            on = f"nameservers: ['{server.address}']"
            choices = [DNS_OFF, f"dns: {{{on}}}", f"dns: {{{on}, {LISTS}}}"]
            rows = [["`check`, with start-up", *check_costs(site, choices, mails)]]
            rows += [[work, *door_costs(site, kind, choices, mails)] for kind, work in DOORS.items()]
        title = f"Sender checks: {len(mails):,} messages from {len(set(authors)):,} domains"
        print_table(title, ["Work", "DNS off", "SPF, DKIM and DMARC", "With three lists"], rows)
        row = [DOORS[clients.AfterQueue], *outgoing_costs(site, key, mails)]
        print_table("Outgoing mail", ["Work", "Incoming", "Outgoing", "Outgoing and signed"], [row])


if __name__ == "__main__":
    main()
