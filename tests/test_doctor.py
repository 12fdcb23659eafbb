import os
import pwd
import re
import socket
import tempfile
import time
from pathlib import Path

import pytest

from spamd.admin.doctor import health
from spamd.admin.doctor.files import check_config_file
from spamd.admin.doctor.postfix import check_postfix
from spamd.base.verdict import Verdict
from spamd.config import load_config
from spamd.message.envelope import Envelope
from spamd.records.entry import make_entry
from spamd.records.quarantine import Quarantine
from tests.support.daemon import Daemon
from tests.support.dns import Dnsmasq
from tests.support.postfix import Postfix
from tests.support.sink import Sink
from tests.support.tools import CORPORA, free_port, require_root, run_spamd, wait_until

NO_PORTS = "proxy: {listen: off}\n"


def doctor(config, status=1):
    return run_spamd("doctor", "--config", config, status=status).stdout


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_mode) for path in (folder, *folder.rglob("*"))}


def test_a_live_set_up_as_it_breaks(tmp_path, write_config):
    with Sink() as sink:
        config = write_config(
            f"proxy: {{listen: '127.0.0.1:{free_port()}', relay: '{sink.relay}'}}\n"
            f"milter: {{listen: 'unix:m'}}\nspamc: {{listen: '127.0.0.1:{free_port()}'}}\n"
        )
        with Daemon(config) as daemon:
            wait_until((tmp_path / "state/status.json").exists)
            output = doctor(config, status=0)
            assert output.count(" listens on ") == 3
            assert f"next hop: {sink.relay} answers" in output
            assert "has not learned your own mail" in output
            assert not daemon.message_lines
            assert not sink.messages

            (tmp_path / "rules.yaml").write_text("rules: [{name: A, phrase: a}]")
            wait_until(lambda: "no score" in (tmp_path / "state/status.json").read_text())
            sink.on("EHLO", "421 4.3.2 Closed")
            output = doctor(config)
    assert "broken   rules: " in output
    assert "broken   files: rules not loaded" in output
    assert "421 4.3.2 Closed" in output


def test_a_stopped_daemon_is_reported_and_nothing_is_created(tmp_path, write_config):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        config = write_config(
            f"proxy: {{listen: 'unix:p', relay: 'maildir:out'}}\nmilter: {{listen: '127.0.0.1:{port}'}}"
        )
        before = snapshot(tmp_path)
        output = doctor(config)
    assert snapshot(tmp_path) == before
    for text in ("it is not running", "-> systemctl start", "proxy does not answer", "another program holds"):
        assert text in output


def test_a_bad_or_missing_config(tmp_path, write_config):
    assert "spamd.yaml:3: unknown key 'treshold'" in doctor(write_config("treshold: 3"))
    assert "gone.yaml: No such file" in doctor(tmp_path / "gone.yaml")


def test_model_age_samples_and_damage(tmp_path, write_config):
    config = write_config(NO_PORTS)
    run_spamd("retrain", "--config", config, "--ham", CORPORA / "ham", "--spam", CORPORA / "spam")
    model = tmp_path / "state/model.bin"
    os.utime(model, (time.time() - 40 * 86400,) * 2)
    before = snapshot(tmp_path)
    output = doctor(config)
    assert snapshot(tmp_path) == before
    assert "model: version 1, from" in output
    assert "does better with 500" in output
    assert "learned nothing for 40 days" in output
    model.write_bytes(b"damaged")
    assert "broken   model: " in doctor(config)


def test_dns_lists_without_their_keys_or_zones(tmp_path, write_config):
    with Dnsmasq(a={"2.0.0.127.secret1.private.example": "127.0.0.2"}) as server:
        lists = ", ".join(f"list{n}: {{zone: private.example, key: secret{n}, score: 1}}" for n in (1, 2))
        config = write_config(f"{NO_PORTS}dns: {{nameservers: ['{server.address}'], lists: {{{lists}}}}}")
        config.chmod(0o644)
        done = run_spamd("doctor", "--config", config, status=1)
    assert "list1 passes" in done.stdout
    assert "list2 is suspended" in done.stdout
    assert "every user can read the DNS list keys" in done.stdout
    assert not any(word in done.stdout + done.stderr for word in ("secret", "private.example"))
    assert not (tmp_path / "state").exists()


def test_open_permissions(tmp_path, write_config):
    config = write_config(NO_PORTS)
    config.chmod(0o666)
    (tmp_path / "state").mkdir()
    (tmp_path / "state").chmod(0o755)
    output = doctor(config)
    assert f"-> chmod o-w {config}" in output
    assert f"-> chmod 700 {tmp_path}/state" in output


