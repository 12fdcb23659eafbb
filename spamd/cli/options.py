"""Options that several commands share."""

import argparse
from pathlib import Path

from spamd.config import SYSTEM_CONFIG, Config, find_config, load_config


def add_config_option(parser: argparse.ArgumentParser) -> None:
    """Safe on both a command and its subcommands, so that `--config` may follow either name."""
    parser.add_argument(
        "--config",
        type=Path,
        default=argparse.SUPPRESS,
        metavar="FILE",
        help=f"default: {SYSTEM_CONFIG}, if it exists",
    )


def config_path(args: argparse.Namespace) -> Path | None:
    return find_config(getattr(args, "config", None))


def config_from(args: argparse.Namespace) -> Config:
    return load_config(config_path(args))
