"""The admin's corrections: a message is learned, relabelled or forgotten, and the live model follows at once.

A correction that raises SpamdError has changed nothing.
"""

import hashlib
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal, NamedTuple

from spamd.classify.model import Model
from spamd.config import Config
from spamd.message.addresses import normal_address
from spamd.message.model import Message
from spamd.rules.ruleset import RuleSet
from spamd.scan.scanner import Scanner
from spamd.store.schema import storable
from spamd.training import notes
from spamd.training.examples import rules_only
from spamd.training.identity import Mail
from spamd.training.labels import Label
from spamd.training.publishing import BY_ADMIN, open_store
from spamd.training.quotas import Refused
from spamd.training.reports import meant_by
from spamd.training.revision import Revision
from spamd.training.store import Labelling, Note, Store, current

# Many corrections are published in batches, so that others wait only for one batch.
BATCH_SIZE = 50

Outcome = Literal["learned", "relabelled", "forgotten", "unchanged"]


class Correction(NamedTuple):
    name: str
    outcome: Outcome
    before: float
    after: float
    """The message's whole score."""
    model: Model
    """The one that is now live."""


class _Given(NamedTuple):
    name: str
    mail: Mail
    message: Message


def learn(config: Config, raw: bytes, label: Label | None, source: str, rules: RuleSet | None = None) -> Correction:
    """A `label` of None forgets the message. A caller that has the rules loaded saves time by passing them."""
    with open_store(config) as store:
        # This mail has come through the filter. If it is good, that says nothing for what it forwards.
        if not (mails := meant_by(raw, config, label, None if label == "ham" else store.number_of)):
            raise Refused("this is empty or not a mail message")
        scanner = Scanner(config, rules, None) if rules else rules_only(config)
        first, *_ = learn_all(store, scanner, [("", mail) for mail in mails], label, source)
        return first


def learn_all(
    store: Store, scanner: Scanner, mails: Iterable[tuple[str, Mail]], label: Label | None, source: str
) -> Iterator[Correction]:
    """Of named messages. They leave one model version, so that one rollback undoes them."""
    given = (_Given(name, mail, scanner.read(mail.raw)) for name, mail in mails)
    published = 0
    while batch := list(islice(given, BATCH_SIZE)):
        with store.writing():
            revision = Revision(store, scanner)
            old = Scanner(store.config, scanner.rules, revision.before)
            before = [old.judge(each.message).score for each in batch]
            outcomes: dict[bytes, Outcome] = {}
            for each, score in zip(batch, before, strict=True):
                if each.mail.key not in outcomes:
                    outcomes[each.mail.key] = (
                        _label(store, revision, each, label == "spam", storable(source), score)
                        if label
                        else _forget(store, revision, each.mail)
                    )
            if set(outcomes.values()) != {"unchanged"}:
                follows_ours = revision.before.version == published
                published = revision.publish(BY_ADMIN, replacing=published if follows_ours else 0).version
        new = Scanner(store.config, scanner.rules, revision.model)
        for (name, mail, message), score in zip(batch, before, strict=True):
            yield Correction(name, outcomes.pop(mail.key, "unchanged"), score, new.judge(message).score, revision.model)


def learn_sender(config: Config, sender: str, label: Label | None, source: str) -> Model | None:
    """For a message of which there is no copy: the label holds for all mail from its address. None if it did before."""
    sender = storable(normal_address(sender))
    if "@" not in sender:
        raise Refused("the message has no From address to remember")
    key = hashlib.sha256(sender.encode()).digest()
    scanner = rules_only(config)
    with open_store(config) as store, store.writing():
        earlier = store.notes("key = ?", key)
        if [note.is_spam for note in notes.standing(earlier)] == ([label == "spam"] if label else []):
            return None
        revision = Revision(store, scanner)
        if label:
            note = Note(key, None, sender, label == "spam", b"", storable(source), time.time(), is_vote=False)
            revision.change.add_notes.append(note)
        else:
            revision.change.drop_notes += earlier
        return revision.publish(BY_ADMIN)


def _label(store: Store, revision: Revision, given: _Given, is_spam: bool, source: str, score: float) -> Outcome:
    number = store.number_of(given.mail)
    holding = current(store.labels("message = ?", number)).get(number)
    is_same = holding and holding.is_spam == is_spam
    # A user's or a weak label becomes the admin's, and one that the model does not follow is pressed home.
    is_followed = (score >= store.config.thresholds.tag) == is_spam
    if holding and is_same and holding.user is None and not holding.weak and (is_followed or not holding.imported):
        return "unchanged"
    label = Labelling(number or store.add(*given), is_spam, source, None, False, time.time())
    revision.change.add.append(label)
    revision.recount(label.message, label, None if number else given.message)
    return "relabelled" if holding and not is_same else "learned"


def _forget(store: Store, revision: Revision, mail: Mail) -> Outcome:
    number = store.number_of(mail)
    labels, personal = store.labels("message = ?", number), store.notes("key = ?", mail.key)
    revision.change.drop += labels
    revision.change.drop_notes += personal
    if labels:
        revision.recount(number, None)
    return "forgotten" if labels or personal else "unchanged"
