"""`spamd serve`: runs the daemon in the foreground until SIGTERM or Ctrl-C."""

import argparse
import signal

from spamd.cli.options import add_config_option, config_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_option(parser)


def run(args: argparse.Namespace) -> int:
    # An early reload must not kill the daemon while it is still importing.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    from spamd.daemon.supervisor import serve

    serve(config_path(args))
    return 0
