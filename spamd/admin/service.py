"""Sets up the system service: its user, folders, starting config and units. Each step can be run again.

The Debian package runs this module for the steps that it shares with `spamd install`. A failure is a SpamdError or an
OSError.
"""

import os
import pwd
import re
import subprocess
import sys
from hashlib import sha256
from pathlib import Path
from typing import Any

from spamd.admin.setups import UNITS, default_config, starting_rules
from spamd.admin.writing import write_for_service
from spamd.config import SYSTEM_CONFIG
from spamd.config.root import SYSTEM_STATE
from spamd.errors import SpamdError
from spamd.store.folder import SERVICE_USER

STARTED_UNITS = ("spamd-filter.service", "spamd-filter-retrain.timer")
LOCAL_UNITS = Path("/usr/local/lib/systemd/system")
ADMINS_UNITS = Path("/etc/systemd/system")
COMMAND_LINK = Path("/usr/local/bin/spamd")

# As release 0.1.0 shipped them, for the admin to copy to ADMINS_UNITS.
_FIRST_UNITS = {
    "spamd-filter.service": "f4c447c1cecfd6aeb58c060db84401e887ea3ddb81cfedb1e591230809301407",
    "spamd-filter-retrain.service": "ad833506b7d6d24ee728ea0e480714d85785c8933e0d4700e5c952359d97732c",
    "spamd-filter-retrain.timer": "b8e22dcab8da5ccfb1c4a70a8ac7ccdd50e8e0dbd413cfae61daee1a27715570",
}
_SPAMASSASSINS = (Path("/usr/sbin/spamd"), Path("/usr/bin/spamd"))
_HIDDEN_FROM_SERVICE = ("/home", "/root", "/tmp", "/var/tmp", "/run/user")
_SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


def run(*command: str | Path, **options: Any) -> None:
    environment = os.environ | {"PATH": _SYSTEM_PATH}
    done = subprocess.run(command, env=environment, cwd="/", capture_output=True, text=True, **options)
    if done.returncode:
        raise SpamdError(f"`{' '.join(map(str, command))}` failed: {done.stderr.strip()}")


def own_command() -> Path:
    """The `spamd` of this installation, if the service could reach it."""
    command = Path(sys.executable).with_name("spamd")
    if not command.exists():  # Outside a virtual environment, pip puts it in another folder than Python's.
        command = Path(sys.argv[0]).absolute()
    for path in (command, Path(sys.executable), Path(__file__)):
        if any(path.resolve().is_relative_to(folder) for folder in _HIDDEN_FROM_SERVICE):
            raise SpamdError(
                f"the service cannot see {path.resolve()}, since home folders and /tmp are hidden from it; install into"
                " an environment made by: /usr/bin/python3 -m venv /opt/spamd-filter"
            )
    if command.name != "spamd" or not re.fullmatch(r"[\w./+-]+", str(command)):
        raise SpamdError(f"a unit cannot name {command}; install into /opt/spamd-filter")
    return command


def prepare(command: Path) -> None:
    """Everything but the units. What exists already is left as it is."""
    user = _user()
    try:
        run(command, "--version", user=user.pw_uid, group=user.pw_gid, extra_groups=[])
    except (SpamdError, PermissionError):
        raise SpamdError(f"the user {SERVICE_USER} cannot run {command}; run: chmod -R a+rX {sys.prefix}") from None
    if not SYSTEM_STATE.exists():
        SYSTEM_STATE.mkdir(0o700)
        os.chown(SYSTEM_STATE, user.pw_uid, user.pw_gid)
    rules = SYSTEM_CONFIG.with_name("rules.yaml")
    for path, text in {SYSTEM_CONFIG: default_config(), rules: starting_rules()}.items():
        if not os.path.lexists(path):
            write_for_service(path, text)
    _link(command)
    _retire_copied_units()


def write_units(command: Path) -> None:
    for name in _FIRST_UNITS:
        for link in (folder / name for folder in ADMINS_UNITS.glob("*.wants")):
            if link.is_symlink() and not link.exists():  # It leads to a copy that has been retired.
                link.unlink()
                link.symlink_to(LOCAL_UNITS / name)
        text = (UNITS / name).read_text(encoding="utf-8")
        text = re.sub(r"(?m)^Environment=PATH=.*", f"Environment=PATH={command.parent}", text)
        write_for_service(LOCAL_UNITS / name, text)


def _user() -> pwd.struct_passwd:
    try:
        return pwd.getpwnam(SERVICE_USER)
    except KeyError:
        home = ("--home-dir", SYSTEM_STATE, "--no-create-home")
        run("useradd", "--system", "--user-group", *home, "--shell", "/usr/sbin/nologin", SERVICE_USER)
        print(f"Added the user {SERVICE_USER}")
        return pwd.getpwnam(SERVICE_USER)


def _link(command: Path) -> None:
    if os.path.lexists(COMMAND_LINK):
        return
    if any(path.exists() for path in _SPAMASSASSINS):
        print(f"The command `spamd` stays SpamAssassin's. Where the docs say `spamd`, type {command}")
    elif COMMAND_LINK.parent.is_dir():
        COMMAND_LINK.symlink_to(command)


def _retire_copied_units() -> None:
    """A unit in the admin's folder hides ours for good, so one that was only copied there has to go."""
    for name, digest in _FIRST_UNITS.items():
        path = ADMINS_UNITS / name
        if path.is_symlink() or not path.is_file():
            continue
        content = path.read_bytes()
        if sha256(content).hexdigest() == digest or content == (UNITS / name).read_bytes():
            path.unlink()
            print(f"Removed {path}, an unchanged copy")
        else:
            print(
                f"Kept {path}, which you have changed. It hides this release's unit: put your changes into"
                f" `systemctl edit {name}`, delete the file, and run `systemctl reenable {name}`."
            )


if __name__ == "__main__":
    os.umask(0o022)
    prepare(own_command())
