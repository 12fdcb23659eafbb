"""Sends held mail on, or deletes it. It stays held for every recipient who is not known to have it.

A crash between the next hop's reply and the deletion leaves the message held, so the worst case is a second copy.
"""

import asyncio
import time
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple, Self

from msgspec.structs import replace

from spamd.base.warning import warn
from spamd.checks.passes.files import issue_pass
from spamd.config import Config
from spamd.errors import SpamdError
from spamd.message.addresses import normal_address
from spamd.records import backlog
from spamd.records.entry import Entry, Fate
from spamd.records.held_files import id_of
from spamd.records.history import SCHEMA, History
from spamd.records.quarantine import NotHeld, Quarantine
from spamd.scan.marking import release_edits
from spamd.smtp.oneshot import deliver, way_out
from spamd.store.database import DatabaseError, may_exist
from spamd.store.schema import storable

NOTE_WAIT_SECONDS = 1.0


class NotReleased(SpamdError):
    pass


class Release(NamedTuple):
    raw: bytes
    delivered: list[str]
    refused: dict[str, str]
    """The next hop's reply to each recipient for whom the message is still held."""

    @property
    def summary(self) -> str:
        done = [f"Released to {', '.join(self.delivered)}."] if self.delivered else []
        return " ".join(done + [f"Still held for {name}: {reply}." for name, reply in self.refused.items()])


class Desk:
    """Acts on any number of held messages, and notes that in the history. Calls block.

    `only` names the recipients to act for, and None all of them.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        self.quarantine = Quarantine(config)
        self._history: History | None = None

    def release(self, name: str, only: Collection[str] | None = None) -> Release:
        """A SpamdError means that the message is still held, if it was."""
        config, hop = self._config, way_out(self._config)
        with self.quarantine.claim(name):
            entry, raw = self.quarantine.read(name)
            envelope = replace(entry.envelope, recipients=_chosen(entry, only))
            marked = release_edits(raw, entry.score, entry.required, entry.findings, config).apply(raw)
            try:
                with issue_pass(config, marked, envelope, entry.id):
                    replies = asyncio.run(deliver(hop, marked, envelope.sender or "", envelope.recipients))
            except (SpamdError, OSError) as error:
                raise NotReleased(
                    f"message {entry.id} is still held: {error}; check that {hop} takes mail, or set quarantine.relay"
                ) from None
            refused = {recipient: str(reply) for recipient, reply in replies.items() if not reply.ok}
            done = Release(raw, [recipient for recipient in replies if recipient not in refused], refused)
            self.note(entry.id, done.summary, "released" if done.delivered else None)
            if done.delivered:
                self._take_off(entry, raw, done.delivered)
        return done

    def discard(self, name: str, only: Collection[str] | None = None) -> None:
        with self.quarantine.claim(name) as key:
            if only is None:  # A damaged message can go too.
                self.note(id_of(key), "Deleted from quarantine.", "deleted")
                self.quarantine.remove_claimed(key)
                return
            entry, raw = self.quarantine.read(name)
            recipients = _chosen(entry, only)
            is_last = set(recipients) == set(entry.envelope.recipients)
            self.note(entry.id, f"Deleted from quarantine for {', '.join(recipients)}.", "deleted" if is_last else None)
            self.quarantine.narrow_claimed(entry, raw, recipients)

    def note(self, name: str, text: str, fate: Fate | None = None) -> None:
        """Never raises, since what the note reports has already happened."""
        if not self._config.history.enabled and not may_exist(self._config, SCHEMA):
            return
        text = storable(text)
        with suppress(SpamdError, OSError):
            self._history = self._history or History(self._config, NOTE_WAIT_SECONDS)
            self._history.add_note(name, text, fate)
            return
        try:
            backlog.add(self._config, notes=[(name, time.time(), text, fate)])
        except (SpamdError, OSError) as error:
            warn(f"what was done with held mail is not noted in the history: {error}")

    def _take_off(self, entry: Entry, raw: bytes, delivered: list[str]) -> None:
        with suppress(DatabaseError):
            self.quarantine.narrow_claimed(entry, raw, delivered)
            return
        try:
            self.quarantine.close()  # The connection may have been lost during the delivery.
            self.quarantine.narrow_claimed(entry, raw, delivered)
        except DatabaseError as error:
            raise SpamdError(
                f"message {entry.id} was delivered but is still held, so do not release it again: {error}"
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.quarantine.close()
        if self._history:
            self._history.close()


def release(config: Config, name: str, only: Collection[str] | None = None) -> Release:
    with Desk(config) as desk:
        return desk.release(name, only)


def discard(config: Config, name: str, only: Collection[str] | None = None) -> None:
    with Desk(config) as desk:
        desk.discard(name, only)


def add_note(config: Config, name: str, text: str) -> None:
    with Desk(config) as desk:
        desk.note(name, text)


def _chosen(entry: Entry, only: Collection[str] | None) -> tuple[str, ...]:
    if only is None:
        return entry.envelope.recipients
    wanted = set(map(normal_address, only))
    if not (chosen := tuple(each for each in entry.envelope.recipients if normal_address(each) in wanted)):
        raise NotHeld(entry.id, f" for {', '.join(only)}")
    return chosen
