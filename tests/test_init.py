import os
import re
import stat

import pytest

from spamd.admin.setups import SETUPS, default_config, example, starting_rules
from spamd.config import load_config
from spamd.rules.loading import load_rules
from spamd.scan.scanner import Scanner
from tests.support.tools import ROOT, run_spamd

# What listens, and for the proxy its protocol and whether it is after the queue.
EXPECTED = {
    "postfix-milter": ("milter", None),
    "postfix-before-queue": ("proxy", ("smtp", False)),
    "postfix-after-queue": ("proxy", ("smtp", True)),
    "postfix-lmtp": ("proxy", ("lmtp", True)),
    "exim": ("spamc", None),
}


@pytest.mark.parametrize("server", SETUPS)
def test_config_fits_the_printed_snippets(tmp_path, server):
    output = run_spamd("init", server, "--dovecot", "2.3", "--config", tmp_path / "spamd.yaml").stdout
    config = load_config(tmp_path / "spamd.yaml")
    door, proxy = EXPECTED[server]
    doors = [name for name in ("proxy", "milter", "spamc", "console") if getattr(config, name).listen]
    assert doors == ([door, "milter"] if proxy else [door])
    assert not proxy or (config.proxy.protocol, config.proxy.queued) == proxy
    assert config.state_dir == tmp_path / "state"
    snippets = [(ROOT / "config" / name).read_text() for name in SETUPS[server].snippets]
    assert all(snippet in output for snippet in snippets)
    assert str(getattr(config, door).listen.port) in "".join(snippets)
    assert "spamd install" in output


def test_starting_rules_list_and_score_nothing(tmp_path):
    run_spamd("init", "exim", "--config", tmp_path / "spamd.yaml")
    assert "(0 yours)" in run_spamd("config", "check", "--config", tmp_path / "spamd.yaml").stdout
    assert not list(Scanner.load(load_config(tmp_path / "spamd.yaml")).lists.entries())


def test_the_sample_rules_replace_no_built_in_one(tmp_path):
    (tmp_path / "spamd.yaml").write_text("dry_run: false")
    built_in = set(load_rules(load_config(tmp_path / "spamd.yaml")).rules)
    assert len(built_in) > 50 and built_in.isdisjoint(re.findall(r"name: (\w+)", example("rules.yaml")))


def test_own_domains_are_offered(tmp_path):
    command = ("init", "exim", "--force", "--config", tmp_path / "spamd.yaml")
    assert "own_domains" in run_spamd(*command).stdout
    run_spamd(*command, "--own-domain", "Example.org,", "bücher.example")
    assert load_config(tmp_path / "spamd.yaml").own_domains == ("example.org", "xn--bcher-kva.example")
    assert "--own-domain" in run_spamd(*command, "--own-domain", "ann@example.org", status=1).stderr


@pytest.mark.parametrize(("version", "setting"), [("2.3.19.1", "sieve_before ="), ("2.4.1-4", "sieve_script spamd")])
def test_the_snippets_fit_the_installed_dovecot(tmp_path, monkeypatch, version, setting):
    (tmp_path / "dovecot").write_text(f"#!/bin/sh\necho '{version} (7d8c0e5759)'\n")
    (tmp_path / "dovecot").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    output = run_spamd("init", "postfix-lmtp", "--steps-only").stdout
    assert setting in output and ("dovecot/2.4/*.conf" in output) == version.startswith("2.4")
    assert "sievec -c /etc/dovecot/dovecot.conf " in output


def test_nothing_is_replaced_unless_told(tmp_path):
    command = ("init", "exim", "--config", tmp_path / "spamd.yaml")
    (tmp_path / "rules.yaml").write_text("# Mine\n")
    assert "--force" in run_spamd(*command, status=1).stderr
    assert "spamd_address" in run_spamd(*command, "--steps-only").stdout
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"rules.yaml": "# Mine\n"}
    run_spamd(*command, "--force")
    assert "blocklist" in (tmp_path / "rules.yaml").read_text()


def test_what_the_installation_wrote_is_replaced_but_only_once(tmp_path):
    (tmp_path / "spamd.yaml").write_text(default_config())
    (tmp_path / "rules.yaml").write_text(starting_rules())
    run_spamd("init", "exim", "--config", tmp_path / "spamd.yaml")
    run_spamd("init", "postfix-milter", "--config", tmp_path / "spamd.yaml", status=1)
    assert load_config(tmp_path / "spamd.yaml").spamc.listen


def test_the_service_can_read_the_files_whatever_the_umask(tmp_path):
    before = os.umask(0o077)
    try:
        run_spamd("init", "exim", "--config", tmp_path / "etc/spamd.yaml")
    finally:
        os.umask(before)
    assert [stat.S_IMODE(path.stat().st_mode) for path in sorted(tmp_path.rglob("*"))] == [0o755, 0o644, 0o644]