@pytest.mark.parametrize(
    ("text", "warned"),
    [
        ("", "forges or imitates"),
        ("own_domains: example.org\ndatabase: postgresql://spamd:pw@127.0.0.1/spamd", "database's password"),
        ("own_domains: example.org\ndatabase: postgresql://127.0.0.1/spamd?password=pw", "database's password"),
        ("own_domains: example.org\ndatabase: postgresql://spamd@127.0.0.1/spamd?passfile=/p", None),
    ],
)
def test_advice_on_the_config(write_config, text, warned):
    path = write_config(text)
    path.chmod(0o644)
    warnings = [result.text for result in check_config_file(load_config(path), path) if result.level == "warning"]
    assert [warned in each for each in warnings] == [True] * bool(warned)


def test_files_that_the_service_cannot_use():
    require_root("to give files to another user")
    with tempfile.TemporaryDirectory() as name:
        folder, nobody = Path(name), pwd.getpwnam("nobody")
        folder.chmod(0o755)
        (folder / "state").mkdir(0o700)
        os.chown(folder / "state", nobody.pw_uid, nobody.pw_gid)
        (folder / "state/history.db").touch(0o600)
        config = folder / "spamd.yaml"
        config.touch(0o600)
        config.write_text(f"state_dir: state\ndns: {{enabled: false}}\n{NO_PORTS}")
        output = doctor(config)
    assert f"cannot read {config}" in output
    assert f"nobody cannot use {folder}/state/history.db" in output


@pytest.mark.parametrize(("full", "level"), [(0, "warning"), (2**70, "broken")])
def test_disk_space(write_config, monkeypatch, full, level):
    monkeypatch.setattr(health, "LOW_DISK_BYTES", 2**70)
    monkeypatch.setattr(health, "FULL_DISK_BYTES", full)
    assert [result.level for result in health.probe_disk(load_config(write_config()))] == [level]


@pytest.mark.parametrize(
    ("snippet", "main", "mode", "expected"),
    [
        ("after-queue.cf", "", "before-queue", "broken   Postfix: its content_filter"),
        (
            None,
            "hop = localhost:10025\ncontent_filter = smtp:$hop",
            "before-queue",
            "broken   Postfix: its content_filter",
        ),
        ("after-queue.cf", "", "after-queue", "ok       Postfix: its content_filter"),
        ("before-queue.cf", "message_size_limit = 0", "before-queue", "warning  Postfix: it takes larger mail"),
        ("after-queue.cf", "message_size_limit = 0", "after-queue", "warning  Postfix: it takes larger mail"),
        (
            "lmtp-master.cf",
            "message_size_limit = 0\nvirtual_transport = spamd-lmtp:inet:127.0.0.1:10025",
            "after-queue",
            "warning  Postfix: it takes larger mail",
        ),
        (None, "", "before-queue", "warning  Postfix: none of its settings leads to 127.0.0.1:"),
        ("before-queue.cf", "content_filter = amavis:[127.0.0.1]:10024", "before-queue", None),
    ],
)
def test_a_content_filter_needs_the_after_queue_mode(write_config, monkeypatch, cleanup, snippet, main, mode, expected):
    port = free_port()
    postfix = Postfix(snippet=snippet, ports={10025: port}, main=main)
    cleanup.callback(postfix.close)
    monkeypatch.setenv("MAIL_CONFIG", str(postfix.folder / "config"))
    output = doctor(write_config(f"proxy: {{listen: '127.0.0.1:{port}', relay: 'maildir:out', mode: {mode}}}"))
    assert expected in output if expected else "Postfix:" not in output


@pytest.mark.parametrize(("options", "is_warned"), [("", False), ("-o smtpd_milters=inet:localhost:8891", True)])
def test_submission_ports_that_miss_the_milter(write_config, monkeypatch, cleanup, options, is_warned):
    port = free_port()
    postfix = Postfix(
        main=f"smtpd_milters = inet:127.0.0.1:{port}", master=f"submission inet n - n - - smtpd {options}"
    )
    cleanup.callback(postfix.close)
    monkeypatch.setenv("MAIL_CONFIG", str(postfix.folder / "config"))
    config = load_config(write_config(f"milter: {{listen: '127.0.0.1:{port}'}}"))
    assert [result.level for result in check_postfix(config)] == ["warning"] * is_warned


def test_a_key_that_is_not_published(write_config):
    with Dnsmasq() as server:
        dns = f"dns: {{nameservers: ['{server.address}']}}"
        config = write_config(f"{NO_PORTS}own_domains: [example.org, example.net]\n{dns}")
        run_spamd("dkim", "new", "example.org", "--config", config)
        output = doctor(config)
    assert re.search(r"broken   DKIM: \S+._domainkey.example.org", output)
    assert f"ok       DNS: the name server {server.address} answers" in output
    assert " sandbox: attachment readers " in output


def test_mail_that_is_held_unannounced(write_config):
    path = write_config(NO_PORTS)
    assert "quarantine:" not in doctor(path)
    verdict = Verdict(action="reject", score=20, required=5, findings=())
    Quarantine(load_config(path)).hold(make_entry("0123456789AB", time.time(), 1, Envelope(), verdict), b"x")
    assert "warning  quarantine: mail is held (1)" in doctor(path)
