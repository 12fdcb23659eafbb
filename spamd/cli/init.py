"""`spamd init`: writes a starting config and rules file, and prints the steps for one mail server."""

import argparse
import shlex
from pathlib import Path

from spamd.admin.dovecot import installed_version
from spamd.admin.setups import (
    DOVECOT_FOLDERS,
    SETUPS,
    Setup,
    default_config,
    dovecot_commands,
    example,
    for_dovecot,
    starting_config,
    starting_rules,
)
from spamd.base.printable import printable
from spamd.cli.new_files import add_force_option, write_new_files
from spamd.config import SYSTEM_CONFIG
from spamd.config.values import Domain
from spamd.errors import SpamdError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("server", choices=SETUPS, help="the mail server, and how it calls spamd")
    parser.add_argument(
        "--config", type=Path, default=SYSTEM_CONFIG, metavar="FILE", help="the file to write (default: %(default)s)"
    )
    parser.add_argument(
        "--own-domain", nargs="+", action="extend", default=[], metavar="DOMAIN", help="a domain of your addresses"
    )
    parser.add_argument("--dovecot", choices=DOVECOT_FOLDERS, help="its version (default: the one that is installed)")
    parser.add_argument("--steps-only", action="store_true", help="print the steps, and write nothing")
    add_force_option(parser)


def run(args: argparse.Namespace) -> int:
    setup, path = SETUPS[args.server], args.config.absolute()
    rules = path.parent / "rules.yaml"
    if path.is_dir() or path == rules:
        raise SpamdError(f"{path} cannot be the config; name a file such as spamd.yaml")
    try:
        domains = [str(Domain.parse(name)) for text in args.own_domain for name in text.replace(",", " ").split()]
    except ValueError as error:
        raise SpamdError(f"--own-domain: {error}") from None
    if not args.steps_only:
        config = starting_config(setup, path == SYSTEM_CONFIG, domains)
        from_install = default_config().encode(), starting_rules().encode()
        try:
            write_new_files({path: config, rules: starting_rules()}, args.force, from_install)
        except PermissionError:
            raise SpamdError(f"cannot write in {path.parent}; run this as root, or name a file with --config") from None
    if not domains:
        print(
            f"\nName the domains of your addresses in {printable(str(path))}, as in `own_domains: [example.org]`."
            "\nThen spamd catches mail that forges or imitates them."
        )
    _print_steps(setup, path, args.dovecot or _dovecot_here())
    return 0


def _dovecot_here() -> str | None:
    installed = installed_version()
    return installed and ("2.3" if tuple(map(int, installed.split("."))) < (2, 4) else "2.4")


def _print_steps(setup: Setup, path: Path, dovecot: str | None) -> None:
    option = "" if path == SYSTEM_CONFIG else printable(f" --config {shlex.quote(str(path))}")
    print("\n1. Start spamd. As a service, it takes these commands, run as root:\n")
    print("spamd install    # Not needed with the Debian package.\nsystemctl restart spamd-filter")
    if option:
        print(f"\nThe service reads {SYSTEM_CONFIG}. To use the file that you named, run: spamd serve{option}")
    print("\n2. Connect the mail server.")
    for name, destination in setup.snippets.items():
        print(f"\n----- For {destination} -----\n{example(for_dovecot(name, dovecot or '2.4'))}----- End -----")
    if not dovecot and any(name.startswith("dovecot/") for name in setup.snippets):
        print("\nDovecot was not found here, so that is for 2.4. For 2.3, add --dovecot 2.3 --steps-only.")
    print(f"\n3. Put that into effect, and check it:\n\n{setup.last_step}\nspamd doctor{option}")
    print(f"\n4. Train the model on your own mail:\n\nspamd retrain{option} --mailboxes /var/vmail --dry-run")
    print("\nName the folder that holds your users' mail. If the list looks right, run it without --dry-run.")
    if dovecot:
        print(f"\n5. If you wish, let Dovecot {dovecot} file spam into Junk and report what users move.")
        print("Add `spamc: {listen: 127.0.0.1:7830, allow_tell: true}` to the config, restart spamd, and run:\n")
        print("\n".join(dovecot_commands(dovecot)))
