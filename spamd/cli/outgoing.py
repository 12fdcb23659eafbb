"""`spamd outgoing list|lift`: who is sending how much, and ending a pause. It needs no daemon."""

import argparse
import json

from spamd.checks.outgoing.accounts import Kind
from spamd.checks.outgoing.pauses import lift, paused, usage
from spamd.cli.options import add_config_option, config_from
from spamd.cli.output import local_time, print_table
from spamd.errors import SpamdError

_COLUMNS: dict[Kind, str] = {
    "messages_per_hour": "messages",
    "recipients_per_hour": "recipients",
    "origins_per_hour": "origins",
    "spam_per_day": "spam",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action=_list, json=False)
    actions = parser.add_subparsers(metavar="ACTION")
    listing = actions.add_parser("list", help="show pauses, and what counts against each limit; the default")
    listing.add_argument("--json", action="store_true", help="print one line of JSON for each account")
    lifting = actions.add_parser("lift", help="end a pause, and set the account's counts to zero")
    lifting.set_defaults(action=_lift)
    lifting.add_argument("account", metavar="ACCOUNT", help="a login, client or sender, as the list shows it")
    for each in (parser, listing, lifting):
        add_config_option(each)


def run(args: argparse.Namespace) -> int:
    args.action(args)
    return 0


def _list(args: argparse.Namespace) -> None:
    config = config_from(args)
    pauses, counts = {pause.who: pause for pause in paused(config)}, usage(config)
    busiest = sorted(counts, key=lambda name: -counts[name].get("recipients_per_hour", 0))
    rows = [
        (name, {heading: counts.get(name, {}).get(kind, 0) for kind, heading in _COLUMNS.items()}, pauses.get(name))
        for name in dict.fromkeys([*pauses, *busiest])
    ]
    if args.json:
        for name, numbers, pause in rows:
            state = {"paused_since": pause and pause.since, "reason": pause and pause.reason}
            print(json.dumps({"account": name, **numbers, **state}))
    elif rows:
        print_table(
            ["account", *_COLUMNS.values(), "paused"],
            (
                [name, *numbers.values(), f"since {local_time(pause.since)}: {pause.reason}" if pause else ""]
                for name, numbers, pause in rows
            ),
        )
    else:
        print("Nobody is paused, and no outgoing mail was seen in the last hour.")


def _lift(args: argparse.Namespace) -> None:
    if not lift(config_from(args), args.account):
        raise SpamdError(f"{args.account} is not paused and has sent nothing of late; see spamd outgoing list")
    print(f"{args.account} may send again.")
