"""Checks of what is on disk: rules, permissions and the model's training."""

import os
import pwd
import stat
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from spamd.admin.doctor.results import Result, broken, ok, warning
from spamd.classify.model import MODEL_FILE, load_model
from spamd.config import Config
from spamd.errors import SpamdError
from spamd.records.quarantine import Quarantine
from spamd.rules.examples import failed_examples
from spamd.rules.loading import load_rules
from spamd.scan.scanner import Scanner
from spamd.store.folder import SERVICE_USER, as_owner_of
from spamd.training.outlook import ENOUGH_SAMPLES

OLD_MODEL_DAYS = 30

_TEACH = "spamd retrain --mailboxes PATH"


def check_rules(config: Config) -> Iterator[Result]:
    rules = Scanner(config, load_rules(config), None).rules
    own = [name for name in rules.rules if name not in rules.sources.builtin]
    yield ok(f"{len(rules.rules)} load, {len(own)} of them yours")
    yield from map(warning, rules.sources.notices)
    for failure in failed_examples(rules, own):
        yield warning(failure, "Correct the rule or its example.")
    yield from _check_readable(config.state_dir, [file for file in rules.sources.files if file.exists()])


def _check_readable(state_dir: Path, paths: list[Path]) -> Iterator[Result]:
    for path in dict.fromkeys(paths):
        if not path.exists():
            yield broken(f"{path} does not exist", "Put it there, or correct its path in the config.")
        elif state_dir.is_dir() and not _owner_may_read(state_dir, path):
            yield broken(
                f"{_user(state_dir.stat().st_uid)}, who owns the state folder, cannot read {path}",
                "Give that user's group read access to it and to the folders above it.",
            )


def _owner_may_read(state_dir: Path, path: Path) -> bool:
    # The service may have further groups from systemd, as it does for a TLS key.
    status, own_groups = path.stat(), (0, state_dir.stat().st_gid)
    if status.st_gid not in own_groups and status.st_mode & stat.S_IRGRP:
        return True
    with as_owner_of(state_dir):
        return os.access(path, os.R_OK, effective_ids=True)


def check_config_file(config: Config, path: Path | None) -> Iterator[Result]:
    yield ok(f"{path} is valid" if path else "there is no file, so every key has its default")
    if config.dry_run:
        yield warning("dry_run is on, so spam is delivered as good mail", "Turn it off once the log looks right.")
    if not config.own_domains:
        yield warning("mail that forges or imitates your domains is not recognised", "List them under own_domains.")
    mode = path.stat().st_mode if path else 0
    if mode & stat.S_IWOTH:
        yield broken(f"every user can change {path}", f"chmod o-w {path}")
    secrets = {
        "DNS list keys": any(entry.key for entry in config.dns.lists.values()),
        "database's password": config.database and config.database.has_password,
    }
    for secret, is_there in secrets.items():
        if is_there and mode & stat.S_IROTH:
            yield warning(
                f"every user can read the {secret} in {path}", f"chgrp {SERVICE_USER} {path} && chmod 640 {path}"
            )
    needed = (path, config.proxy.tls_certificate, config.proxy.tls_key)
    yield from _check_readable(config.state_dir, [file for file in needed if file])


def check_state(config: Config) -> Iterator[Result]:
    folder = config.state_dir
    if not folder.exists():
        yield warning(f"{folder} does not exist yet", "The daemon creates it when it starts.")
        return
    status = folder.stat()
    owner = _user(status.st_uid)
    if not folder.is_dir():
        yield broken(f"{folder} is not a folder", "Move it away, or change state_dir.")
        return
    with as_owner_of(folder):
        strangers = [path for path in folder.rglob("*") if _is_closed(path)]
        may_write = os.access(folder, os.W_OK | os.X_OK, effective_ids=True)
    if not may_write:
        yield broken(f"this user cannot write to {folder}", f"Run spamd doctor as root or as {owner}.")
    elif strangers:
        yield broken(f"{owner} cannot use {strangers[0]}", f"chown -R {owner}: {folder} && chmod -R u+rwX {folder}")
    elif status.st_mode & stat.S_IRWXO:
        report = broken if status.st_mode & stat.S_IWOTH else warning
        yield report(f"{folder} holds mail, and is open to every user", f"chmod 700 {folder}")
    else:
        yield ok(f"{folder} belongs to {owner}, and is closed to others")


def _is_closed(path: Path) -> bool:
    # A file may vanish meanwhile, as the daemon's drafts do.
    return not os.access(path, os.R_OK | os.W_OK, effective_ids=True) and path.exists()


def check_training(config: Config) -> Iterator[Result]:
    """Advice. Whether the model works is part of the health."""
    path = config.state_dir / MODEL_FILE
    try:
        model = load_model(path)
    except FileNotFoundError:
        yield warning("spamd has not learned your own mail yet", _TEACH)
        return
    except SpamdError:
        return
    if min(model.ham, model.spam) < ENOUGH_SAMPLES:
        yield warning(f"the model does better with {ENOUGH_SAMPLES} or more each of ham and spam", _TEACH)
    if (days := int(time.time() - path.stat().st_mtime) // 86400) > OLD_MODEL_DAYS:
        yield warning(
            f"the model has learned nothing for {days} days",
            f"Add recent mail with {_TEACH}, and see systemctl status spamd-filter-retrain.timer.",
        )


def _user(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def check_held_mail(config: Config) -> Iterator[Result]:
    """A rule's action, or a copy that could not be refused, is held even where nobody has set up a quarantine."""
    if config.thresholds.quarantine is None and not config.digest.url and config.state_dir.is_dir():
        with closing(Quarantine(config)) as quarantine:
            if count := quarantine.count():
                yield warning(
                    f"mail is held ({count:,}), and its recipients are not told",
                    "See spamd quarantine list, or set up digests.",
                )
