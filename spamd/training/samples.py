"""Lists, reads, removes and restores stored samples. Removing and restoring rebuild the model."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from spamd.classify.model import Model
from spamd.config import Config
from spamd.errors import SpamdError
from spamd.store.schema import slots, storable
from spamd.training.examples import rules_only
from spamd.training.guard import review, shrinkage
from spamd.training.labels import Label, label_of
from spamd.training.publishing import open_store
from spamd.training.rebuilding import REBUILD_WAIT_SECONDS, Rebuild
from spamd.training.store import Change, Store, current, user_name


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
    objections: list[str]
    """The guard's, to a model that was published all the same."""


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


def remove_samples(config: Config, selection: Selection, force: bool = False) -> Edited:
    """Takes back the selected labels. A message with an earlier label gets that back, and the rest are deleted."""
    return _edit(config, selection, force, restore=False)


def restore_samples(config: Config, selection: Selection = EVERY_SAMPLE, force: bool = False) -> Edited:
    """Brings back what a rollback set aside."""
    return _edit(config, selection._replace(set_aside=True), force, restore=True)


def _edit(config: Config, selection: Selection, force: bool, restore: bool) -> Edited:
    scanner = rules_only(config)
    with open_store(config) as store, store.rebuilding(REBUILD_WAIT_SECONDS):
        stored = store.labels()
        where, parameters = _conditions(store, selection, "message IN ({})")
        chosen = store.labels(where, *parameters)
        where, parameters = _conditions(store, selection, "key IN (SELECT key FROM messages WHERE id IN ({}))")
        notes = store.notes(where, *parameters)
        change = Change(restore=chosen, restore_notes=notes) if restore else Change(drop=chosen, drop_notes=notes)
        if not restore:  # Mail that is still in a folder must be found there again.
            change.positions = dict.fromkeys({label.source for label in chosen} & store.positions().keys(), "")
        model, objections = None, []
        if selection.set_aside and not restore:
            with store.writing(), store.transaction() as connection:
                change.apply(connection, 0)
        elif chosen or notes:
            rebuild = Rebuild(store, scanner, stored, change, {})
            objections = _judge(rebuild, [label.is_spam for label in current(stored).values()], force)
            model = rebuild.publish("restore" if restore else "remove")
        store.sweep()
    return Edited(len({label.message for label in chosen}), model, objections)


def _judge(rebuild: Rebuild, before: list[bool], force: bool) -> list[str]:
    """The admin asked for the change itself. What they did not ask for is to lose samples that the store never had."""
    labels = max(before, list(rebuild.labels.values()), key=len)
    if (losses := shrinkage(rebuild.live, len(labels) - sum(labels), sum(labels))) and not force:
        raise SpamdError(f"nothing was changed, since {losses[0]}; --force rebuilds the model all the same")
    if len(rebuild.labels) < len(before):
        return losses
    return review(rebuild, rebuild.threshold, None).objections


def _select(store: Store, selection: Selection) -> list[Sample]:
    where, parameters = _conditions(store, selection, "message IN ({})")
    rows = store.rows(
        'SELECT message, is_spam, source, "user", added, name, author, subject'
        f" FROM {'labels' if selection.set_aside else 'current_labels'} AS label"
        f" JOIN messages ON messages.id = message WHERE {where} ORDER BY label.id",
        *parameters,
    )
    return [Sample(number, label_of(is_spam), *rest) for number, is_spam, *rest in rows]


def _conditions(store: Store, selection: Selection, among_ids: str) -> tuple[str, list[object]]:
    """They fit both labels and corrections."""
    tests: dict[str, tuple[object, ...]] = {"aside = ?": (selection.set_aside,)}
    if selection.ids:
        tests[among_ids.format(", ".join(f"{number:d}" for number in selection.ids))] = ()
    if selection.label:
        tests["is_spam = ?"] = (selection.label == "spam",)
    if selection.source is not None:
        name, path = storable(selection.source), storable(str(Path(selection.source).resolve()))
        sources = [
            source
            for (source,) in store.rows("SELECT source FROM labels UNION SELECT source FROM corrections")
            if source == name or (name and source == path) or fnmatchcase(source, name)
        ]
        tests[f"source IN ({slots(sources)})" if sources else "FALSE"] = tuple(sources)
    if selection.user is not None:
        tests['"user" = ?'] = (user_name(selection.user),)
    if selection.since is not None:
        tests["added >= ?"] = (selection.since,)
    if selection.before is not None:
        tests["added < ?"] = (selection.before,)
    return " AND ".join(tests), [value for values in tests.values() for value in values]
