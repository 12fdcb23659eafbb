"""`spamd install`: makes a pip installation the system's service, or brings the service up to date after an upgrade."""

import argparse
import os
from pathlib import Path

from spamd.admin import service
from spamd.errors import SpamdError
from spamd.store.folder import SERVICE_USER

_PACKAGED_UNIT = Path("/usr/lib/systemd/system/spamd-filter.service")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-start", action="store_true", help="set it up, but neither enable nor start it")


def run(args: argparse.Namespace) -> int:
    if _PACKAGED_UNIT.exists():
        print("The package spamd-filter has set up the service, so there is nothing to do.")
        return 0
    if os.geteuid():
        raise SpamdError("this adds a user and systemd units; run it as root")
    os.umask(0o022)
    command = service.own_command()
    service.prepare(command)
    service.write_units(command)
    units = service.STARTED_UNITS
    if args.no_start or not Path("/run/systemd/system").is_dir():  # As sd_booted(3) tells.
        print(f"To start it under systemd, run: systemctl enable --now {' '.join(units)}")
        print(f"Under another init system, have the user {SERVICE_USER} run: {command} serve")
        return 0
    service.run("systemctl", "daemon-reload")
    service.run("systemctl", "reenable", *units)
    service.run("systemctl", "restart", *units)
    print("The service spamd-filter is running. To connect a mail server, see: spamd init --help")
    return 0
