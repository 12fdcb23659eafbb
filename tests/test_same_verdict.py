"""One message gets one verdict, whichever way it comes in: with the built-in rules and a trained model."""

import json
import re
import smtplib
import subprocess
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest

from tests.support.daemon import Daemon
from tests.support.exim import Exim
from tests.support.milter import milter_main
from tests.support.postfix import Postfix
from tests.support.sink import Sink
from tests.support.tools import CORPORA, free_port, require, run_spamd

SENDER, RECIPIENT = "alice@example.com", "bob@example.org"
INDEX = [line.split(maxsplit=1) for line in (CORPORA / "index").read_text().splitlines()]
PATHS = [CORPORA / path for _, path in INDEX[::34]]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    ports = SimpleNamespace(smtp=free_port(), lmtp=free_port(), milter=free_port(), spamc=free_port(), api=free_port())
    common = "state_dir: state\ndns: {enabled: false}\nthresholds: {reject: off}\n"
    with ExitStack() as stack:
        sink = stack.enter_context(Sink())
        config, lmtp_config = folder / "spamd.yaml", folder / "lmtp.yaml"
        config.write_text(
            f"{common}proxy: {{listen: '127.0.0.1:{ports.smtp}', relay: '{sink.relay}'}}\n"
            f"milter: {{listen: '127.0.0.1:{ports.milter}'}}\nspamc: {{listen: '127.0.0.1:{ports.spamc}'}}\n"
            f"console: {{listen: '127.0.0.1:{ports.api}'}}"
        )
        lmtp_config.write_text(
            common.replace("state_dir: state", "state_dir: copy")
            + f"proxy: {{protocol: lmtp, listen: '127.0.0.1:{ports.lmtp}', relay: '{sink.relay}'}}"
        )
        for each in (config, lmtp_config):
            run_spamd("retrain", "--config", each, "--index", CORPORA / "index")
            stack.enter_context(Daemon(each))
        postfix = stack.enter_context(Postfix(sink.port, main=milter_main(ports.milter)))
        exim = stack.enter_context(Exim(ports.spamc))
        yield SimpleNamespace(config=config, ports=ports, sink=sink, postfix=postfix, exim=exim)


def status(message):
    [value] = re.findall(rb"(?m)^X-Spam-Status:(.*(?:\n[ \t].*)*)", message)
    return b" ".join(value.split()).decode()


def through_sink(site, send):
    count = len(site.sink.messages)
    send()
    return site.sink.wait_for(count + 1)[-1].data


def through_proxy(site, kind, port, raw):
    with kind("127.0.0.1", port, local_hostname="client.example.com") as client:
        return through_sink(site, lambda: client.sendmail(SENDER, [RECIPIENT], raw))


def through_api(site, raw):
    token = (site.config.parent / "state/console-token").read_text().strip()
    with closing(HTTPConnection("127.0.0.1", site.ports.api)) as client:
        client.request(
            "POST", f"/api/scan?sender={SENDER}&recipient={RECIPIENT}", raw, {"Authorization": f"Bearer {token}"}
        )
        return b"X-Spam-Status: " + json.load(client.getresponse())["headers"]["X-Spam-Status"].encode()


def checked(site, raw):
    options = ("--config", site.config, "--sender", SENDER, "--recipient", RECIPIENT)
    return status(run_spamd("check", "--filter", *options, stdin=raw).stdout.encode(errors="surrogateescape"))


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_every_door_agrees_with_check(site, path):
    raw = re.sub(rb"(?mi)\AReturn-Path:.*\n", b"", path.read_bytes())  # A mail server would drop it.
    raw = re.sub(rb"\r?\n", b"\r\n", raw)
    spamc = [require("spamc"), "-F", "/dev/null", "-x", "-d", "127.0.0.1", "-p", str(site.ports.spamc)]
    delivered = {
        "smtp": through_proxy(site, smtplib.SMTP, site.ports.smtp, raw),
        "lmtp": through_proxy(site, smtplib.LMTP, site.ports.lmtp, raw),
        "milter": through_sink(site, lambda: site.postfix.send(raw, SENDER, [RECIPIENT])),
        "api": through_api(site, raw),
        "spamc": subprocess.run(spamc, input=raw, capture_output=True, check=True).stdout,
    }
    expected = checked(site, raw)
    assert "MODEL" in expected
    assert {door: status(message) for door, message in delivered.items()} == dict.fromkeys(delivered, expected)

    # Exim shows us the message with its own Received header, so that is the message to compare.
    site.exim.send(raw, SENDER, [RECIPIENT])
    [message] = site.exim.delivered()
    assert status(message) == checked(site, message[message.index(b"Received: from") :])
