"""`spamd restore FILE`: checks a backup and puts it in place. The daemon must be stopped."""

import argparse
from pathlib import Path

from spamd.admin.state import archive
from spamd.admin.state.backup import restore
from spamd.base.printable import printable
from spamd.cli.options import add_config_option, config_from
from spamd.cli.output import local_time


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser)
    parser.add_argument("file", type=Path, metavar="FILE")
    manner = parser.add_mutually_exclusive_group()
    manner.add_argument("--check", action="store_true", help="only check that the backup is whole")
    manner.add_argument(
        "--force", action="store_true", help="set aside what the state folder holds, or add to a shared database"
    )


def run(args: argparse.Namespace) -> int:
    if args.check:
        with args.file.open("rb") as file:
            print(f"{args.file} is whole: {_described(*archive.unpack(file, None))}.")
        return 0
    done = restore(config_from(args), args.file, force=args.force)
    print(f"Restored {_described(done.head, done.files)}.")
    if done.replaced:
        print(f"What was there before is in {done.replaced}; delete it when you no longer need it.")
    return 0


def _described(head: archive.Head, files: int) -> str:
    return printable(f"{files:,} files, backed up on {head.host} at {local_time(head.time)}")
