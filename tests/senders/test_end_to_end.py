"""Sender checks through the real daemon and the real commands."""

import json
import smtplib

import pytest

from tests.senders.world import BAD, GOOD, mail_from, received, signed
from tests.support.daemon import Daemon
from tests.support.sink import Sink
from tests.support.tools import free_port, run_spamd

ANN = "ann@strict.example"
FORGED = "Authentication-Results: mx.example.org; dmarc=pass header.from=strict.example"


def dns_settings(server):
    return f"hostname: mx.example.org\ndns: {{nameservers: ['{server.address}'], timeout_seconds: 20}}\n"


def send(port, raw, client):
    with smtplib.SMTP("127.0.0.1", port, "mx.example.org") as smtp:
        smtp.ehlo()
        assert smtp.docmd("XFORWARD", f"ADDR={client} HELO=out.strict.example")[0] == 250
        smtp.sendmail(ANN, ["bob@example.org"], raw)


@pytest.mark.parametrize("lines", [1, 50_000], ids=["small", "large"])
def test_through_the_proxy(write_config, nameserver, lines):
    port = free_port()
    with Sink() as sink:
        proxy = f"proxy: {{listen: '127.0.0.1:{port}', relay: '{sink.relay}'}}"
        with Daemon(write_config(dns_settings(nameserver) + proxy)):
            send(port, signed(mail_from(ANN, body="Notes from the meeting\n" * lines), "strict.example"), GOOD)
            send(port, mail_from(ANN, FORGED), BAD)
            genuine, spoofed = (message.data.decode() for message in sink.wait_for(2))
    assert genuine.startswith(
        "Authentication-Results: mx.example.org;\r\n"
        "\tspf=pass smtp.mailfrom=strict.example;\r\n"
        "\tdkim=pass header.d=strict.example;\r\n"
        "\tdmarc=pass (p=reject) header.from=strict.example\r\n"
    )
    assert "DMARC_REJECT" in spoofed and "dmarc=fail" in spoofed and "dmarc=pass" not in spoofed


def test_check_uses_dns_only_when_asked(write_config, nameserver, tmp_path):
    config = write_config(dns_settings(nameserver))
    raw = mail_from(ANN, f"Return-Path: <{ANN}>", received(BAD))

    def findings(*options):
        line = json.loads(run_spamd("check", "--config", config, "--json", *options, stdin=raw).stdout)
        return {finding["name"] for finding in line["findings"]}

    assert "DMARC_REJECT" not in findings() and not nameserver.queries
    assert {"SPF_FAIL", "DMARC_REJECT"} <= findings("--dns")
    assert not (tmp_path / "state").exists()
