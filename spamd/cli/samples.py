"""`spamd samples list|remove|restore`: the stored samples, by source, user, label, date or id."""

import argparse

import msgspec

from spamd.cli.model import print_live
from spamd.cli.options import add_config_option, config_from
from spamd.cli.output import local_time, print_table
from spamd.errors import SpamdError
from spamd.records.query import parse_moment
from spamd.training.samples import Edited, Selection, list_samples, remove_samples, restore_samples

SUBJECT_CHARS = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser)
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    listing = actions.add_parser("list", help="show samples")
    listing.set_defaults(action=_list)
    listing.add_argument("--json", action="store_true", help="print one line of JSON for each sample")
    remove = actions.add_parser("remove", help="delete samples and rebuild the model")
    remove.set_defaults(action=_remove)
    remove.add_argument("--all", action="store_true", help="every sample")
    restore = actions.add_parser("restore", help="bring back what a rollback set aside, and rebuild the model")
    restore.set_defaults(action=_restore, set_aside=True)
    for action in (listing, remove):
        action.add_argument("--set-aside", action="store_true", help="those that a rollback set aside, not the others")
    for action in (remove, restore):
        action.add_argument("--force", action="store_true", help="even if the store has lost the model's samples")
    for action in (listing, remove, restore):
        add_config_option(action)
        action.add_argument("ids", nargs="*", type=int, metavar="ID", help="as list shows them")
        action.add_argument("--source", help="a path given to retrain, `learn`, or a pattern with * and ?")
        action.add_argument("--user", help="a mail user's corrections")
        action.add_argument("--label", type=str.lower, choices=["ham", "spam"])
        action.add_argument("--since", metavar="DATE", help="added on or after this date, or date and time")
        action.add_argument("--before", metavar="DATE", help="added before it")


def run(args: argparse.Namespace) -> int:
    since, before = (None if text is None else parse_moment(text) for text in (args.since, args.before))
    selection = Selection(tuple(args.ids), args.label, args.source, args.user, since, before, args.set_aside)
    args.action(args, selection)
    return 0


def _list(args: argparse.Namespace, selection: Selection) -> None:
    samples = list_samples(config_from(args), selection)
    if args.json:
        for sample in samples:
            print(msgspec.json.encode(sample._asdict()).decode())
    elif not samples:
        print("No samples match.")
    else:
        print_table(
            ["id", "label", "added", "source", "user", "from", "subject"],
            (
                [number, label, local_time(added), source, user or "", author, subject[:SUBJECT_CHARS]]
                for number, label, source, user, added, _, author, subject in samples
            ),
        )


def _remove(args: argparse.Namespace, selection: Selection) -> None:
    if selection == Selection() and not args.all:
        raise SpamdError("say which samples to remove: ids, --source, --user, --label, --since, --before or --all")
    _report("removed", remove_samples(config_from(args), selection, args.force))


def _restore(args: argparse.Namespace, selection: Selection) -> None:
    _report("restored", restore_samples(config_from(args), selection, args.force))


def _report(done: str, edited: Edited) -> None:
    print(f"Samples {done}: {edited.samples:,}.")
    for objection in edited.objections:
        print(f"Warning: {objection}. spamd model rollback brings the former model back.")
    if edited.model:
        print_live(edited.model)
