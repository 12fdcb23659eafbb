"""Reads the mail given to a retrain, and works out which labels are news to the store.

New messages are stored as they are read, but without labels, so they count for nothing unless the retrain publishes.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from spamd.errors import SpamdError
from spamd.message.mailboxes import is_deleted
from spamd.scan.scanner import Scanner
from spamd.store.schema import storable
from spamd.training.examples import Example, examine_all
from spamd.training.identity import Mail
from spamd.training.labels import label_of
from spamd.training.progress import with_progress
from spamd.training.reports import meant_by
from spamd.training.sources import Given, Source
from spamd.training.store import Labelling, Store, current

BATCH_BYTES = 2**19  # Of mail that is examined together.


class Fate(StrEnum):
    NEW = "new"
    RELABELLED = "relabelled"
    DUPLICATE = "duplicate"
    NOT_MAIL = "skipped as empty or not mail"
    DELETED = "skipped as deleted"
    AMBIGUOUS = "skipped as both ham and spam"
    SET_ASIDE = "still set aside by a rollback (see spamd samples restore)"
    CORRECTED = "left as corrected"


class _Claim(NamedTuple):
    is_spam: bool
    is_weak: bool
    source: Source


class Import:
    def __init__(self, store: Store, scanner: Scanner) -> None:
        self._store = store
        self._scanner = scanner
        self._ids: dict[bytes, int] = dict(store.rows("SELECT key, id FROM messages"))
        self._given: dict[bytes, _Claim | None] = {}
        """None for mail that was given under both labels."""
        self._batch: list[tuple[Mail, str, float]] = []
        self._batch_bytes = 0
        self.examples: dict[int, Example] = {}
        """Of the messages that were not yet stored."""
        self.fates: Counter[Fate] = Counter()
        self.skipped: list[tuple[str, Fate]] = []

    def read(self, sources: Sequence[Source]) -> None:
        arrived = now = time.time()
        total = sum(source.size or 0 for source in sources) if all(source.size for source in sources) else None
        barren = dict.fromkeys(storable(source.name) for source in sources if not source.is_guessed)
        given = _messages(sources, self._store.positions())
        for source, (name, raw, is_spam) in with_progress(given, "Reading", total):
            barren.pop(storable(source.name), None)
            if is_deleted(name, raw):
                self.fates[Fate.DELETED] += 1
                continue
            mails = meant_by(raw, self._store.config, label_of(is_spam))
            if not mails:
                self._skip(name, Fate.NOT_MAIL)
            for mail in mails:
                if mail.key not in self._given:
                    # Mail without a credible date keeps its place behind its neighbour.
                    arrived = mail.arrived if mail.arrived and mail.arrived <= now else arrived
                    if mail.key not in self._ids:
                        self._add(mail, name, arrived)
                # Tagged mail lies in Junk by our own doing, and may lie elsewhere because nothing files it.
                self._claim(mail, name, _Claim(is_spam, mail.was_tagged and (is_spam or source.is_guessed), source))
        self._flush()
        if self.skipped and not self._given and not any(source.is_guessed for source in sources):
            raise SpamdError(f"there is no mail in what was given: {self.skipped[0][0]} is empty or not mail")
        self.skipped[:0] = [(source, Fate.NOT_MAIL) for source in barren]

    def new_labels(self, stored: Sequence[Labelling]) -> list[Labelling]:
        histories = defaultdict(list)
        for label in stored:
            histories[label.message].append(label)
        now = time.time()
        labels = []
        for key, claim in self._given.items():
            if claim:
                source = storable(claim.source.name)
                label = Labelling(self._ids[key], claim.is_spam, source, None, True, now, claim.is_weak)
                fate = _fate(label, histories.get(label.message, []), claim.source.is_guessed)
                self.fates[fate] += 1
                if fate in (Fate.NEW, Fate.RELABELLED):
                    labels.append(label)
        return labels

    def _claim(self, mail: Mail, name: str, claim: _Claim) -> None:
        """A copy that lies in Junk through our own verdict gives way to one that somebody has kept."""
        earlier = self._given.setdefault(mail.key, claim)
        if earlier is claim:
            return
        if earlier and earlier.is_spam != claim.is_spam:
            ham, spam = (earlier, claim) if claim.is_spam else (claim, earlier)
            self._given[mail.key] = ham if spam.is_weak else None
            if not spam.is_weak:
                self._skip(name, Fate.AMBIGUOUS)
                return
        self.fates[Fate.DUPLICATE] += 1

    def _skip(self, name: str, fate: Fate) -> None:
        self.fates[fate] += 1
        self.skipped.append((name, fate))

    def _add(self, mail: Mail, name: str, arrived: float) -> None:
        self._batch.append((mail, name, arrived))
        self._batch_bytes += len(mail.raw)
        if self._batch_bytes >= BATCH_BYTES:
            self._flush()

    def _flush(self) -> None:
        messages = [self._scanner.read(mail.raw) for mail, _, _ in self._batch]
        packed = [
            self._store.pack(mail, message, name, arrived)
            for (mail, name, arrived), message in zip(self._batch, messages, strict=True)
        ]
        ids = self._store.add_messages(packed)
        self._ids.update(zip([message.key for message in packed], ids, strict=True))
        self.examples.update(zip(ids, examine_all(self._scanner, messages), strict=True))
        self._batch, self._batch_bytes = [], 0


def _messages(sources: Sequence[Source], positions: dict[str, str]) -> Iterator[tuple[Source, Given]]:
    for source in sources:
        for given in source.read(positions.get(storable(source.name), "")):
            yield source, given


def _fate(label: Labelling, history: list[Labelling], is_guessed: bool) -> Fate:
    """A scheduled retrain reads the same folders again and again. That must not undo a rollback or a correction."""
    holding = current(history).get(label.message)
    if holding and holding.is_spam == label.is_spam:
        return Fate.DUPLICATE
    alike = [earlier for earlier in history if earlier.is_spam == label.is_spam]
    if any(earlier.aside for earlier in alike):
        return Fate.SET_ASIDE
    if holding and not holding.imported and (is_guessed or any(earlier.imported for earlier in alike)):
        return Fate.CORRECTED
    if holding and label.weak and label.is_spam:
        return Fate.CORRECTED
    return Fate.RELABELLED if holding else Fate.NEW
