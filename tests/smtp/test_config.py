import pytest

from spamd.errors import SpamdError
from tests.smtp.harness import read_config


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("127.0.0.1:10026", "127.0.0.1:10026"),
        ("[127.0.0.1]:10026", "127.0.0.1:10026"),
        ("smtp:[::1]:25", "[::1]:25"),
        ("smtp:25", "smtp:25"),
        ("unix:back.sock", "unix:/back.sock"),
        ("LMTP:inet:localhost:24", "lmtp:localhost:24"),
        ("lmtp://localhost:24", "lmtp:localhost:24"),
        ("lmtp:unix:/run/lmtp", "lmtp:unix:/run/lmtp"),
        ("lmtp:/run/lmtp", "lmtp:unix:/run/lmtp"),
        ("maildir: mail", "maildir:/mail"),
    ],
)
def test_spellings_of_the_next_hop(written, meant):
    assert str(read_config(f"proxy: {{relay: '{written}'}}").proxy.relay) == meant


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("relay: 10026", "expected a next hop"),
        ("relay: 'maildir:'", "expected a next hop"),
        ("relay: 'mbox:/var/mail/bob'", "expected a next hop"),
        ("relay: '127.0.0.1:10025'", "loop"),
        ("relay: 'lmtp:localhost:10025'", "loop"),
        ("listen: '127.0.0.1:10026'", "loop"),
        ("listen: '0.0.0.0:10026', allowed_clients: 192.0.2.0/24", "loop"),
        ("listen: 'unix:a', relay: 'unix:a'", "loop"),
        ("listen: '0.0.0.0:10025'", "allowed_clients"),
        ("tls_key: key.pem", "without tls_certificate"),
        ("mode: after_queue", "did you mean 'after-queue'"),
    ],
)
def test_mistakes_are_named(keys, cause):
    with pytest.raises(SpamdError, match=f"spamd.yaml:1: .*{cause}"):
        read_config(f"proxy: {{{keys}}}")


def test_the_same_port_on_another_host_is_no_loop():
    assert read_config("proxy: {relay: '127.0.0.2:10025'}").proxy.relay.address.host == "127.0.0.2"
