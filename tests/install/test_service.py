"""The steps of `spamd install` and of the package's scripts, in a folder that stands for the system."""

import os
import pwd
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from spamd.admin import service, writing
from spamd.admin.setups import UNITS
from spamd.config import load_config
from spamd.errors import SpamdError
from tests.support.tools import ROOT, require

COMMAND = Path(sys.executable).with_name("spamd")
UNIT = "spamd-filter.service"

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="it runs the command as the service's user")


@pytest.fixture
def system(tmp_path, monkeypatch):
    places = {
        "SYSTEM_CONFIG": tmp_path / "etc/spamd.yaml",
        "SYSTEM_STATE": tmp_path / "state",
        "LOCAL_UNITS": tmp_path / "local",
        "ADMINS_UNITS": tmp_path,
        "COMMAND_LINK": tmp_path / "spamd",
        "SERVICE_USER": pwd.getpwuid(os.geteuid()).pw_name,
        "_SPAMASSASSINS": [tmp_path / "their-spamd"],
    }
    for name, value in places.items():
        monkeypatch.setattr(service, name, value)
    return SimpleNamespace(**places)


def test_it_sets_up_what_is_missing_and_keeps_the_rest(system):
    service.prepare(COMMAND)
    config = load_config(system.SYSTEM_CONFIG)
    assert config.proxy.listen and not config.milter.listen
    assert system.SYSTEM_STATE.stat().st_mode & 0o777 == 0o700
    assert system.COMMAND_LINK.readlink() == COMMAND
    system.SYSTEM_CONFIG.write_text("dry_run: true\n")
    service.prepare(COMMAND)
    assert system.SYSTEM_CONFIG.read_text() == "dry_run: true\n"


@pytest.mark.parametrize(("group", "mode"), [("daemon", 0o640), ("no-such-group", 0o644)])
def test_only_the_service_reads_the_config(system, monkeypatch, group, mode):
    monkeypatch.setattr(writing, "SYSTEM_CONFIG", system.SYSTEM_CONFIG)
    monkeypatch.setattr(writing, "SERVICE_USER", group)
    service.prepare(COMMAND)
    assert system.SYSTEM_CONFIG.stat().st_mode & 0o777 == mode
    assert (system.SYSTEM_CONFIG.group() == group) == (mode == 0o640)


def test_a_unit_stays_enabled_when_its_copy_goes(system):
    link = system.ADMINS_UNITS / "multi-user.target.wants" / UNIT
    link.parent.mkdir()
    link.symlink_to(system.ADMINS_UNITS / UNIT)
    service.write_units(COMMAND)
    assert list(link.parent.iterdir()) == [link]
    assert link.readlink() == system.LOCAL_UNITS / UNIT


def test_spamassassin_keeps_its_command(system):
    system._SPAMASSASSINS[0].touch()
    service.prepare(COMMAND)
    assert not system.COMMAND_LINK.is_symlink()


def test_a_copied_unit_goes_and_an_edited_one_stays(system, capsys):
    copied, edited = system.ADMINS_UNITS / UNIT, system.ADMINS_UNITS / "spamd-filter-retrain.timer"
    copied.write_bytes((UNITS / UNIT).read_bytes())
    edited.write_text("[Timer]\nOnCalendar=weekly\n")
    service.prepare(COMMAND)
    assert not copied.exists()
    assert edited.exists()
    assert f"Kept {edited}" in capsys.readouterr().out


def test_the_units_run_this_installation(system):
    service.write_units(Path("/srv/filter/bin/spamd"))
    assert "\nEnvironment=PATH=/srv/filter/bin\n" in (system.LOCAL_UNITS / UNIT).read_text()
    subprocess.run([require("systemd-analyze"), "verify", *system.LOCAL_UNITS.iterdir()], check=True)


def test_an_installation_that_the_service_cannot_see_is_refused(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/home/ada/venv/bin/python")
    with pytest.raises(SpamdError, match="the service cannot see"):
        service.own_command()


@pytest.mark.parametrize("script", ["preinst", "postinst", "prerm", "postrm", "build.sh", "try.sh"])
def test_the_packages_scripts_parse(script):
    subprocess.run(["bash" if "." in script else "sh", "-n", ROOT / "packaging/deb" / script], check=True)
