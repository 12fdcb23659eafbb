"""A real IMAP client moves mail in real Dovecot, whose shipped scripts teach the daemon."""

import re
from types import SimpleNamespace

import pytest

from tests.support.daemon import Daemon
from tests.support.dovecot import Dovecot
from tests.support.tools import free_port, make_mail, require, run_spamd


@pytest.fixture
def site(write_config):
    require("spamc")
    port = free_port()
    config = write_config(
        f"proxy: {{listen: off}}\nspamc: {{listen: '127.0.0.1:{port}', allow_tell: true}}\n"
        "training: {user_corrections_per_day: 3}"
    )
    with Daemon(config) as daemon, Dovecot(port) as dovecot:
        yield SimpleNamespace(daemon=daemon, dovecot=dovecot, config=config)


def labels(site):
    """The label of each sample, by its subject."""
    listing = run_spamd("samples", "list", "--config", site.config).stdout
    return {subject: label for label, subject in re.findall(r"\b(ham|spam)\b.*\b(Topic\d+)", listing)}


def put(client, mailbox, *numbers):
    for number in numbers:
        assert client.append(mailbox, None, None, make_mail(f"Text {number}", subject=f"Topic{number}"))[0] == "OK"


def move_all(client, source, target):
    client.create(f'"{target}"')
    client.select(source)
    assert client.uid("MOVE", "1:*", f'"{target}"')[0] == "OK"


def test_into_junk_teaches_spam_and_out_of_it_ham(site, tmp_path):
    with site.dovecot.imap() as client:
        put(client, "INBOX", 1)
        move_all(client, "INBOX", "Junk")
        site.daemon.wait_for_log("correction by 'bob@example.org': learned as spam")
        assert labels(site) == {"Topic1": "spam"}
        move_all(client, "Junk", "Family")
        site.daemon.wait_for_log("relabelled as ham")
        assert labels(site) == {"Topic1": "ham"}
    assert "Error" not in site.dovecot.log
    assert (tmp_path / "state").stat().st_mode & 0o077 == 0  # Dovecot's user has no way in.


def test_deleting_importing_and_filing_teach_nothing(site):
    with site.dovecot.imap() as client:
        for number, target in enumerate(["Trash", "Deleted Items", "Papierkorb", "Junk.Old"]):
            put(client, "Junk", number)
            move_all(client, "Junk", target)
        put(client, "INBOX", 8)
        move_all(client, "INBOX", "Family")
        put(client, "Junk", 9)
        move_all(client, "Junk", "INBOX")
    site.daemon.wait_for_log("correction by")
    assert labels(site) == {"Topic9": "ham"}


def test_one_user_cannot_swamp_the_model(site):
    for user, numbers in (("bob@example.org", range(8)), ("carol@example.org", [20])):
        with site.dovecot.imap(user) as client:
            put(client, "INBOX", *numbers)
            move_all(client, "INBOX", "Junk")
    site.daemon.wait_for_log("correction by 'carol@example.org'")
    assert set(labels(site)) == {"Topic0", "Topic1", "Topic2", "Topic20"}
    assert len(site.dovecot.messages("Junk")) == 8


def test_mail_still_moves_while_the_daemon_is_down(site):
    site.daemon.stop()
    with site.dovecot.imap() as client:
        put(client, "INBOX", 1)
        move_all(client, "INBOX", "Junk")
    assert (len(site.dovecot.messages("INBOX")), len(site.dovecot.messages("Junk"))) == (0, 1)
