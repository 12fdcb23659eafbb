"""`spamd digest`: tells each recipient now of newly held mail, as the daemon does daily. Exits 1 if one is refused."""

import argparse
import time

from spamd.base.printable import printable
from spamd.cli.options import add_config_option, config_from
from spamd.console.digest import send_digests


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser)
    parser.add_argument("--dry-run", action="store_true", help="show who would get one, and send nothing")


def run(args: argparse.Namespace) -> int:
    results = []
    for sent in send_digests(config_from(args), time.time(), dry_run=args.dry_run):
        outcome = f"refused: {sent.refusal}" if sent.refusal else "not sent, in a dry run" if args.dry_run else "sent"
        print(printable(f"{sent.recipient}: {sent.held:,} held, {outcome}"))
        results.append(sent)
    if not results:
        print("No mail has been held since the last digests.")
    return 1 if any(sent.refusal for sent in results) else 0
