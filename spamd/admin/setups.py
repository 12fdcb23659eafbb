"""The starting files and the steps for each mail server, built from the shipped examples that the tests run."""

import json
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

_PACKAGE = Path(__file__).parents[1]
_IN_WHEEL = _PACKAGE / "examples"
EXAMPLES = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parent / "config"
UNITS = (_IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parent) / "systemd"


class Setup(NamedTuple):
    settings: dict[str, str]
    """Changes to the proxy section of the example config."""
    door: str | None
    """The section to turn on in place of the proxy."""
    snippets: dict[str, str]
    """Where each example file goes."""
    last_step: str
    more_config: str = ""


_RELOAD_POSTFIX = "postfix check && postfix reload"
_JUNK_SNIPPET = "dovecot/95-spamd-junk.conf"
# Each release refuses to start with the other's snippets.
DOVECOT_FOLDERS = {"2.3": "dovecot", "2.4": "dovecot/2.4"}
_MASTER_CF = "/etc/postfix/master.cf"
_MAIN_CF = "/etc/postfix/main.cf"
# Only the milter can refuse a sender who has logged in, so it runs beside the proxy.
_OUTGOING = {"postfix/outgoing.sh": "a root shell, if users send mail through this server"}
SETUPS = {
    "postfix-milter": Setup({}, "milter", {"postfix/milter-main.cf": _MAIN_CF}, _RELOAD_POSTFIX),
    "postfix-before-queue": Setup(
        {},
        None,
        {"postfix/before-queue.cf": _MASTER_CF} | _OUTGOING,
        _RELOAD_POSTFIX,
        "\nquarantine: {relay: 127.0.0.1:10026} # Where released mail goes.\n",
    ),
    "postfix-after-queue": Setup(
        {"mode": "after-queue"}, None, {"postfix/after-queue.cf": _MASTER_CF} | _OUTGOING, _RELOAD_POSTFIX
    ),
    "postfix-lmtp": Setup(
        {"relay": "lmtp:unix:/run/dovecot/lmtp", "mode": "after-queue", "protocol": "lmtp"},
        None,
        {
            "postfix/lmtp-main.cf": _MAIN_CF,
            "postfix/lmtp-master.cf": _MASTER_CF,
            _JUNK_SNIPPET: "/etc/dovecot/conf.d/95-spamd-junk.conf",
            "dovecot/spamd/junk.sieve": "/etc/dovecot/spamd/junk.sieve",
            **_OUTGOING,
        },
        f"sievec /etc/dovecot/spamd/junk.sieve && doveadm reload && {_RELOAD_POSTFIX}",
    ),
    "exim": Setup(
        {},
        "spamc",
        {
            "exim/spamd-filter.main": "/etc/exim4/conf.d/main/00_spamd-filter (without a split configuration,"
            " /etc/exim4/exim4.conf.localmacros)",
            "exim/spamd-filter.acl": "/etc/exim4/spamd-filter.acl",
            "exim/spamd-filter.router": "/etc/exim4/conf.d/router/050_spamd-filter (without a split configuration,"
            " first after `begin routers`)",
        },
        "update-exim4.conf && systemctl reload exim4",
    ),
}


def example(name: str) -> str:
    return (EXAMPLES / name).read_text(encoding="utf-8")


def for_dovecot(name: str, version: str) -> str:
    """The name of an example, as that release of Dovecot needs it."""
    return name.replace("dovecot", DOVECOT_FOLDERS[version], 1) if name == _JUNK_SNIPPET else name


def dovecot_commands(version: str) -> list[str]:
    """They file spam into Junk, and learn from what users move."""
    shipped, snippets = (shlex.quote(str(EXAMPLES / name)) for name in ("dovecot/spamd", DOVECOT_FOLDERS[version]))
    return [
        "apt-get install dovecot-sieve spamc",
        f"cp -r {shipped} /etc/dovecot/ && chmod -R a+rX /etc/dovecot/spamd && chmod a+x /etc/dovecot/spamd/bin/*",
        f"install -m 644 {snippets}/*.conf /etc/dovecot/conf.d/",
        # Without -c, sievec asks the running Dovecot, which has not read the snippets yet.
        "sievec -c /etc/dovecot/dovecot.conf /etc/dovecot/spamd && doveadm reload",
    ]


def default_config() -> str:
    """What an installation starts with. Its milter is off, since the site's old filter may be using that port."""
    return re.sub(r"\A# Install as \S+ ", "# ", example("spamd.yaml"))


def starting_config(setup: Setup, is_system: bool, own_domains: Sequence[str] = ()) -> str:
    """Anywhere but in the system's folder, the config keeps its state beside it."""
    text = default_config()
    if not is_system:
        text = re.sub(r"(?m)^state_dir: \S+", "state_dir: state", text)
    if own_domains:
        text = re.sub(r"(?m)^# own_domains: \[.*?\]", lambda _: f"own_domains: {json.dumps(own_domains)}", text)
    if setup.door:
        text = re.sub(r"(?m)^proxy:\n(?: .*\n)+", "proxy: {listen: off}\n", text)
    door = setup.door or "milter"
    text = text.replace(f"# {door}:", f"{door}:")
    for key, value in setup.settings.items():
        text, found = re.subn(rf"(?m)^  {key}: .*", f"  {key}: {value}", text)
        if not found:
            text = text.replace("\nproxy:\n", f"\nproxy:\n  {key}: {value}\n")
    return text + setup.more_config


def starting_rules() -> str:
    """The examples are turned off, or their made-up senders would be blocked and allowed."""
    return re.sub(r"(?m)^(?=[^#\n])", "# ", example("rules.yaml"))
