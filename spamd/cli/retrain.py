"""`spamd retrain`: adds samples, trains on the store and publishes the model. Exits 1 if the guard refuses it."""

import argparse
import gc
import os
import sys
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from spamd.cli.model import QUALITY_HEADINGS, print_live, quality_cells
from spamd.cli.options import add_config_option, config_from
from spamd.cli.output import print_error, print_table
from spamd.errors import SpamdError
from spamd.message.mailboxes import is_deleted
from spamd.training.importing import Fate
from spamd.training.labels import label_of
from spamd.training.outlook import outlook
from spamd.training.retraining import DoneElsewhere, Retrained, retrain
from spamd.training.sources import Source

MAX_SKIPPED_SHOWN = 10
SUBJECT_CHARS = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser)
    for option, metavar, summary in (
        ("--ham", "PATH", "good mail: files, mboxes, Maildirs or folders"),
        ("--spam", "PATH", "spam, likewise"),
        ("--index", "FILE", "`ham PATH` and `spam PATH` lines"),
        (
            "--mailboxes",
            "PATH",
            "all folders of all users below PATH: Junk is spam; Trash, Sent and Drafts are skipped",
        ),
    ):
        parser.add_argument(option, type=Path, nargs="+", action="extend", default=[], metavar=metavar, help=summary)
    parser.add_argument(
        "--imap", nargs="+", action="extend", default=[], metavar="URL", help="likewise from imaps://USER@HOST"
    )
    parser.add_argument(
        "--password-file", type=Path, metavar="FILE", help="for --imap (default: $SPAMD_IMAP_PASSWORD, or ask)"
    )
    parser.add_argument(
        "--folder", action="append", default=[], metavar="NAME=ham|spam|skip", help="what such folders are taken for"
    )
    parser.add_argument("--dry-run", action="store_true", help="show what would be read, and change nothing")
    parser.add_argument("--force", action="store_true", help="publish even a model that is clearly worse")


def run(args: argparse.Namespace) -> int:
    os.nice(10)  # Mail comes first.
    gc.set_threshold(50_000)  # A batch frees what it made, so a collection within one finds nothing.
    config = config_from(args)
    passed_over: list[Path] = []
    named = [Source.from_index(index, passed_over) for index in args.index]
    named += [Source.from_mailbox(path, False, passed_over) for path in args.ham]
    named += [Source.from_mailbox(path, True, passed_over) for path in args.spam]
    with ExitStack() as sessions:
        sources = named
        if args.mailboxes or args.imap:
            from spamd.cli.folders import folder_sources

            if not (sources := named + folder_sources(args, sessions)):
                raise SpamdError("nothing to train on: every folder is skipped; see --folder")
        elif args.folder:
            raise SpamdError("--folder goes with --mailboxes or --imap")
        try:
            if args.dry_run:
                _print_counts(named)
                return 0
            result = retrain(config, sources, args.force)
        except DoneElsewhere as host:
            print(f"The host {host} has just retrained the shared model, so this one did not. --force does it again.")
            return 0
        finally:
            read = {source.name for source in sources}
            if unread := [path for path in passed_over if str(path.resolve()) not in read]:
                from spamd.cli.folders import report_passed_over

                report_passed_over(unread)
    if result is None:
        print("There are no samples yet. Add some with --mailboxes, --imap, --ham, --spam or --index.")
        return 0
    _print_findings(result)
    objections = "".join(f"\n  {objection}" for objection in result.review.objections)
    if result.published is None:
        sys.stdout.flush()
        remedy = (
            "The store has lost samples: restore a backup, or give the mail again. --force starts anew without them."
            if result.lacks_samples
            else "If the labels are right, add --force."
        )
        raise SpamdError(
            f"refused to publish a clearly worse model:{objections}\n"
            f"No sample was stored and the live model is unchanged. {remedy}"
        )
    if objections:
        print(f"Forced, although the model is clearly worse:{objections}")
    if result.expired:
        print(f"Expired {result.expired:,} old samples.")
    print_live(result.published)
    if not result.published.is_quiet:
        print(f"\n{outlook(result.quality, result.published)}")
    return 0


def _print_counts(sources: list[Source]) -> None:
    rows = [
        [source.name, f"{count:,}", label_of(is_spam)]
        for source in sources
        for is_spam, count in Counter(
            each.is_spam for each in source.read("") if not is_deleted(each.name, each.raw)
        ).items()
    ]
    if rows:
        print_table(["path", "messages", "taken as"], rows)
    print("This was a dry run: nothing was stored or trained.")


def _print_findings(result: Retrained) -> None:
    for name, fate in result.skipped[:MAX_SKIPPED_SHOWN]:
        print_error(SpamdError(f"{name}: {fate}"))
    if result.fates:
        print(
            "Messages:", ", ".join(f"{result.fates[fate]:,} {fate}" for fate in Fate if result.fates[fate]), end="\n\n"
        )
    rows = [
        [comparison.samples, name, *quality_cells(quality)]
        for comparison in result.review.comparisons
        for name, quality in (("live", comparison.live), ("candidate", comparison.candidate))
        if quality and quality.ham + quality.spam
    ]
    if rows:
        print_table(["held-out samples", "model", *QUALITY_HEADINGS], rows)
        print()
    if result.suspects and result.published:
        print(
            "These samples look mislabelled. Correct them with spamd learn, or drop them with spamd samples remove ID."
        )
        # The nightly run's output goes to the system log, whose readers must not learn what people's mail is about.
        columns = slice(None if sys.stdout.isatty() else -1)
        print_table(
            ["id", "label", "model points", "file", "subject"][columns],
            (
                [one.id, label_of(one.is_spam), f"{one.points:+.1f}", one.name, one.subject[:SUBJECT_CHARS]][columns]
                for one in result.suspects
            ),
        )
        print()
