"""`spamd retrain`: adds samples, trains on the store and publishes the model. Exits 1 if the guard refuses it."""

import argparse
import sys
from pathlib import Path

from spamd.cli.model import QUALITY_HEADINGS, print_live, quality_cells
from spamd.cli.options import add_config_option, config_from
from spamd.cli.output import print_error, print_table
from spamd.errors import SpamdError
from spamd.training.importing import Fate, Source
from spamd.training.labels import label_of
from spamd.training.retraining import Retrained, retrain

MAX_SKIPPED_SHOWN = 10
SUBJECT_CHARS = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser)
    for option, metavar, summary in (
        ("--ham", "PATH", "good mail: files, mboxes, Maildirs or folders"),
        ("--spam", "PATH", "spam, likewise"),
        ("--index", "FILE", "`ham PATH` and `spam PATH` lines"),
    ):
        parser.add_argument(option, type=Path, nargs="+", action="extend", default=[], metavar=metavar, help=summary)
    parser.add_argument("--force", action="store_true", help="publish even a model that is clearly worse")


def run(args: argparse.Namespace) -> int:
    config = config_from(args)
    sources = [Source.from_index(index) for index in args.index]
    sources += [Source.from_mailbox(path, False) for path in args.ham] + [
        Source.from_mailbox(path, True) for path in args.spam
    ]
    result = retrain(config, sources, args.force)
    if result is None:
        print("There are no samples yet. Add some with --ham, --spam or --index.")
        return 0
    _print_findings(result)
    objections = "".join(f"\n  {objection}" for objection in result.review.objections)
    if result.published is None:
        sys.stdout.flush()
        raise SpamdError(
            f"refused to publish a clearly worse model:{objections}\n"
            "No sample was stored and the live model is unchanged. If the labels are right, add --force."
        )
    if objections:
        print(f"Forced, although the model is clearly worse:{objections}")
    if result.expired:
        print(f"Expired {result.expired:,} old samples.")
    print_live(result.published)
    return 0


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
