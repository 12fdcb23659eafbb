"""Writes files for the admin to edit. If one exists already, that is a SpamdError and none is written."""

import argparse
from collections.abc import Container
from pathlib import Path

from spamd.admin.writing import write_for_service
from spamd.errors import SpamdError


def add_force_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace files that exist")


def write_new_files(texts: dict[Path, str], force: bool, unedited: Container[bytes] = ()) -> None:
    """A file with one of the `unedited` contents is replaced without `force`."""
    taken = [path for path in texts if path.is_symlink() or path.exists()]
    if not force and (existing := [str(path) for path in taken if not _is_among(path, unedited)]):
        raise SpamdError(f"nothing was written, since that would replace {' and '.join(existing)}; --force allows it")
    for path, text in texts.items():
        write_for_service(path, text)


def _is_among(path: Path, contents: Container[bytes]) -> bool:
    return path.is_file() and not path.is_symlink() and path.read_bytes() in contents
