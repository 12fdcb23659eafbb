"""`spamd model list|rollback`: model versions."""

import argparse

import msgspec

from spamd.classify.calibration import MIN_SAMPLES
from spamd.classify.model import Model
from spamd.cli.options import add_config_option, config_from
from spamd.cli.output import local_time, print_table
from spamd.training.quality import Quality
from spamd.training.versions import Version, list_versions, roll_back

QUALITY_HEADINGS = ("ham tagged", "spam missed", "(1-ROCA)%")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    listing = actions.add_parser("list", help="show the kept versions and their measures")
    listing.set_defaults(action=_list)
    listing.add_argument("--json", action="store_true", help="print one line of JSON for each version")
    rollback = actions.add_parser("rollback", help="make an earlier version live, and set newer samples aside")
    rollback.set_defaults(action=_roll_back)
    rollback.add_argument(
        "version", type=int, nargs="?", metavar="VERSION", help="default: the one before the live one"
    )
    for each in (parser, listing, rollback):
        add_config_option(each)


def run(args: argparse.Namespace) -> int:
    args.action(args)
    return 0


def quality_cells(quality: Quality | None) -> list[str]:
    if quality is None:
        return ["-"] * len(QUALITY_HEADINGS)
    roca = "-" if quality.roca_percent is None else f"{quality.roca_percent:.3f}"
    return [f"{quality.ham_tagged} of {quality.ham}", f"{quality.spam_missed} of {quality.spam}", roca]


def print_live(model: Model) -> None:
    print(f"Model version {model.version} is live, with {model.ham:,} ham and {model.spam:,} spam samples.")
    if model.is_quiet:
        judges = "the rules, the starter model and corrections" if model.starter else "the rules"
        print(f"Your own model stays quiet: your samples count once there are {MIN_SAMPLES} each of ham and spam.")
        print(f"Until then {judges} decide.")


def _list(args: argparse.Namespace) -> None:
    versions = list_versions(config_from(args))
    if args.json:
        for version in versions:
            print(msgspec.json.encode(version._asdict()).decode())
    elif not versions:
        print("This site has no model of its own yet. Make one with spamd retrain.")
    else:
        print_table(
            ["version", "created", "by", "ham", "spam", *QUALITY_HEADINGS, "state"],
            (
                [
                    *(version.number, local_time(version.created), version.made_by, version.ham, version.spam),
                    *quality_cells(version.quality),
                    _state(version),
                ]
                for version in versions
            ),
        )


def _state(version: Version) -> str:
    if version.damaged:
        return "damaged; run spamd retrain" if version.live else "damaged"
    return "live" if version.live else "rolled back" if version.rolled_back else ""


def _roll_back(args: argparse.Namespace) -> None:
    rollback = roll_back(config_from(args), args.version)
    print(f"Model version {rollback.version} is live again.")
    if rollback.set_aside:
        print(f"Samples set aside: {rollback.set_aside:,}. Bring them back with spamd samples restore.")
