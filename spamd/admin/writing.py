"""Writes files that the service reads, whatever the umask. Failures are OSErrors."""

import shutil
from contextlib import suppress
from pathlib import Path

from spamd.base.files import write_atomically
from spamd.base.printable import printable
from spamd.config import SYSTEM_CONFIG
from spamd.store.folder import SERVICE_USER


def write_for_service(path: Path, text: str) -> None:
    """The system's config may come to hold passwords, so only the service's group can read it, once that exists."""
    for folder in reversed(path.parents):
        if not folder.exists():
            folder.mkdir()
            folder.chmod(0o755)
    write_atomically(path, text.encode())
    path.chmod(0o644)
    if path == SYSTEM_CONFIG:
        with suppress(LookupError, PermissionError):
            shutil.chown(path, group=SERVICE_USER)
            path.chmod(0o640)
    print(f"Wrote {printable(str(path))}")
