"""Mail users' corrections. Each holds at once for its author, and moves the site's model little until several agree.

Nothing stands in the way of the first part: not the admin's label, nor a daily cap. When a user moves many messages,
they are stored one by one and published together by `catch_up`.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple

from spamd.classify.personal import sketch
from spamd.message.model import Message
from spamd.scan.scanner import Scanner
from spamd.store.schema import storable
from spamd.training import notes, quotas
from spamd.training.corrections import Outcome
from spamd.training.identity import Mail
from spamd.training.labels import Label
from spamd.training.publishing import BY_USERS, live_version, load_live, next_version, open_store
from spamd.training.quotas import Refused
from spamd.training.reports import meant_by
from spamd.training.revision import Revision, is_behind
from spamd.training.store import Change, Labelling, Note, Store, current, user_name

SOURCE = "user"
MAX_USER_CHARS = 320
# A user who makes more than this many corrections in this time is moving a heap of mail.
BURST_CORRECTIONS, BURST_SECONDS = 3, 10.0
ONE_VERSION_SECONDS = 600.0


class Lesson(NamedTuple):
    outcome: Outcome
    is_live: bool
    """If not, call `catch_up` soon."""
    why_personal: str | None = None
    """Why it does nothing for other users, if so."""


def learn_from_user(scanner: Scanner, raw: bytes, label: Label | None, user: str) -> Lesson:
    """A `label` of None takes the user's correction back."""
    if len(user := user_name(user)) > MAX_USER_CHARS:
        raise Refused(f"the user name is longer than {MAX_USER_CHARS} characters")
    with open_store(scanner.config) as store:
        if not (mails := meant_by(raw, scanner.config, label, store.number_of)):
            raise Refused("this is empty or not a mail message")
        messages = [scanner.read(mail.raw) for mail in mails]
        with store.writing():
            if label is None:
                return _forget(store, scanner, mails, user)
            lessons = [_record(store, *each, label == "spam", user) for each in zip(mails, messages, strict=True)]
            lesson = next((each for each in lessons if each.outcome != "unchanged"), lessons[0])
            recent = store.notes('"user" = ? AND added > ?', user, time.time() - BURST_SECONDS)
            if len(recent) <= BURST_CORRECTIONS and is_behind(store):
                _publish(store, Revision(store, scanner))
            return lesson._replace(is_live=not is_behind(store))


def catch_up(scanner: Scanner) -> None:
    with open_store(scanner.config) as store, store.writing():
        if is_behind(store):
            _publish(store, Revision(store, scanner))


def _publish(store: Store, revision: Revision) -> None:
    """Users' corrections of the same few minutes share one version."""
    now = time.time()
    recent = store.rows(
        "SELECT number, created FROM versions WHERE number = ? AND made_by = ?", live_version(store), BY_USERS
    )
    is_same_period = recent and recent[0][1] // ONE_VERSION_SECONDS == now // ONE_VERSION_SECONDS
    revision.publish(BY_USERS, replacing=recent[0][0] if is_same_period else 0)


def _record(store: Store, mail: Mail, message: Message, is_spam: bool, user: str) -> Lesson:
    """Stores the correction for the next version."""
    earlier = notes.standing(store.notes('key = ? AND "user" = ?', mail.key, user))
    if earlier and earlier[0].is_spam == is_spam:
        return Lesson("unchanged", False)
    number = store.number_of(mail)
    history = store.labels("message = ?", number)
    holding = current(history).get(number)
    note = Note(mail.key, user, storable(message.author.address), is_spam, sketch(message), SOURCE, time.time(), True)
    why_personal = _obstacle(store, note, len(mail.raw), history)
    change = Change(add_notes=[note._replace(is_vote=not why_personal)])
    if why_personal:  # Their own opposite label must not outlast their change of mind.
        if holding and holding.user == user and holding.is_spam != is_spam:
            change.add.append(holding._replace(is_spam=is_spam, added=note.added, weak=True))
    else:
        support = notes.support(store, note)
        is_agreed = support >= store.config.training.users_to_agree
        # A weak label must not take the place of a firm one that says the same, or that most users stand by.
        is_needless = holding and not holding.weak and (holding.is_spam == is_spam or support < 0)
        if is_agreed or not is_needless:
            number = number or store.add("", mail, message)
            change.add.append(Labelling(number, is_spam, SOURCE, user, False, note.added, weak=not is_agreed))
    with store.transaction() as connection:
        change.apply(connection, next_version(store, None if live_version(store) else load_live(store)))
        if not why_personal:
            quotas.record(connection, user)
    is_reversal = earlier or (holding and holding.is_spam != is_spam and not why_personal)
    return Lesson("relabelled" if is_reversal else "learned", False, why_personal)


def _obstacle(store: Store, note: Note, size: int, history: Sequence[Labelling]) -> str | None:
    holding = current(history).values()
    if any(label.user is None and not label.imported for label in holding):
        return "the admin has corrected this message"
    if any(label.aside and label.is_spam == note.is_spam for label in history):
        return "the admin has set this sample aside"
    cap = quotas.cap_reached(store, note.user or "", size, adds_sample=not holding)
    return cap and f"it is past training.{cap}"


def _forget(store: Store, scanner: Scanner, mails: Sequence[Mail], user: str) -> Lesson:
    revision = Revision(store, scanner)
    change, is_stored = revision.change, False
    for mail in mails:
        change.drop_notes += store.notes('key = ? AND "user" = ? AND aside = 0', mail.key, user)
        number = store.number_of(mail)
        history = store.labels("message = ?", number)
        is_stored = is_stored or bool(history)
        if own := [label for label in history if label.user == user and not label.aside]:
            change.drop += own
            revision.recount(number, current(label for label in history if label not in own).get(number))
    if change.drop or change.drop_notes:
        _publish(store, revision)
        return Lesson("forgotten", True)
    if is_stored:
        raise Refused("a user can forget only their own corrections")
    return Lesson("unchanged", True)
