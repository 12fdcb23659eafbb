"""Lists, reads, removes and restores stored samples. Removing and restoring rebuild the model, with no guard."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from spamd.classify.model import Model
from spamd.config import Config
from spamd.training.examples import rules_only
from spamd.training.labels import Label, label_of
from spamd.training.publishing import open_store
from spamd.training.rebuilding import REBUILD_WAIT_SECONDS, Rebuild
from spamd.training.store import Change, Store, storable


class Selection(NamedTuple):
    """A sample must meet every condition that is given."""

    ids: tuple[int, ...] = ()
    label: Label | None = None
    source: str | None = None
    """A source's name, a pattern with * and ?, or any path to it."""
    user: str | None = None
    since: float | None = None
    before: float | None = None
    """These two bound the time when the label was given."""
    set_aside: bool = False


EVERY_SAMPLE = Selection()


class Sample(NamedTuple):
    id: int
    label: Label
    source: str
    user: str | None
    added: float
    name: str
    """The file that it came from, if any."""
    author: str
    subject: str


class Edited(NamedTuple):
    samples: int
    model: Model | None
    """None if the live model had no need to change."""


def list_samples(config: Config, selection: Selection = EVERY_SAMPLE) -> list[Sample]:
    """In the order in which they were labelled."""
    with open_store(config) as store:
        return _select(store, selection)


def stored_messages(config: Config, selection: Selection = EVERY_SAMPLE) -> Iterator[tuple[Sample, bytes]]:
    """Each sample with its message. It holds one message at a time, and blocks no one."""
    with open_store(config) as store:
        for sample in _select(store, selection):
            if (raw := store.raw(sample.id)) is not None:
                yield sample, raw


def remove_samples(config: Config, selection: Selection) -> Edited:
    """Takes back the selected labels. A message with an earlier label gets that back, and the rest are deleted."""
    return _edit(config, selection, restore=False)


def restore_samples(config: Config, selection: Selection = EVERY_SAMPLE) -> Edited:
    """Brings back what a rollback set aside."""
    return _edit(config, selection._replace(set_aside=True), restore=True)


def _edit(config: Config, selection: Selection, restore: bool) -> Edited:
    scanner = rules_only(config)
    with open_store(config) as store, store.rebuilding(REBUILD_WAIT_SECONDS):
        stored = store.labels()
        where, parameters = _conditions(selection)
        chosen = store.labels(where, *parameters)
        change = Change(restore=chosen) if restore else Change(drop=chosen)
        model = None
        if selection.set_aside and not restore:
            with store.writing(), store.transaction() as connection:
                change.apply(connection, 0)
        elif chosen:
            model = Rebuild(store, scanner, stored, change, {}).publish("restore" if restore else "remove")
        store.sweep()
    return Edited(len({label.message for label in chosen}), model)


def _select(store: Store, selection: Selection) -> list[Sample]:
    where, parameters = _conditions(selection)
    rows = store.rows(
        "SELECT message, is_spam, source, user, added, name, author, subject"
        f" FROM {'labels' if selection.set_aside else 'current_labels'} AS label"
        f" JOIN messages ON messages.id = message WHERE {where} ORDER BY label.id",
        *parameters,
    )
    return [Sample(number, label_of(is_spam), *rest) for number, is_spam, *rest in rows]


def _conditions(selection: Selection) -> tuple[str, list[object]]:
    tests: dict[str, tuple[object, ...]] = {"aside = ?": (selection.set_aside,)}
    if selection.ids:
        tests["message IN (SELECT value FROM json_each(?))"] = (json.dumps(selection.ids),)
    if selection.label:
        tests["is_spam = ?"] = (selection.label == "spam",)
    if selection.source is not None:
        name, path = storable(selection.source), storable(str(Path(selection.source).resolve()))
        tests["(source IN (?, ?) OR source GLOB ?)"] = (name, name and path, name)
    if selection.user is not None:
        tests["user = ?"] = (storable(selection.user).strip().casefold(),)
    if selection.since is not None:
        tests["added >= ?"] = (selection.since,)
    if selection.before is not None:
        tests["added < ?"] = (selection.before,)
    return " AND ".join(tests), [value for values in tests.values() for value in values]
