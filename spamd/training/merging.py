"""Brings one host's samples, corrections and models into the shared database. Doing it again adds nothing."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from spamd.config import Config
from spamd.store.database import may_exist
from spamd.store.schema import slots
from spamd.store.shared import share
from spamd.training.examples import rules_only
from spamd.training.publishing import (
    kept_content,
    kept_name,
    kept_versions,
    live_version,
    load_live,
    open_store,
    switch_to,
)
from spamd.training.rebuilding import REBUILD_WAIT_SECONDS, Rebuild
from spamd.training.schema import SCHEMA
from spamd.training.store import Change, NewMessage, Store, current

_BATCH = 100


def merge_samples(source: Config, target: Config) -> int:
    """How many messages were added. An empty target gets the source's versions as they are; otherwise it is rebuilt."""
    if not may_exist(source, SCHEMA):
        return 0
    with open_store(source) as old, open_store(target) as new, new.rebuilding(REBUILD_WAIT_SECONDS):
        known = {message for (message,) in new.rows("SELECT DISTINCT message FROM labels")}
        ids = _copy_messages(old, new)
        with new.writing():
            is_first = not live_version(new) and not known
            if is_first and live_version(old):
                _copy_history(old, new, ids)
        if not is_first:
            _merge_labels(old, new, ids)
        new.sweep()
        return len(set(ids.values()) - known)


def _copy_messages(old: Store, new: Store) -> dict[int, int]:
    """The new id of each labelled message, by its old one."""
    stored: dict[bytes, int] = dict(new.rows("SELECT key, id FROM messages"))
    rows = old.rows(
        "SELECT id, key, arrived, name, author, subject FROM messages"
        " WHERE id IN (SELECT message FROM labels) ORDER BY id"
    )

    def missing() -> Iterator[NewMessage]:
        for number, key, *facts in rows:
            if key not in stored:
                yield NewMessage._make(
                    (key, *facts, old.rows("SELECT zstd FROM bodies WHERE message = ?", number)[0][0])
                )

    messages = missing()
    while batch := list(islice(messages, _BATCH)):
        stored.update(zip([message.key for message in batch], new.add_messages(batch), strict=True))
    return {number: stored[key] for number, key, *_ in rows}


def _copy_history(old: Store, new: Store, ids: dict[int, int]) -> None:
    live = load_live(old)
    assert live
    with switch_to(new, live_version(old), live) as connection:
        for table, order in (("versions", "number"), ("labels", "id"), ("corrections", "id"), ("counted", "version")):
            columns = [name for (name,) in old.rows(f"SELECT name FROM pragma_table_info('{table}')") if name != "id"]
            listed = ", ".join(f'"{name}"' for name in columns)
            rows = old.rows(f"SELECT {listed} FROM {table} ORDER BY {order}")
            if columns[0] == "message":
                rows = [(ids[message], *rest) for message, *rest in rows if message in ids]
            connection.executemany(f"INSERT INTO {table} ({listed}) VALUES ({slots(columns)})", rows)
        for number in kept_versions(old)[:-1]:
            with suppress(FileNotFoundError):
                share(new, kept_name(number), kept_content(old, number))


def _merge_labels(old: Store, new: Store, ids: dict[int, int]) -> None:
    """Where the two disagree about a message, the later label holds."""
    stored = new.labels()
    holding = current(stored)
    have = {(label.message, label.is_spam, label.user, label.added) for label in stored}
    change = Change()
    for label in old.labels():
        label = label._replace(message=ids[label.message])
        is_outdated = label.message in holding and holding[label.message].added >= label.added
        if (label.message, label.is_spam, label.user, label.added) not in have and not is_outdated:
            change.add.append(label)
    latest = {(note.key, note.user): note.added for note in new.notes()}
    change.add_notes = [note for note in old.notes() if note.added > latest.get((note.key, note.user), 0)]
    if change.add or change.add_notes:
        Rebuild(new, rules_only(new.config), stored, change, {}).publish("merge")
