"""The sample store: messages, the history of their labels, users' own corrections, and what the model counts.

A message is a sample while it has a label that is not set aside, and the latest such label holds. Labels change only
under `writing()`, through `publishing.publish`. Failures are SpamdErrors.
"""

import time
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import NamedTuple

import zstandard

from spamd.classify.learning import Weight
from spamd.config import Config
from spamd.errors import SpamdError
from spamd.message.model import Message
from spamd.store.database import Connection, Database
from spamd.store.schema import slots, storable
from spamd.training.identity import Mail
from spamd.training.schema import SCHEMA

STORE_FILE = SCHEMA.file
WRITER_WAIT_SECONDS = 30
MAX_TITLE_CHARS = 200
_SWEEP_BATCH = 200
_SWEEP_PAUSE_SECONDS = 0.02


class Labelling(NamedTuple):
    message: int
    is_spam: bool
    source: str
    user: str | None
    """None is the admin."""
    imported: bool
    """Given in bulk, not as a correction."""
    added: float
    weak: bool = False
    """One user's word, or a folder that the message lies in only through our own verdict."""
    aside: bool = False
    id: int = 0

    @property
    def weight(self) -> Weight:
        return "weak" if self.weak else "normal" if self.imported else "decisive"


class Note(NamedTuple):
    """A correction as it bears on its author's own mail. It needs no stored message."""

    key: bytes
    user: str | None
    """None is the admin's word on a sender."""
    sender: str
    is_spam: bool
    words: bytes
    source: str
    added: float
    is_vote: bool
    """Whether it counts towards several users' agreement."""
    aside: bool = False
    id: int = 0


class Counted(NamedTuple):
    is_spam: bool | None
    evidence: bytes


class NewMessage(NamedTuple):
    key: bytes
    arrived: float
    name: str
    author: str
    subject: str
    zstd: bytes


@dataclass
class Change:
    """An edit of the store that goes with one model version."""

    add: list[Labelling] = field(default_factory=list)
    drop: list[Labelling] = field(default_factory=list)
    restore: list[Labelling] = field(default_factory=list)
    counted: dict[int, Counted] = field(default_factory=dict)
    add_notes: list[Note] = field(default_factory=list)
    drop_notes: list[Note] = field(default_factory=list)
    restore_notes: list[Note] = field(default_factory=list)
    positions: dict[str, str] = field(default_factory=dict)

    def apply(self, connection: Connection, version: int) -> None:
        for table, kind, add, drop, restore in (
            ("labels", Labelling, self.add, self.drop, self.restore),
            ("corrections", Note, self.add_notes, self.drop_notes, self.restore_notes),
        ):
            connection.executemany(f"DELETE FROM {table} WHERE id = ?", [(row.id,) for row in drop])
            connection.executemany(
                f"UPDATE {table} SET aside = 0, version = ? WHERE id = ?", [(version, row.id) for row in restore]
            )
            columns = [*kind._fields[:-1], "version"]
            connection.executemany(
                f"INSERT INTO {table} ({_listed(columns)}) VALUES ({slots(columns)})",
                [(*row[:-1], version) for row in add],
            )
        connection.executemany(
            """INSERT INTO counted SELECT id, ?1, ?2, ?3 FROM messages WHERE id = ?4
            ON CONFLICT (message, version) DO UPDATE SET is_spam = ?2, evidence = ?3""",
            [(version, *counted, message) for message, counted in self.counted.items()],
        )
        connection.executemany(
            "INSERT INTO positions VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET reached = ?2",
            self.positions.items(),
        )


def _listed(columns: Iterable[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)


def current(labels: Iterable[Labelling]) -> dict[int, Labelling]:
    """The label that holds for each message, given labels oldest first."""
    return {label.message: label for label in labels if not label.aside}


def user_name(text: str) -> str:
    return storable(text).strip().casefold()


class Store(Database):
    def __init__(self, config: Config) -> None:
        super().__init__(config, SCHEMA)
        self._compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        self._decompressor = zstandard.ZstdDecompressor()

    def writing(self) -> AbstractContextManager[None]:
        """Held briefly, by whoever changes labels and the live model."""
        return self.locked("samples", WRITER_WAIT_SECONDS, "another change to the model")

    def rebuilding(self, wait_seconds: float) -> AbstractContextManager[None]:
        """Held throughout a retrain or a rollback, so that only corrections happen beside one. Take it first."""
        return self.locked("retrain", wait_seconds, "a retrain")

    def labels(self, where: str = "TRUE", *parameters: object) -> list[Labelling]:
        """Oldest first."""
        query = f"SELECT {_listed(Labelling._fields)} FROM labels WHERE {where} ORDER BY id"
        return list(map(Labelling._make, self.rows(query, *parameters)))

    def notes(self, where: str = "TRUE", *parameters: object) -> list[Note]:
        """Oldest first."""
        query = f"SELECT {_listed(Note._fields)} FROM corrections WHERE {where} ORDER BY id"
        return list(map(Note._make, self.rows(query, *parameters)))

    def positions(self) -> dict[str, str]:
        return dict(self.rows("SELECT name, reached FROM positions"))

    def number_of(self, mail: Mail) -> int:
        """0 if it is not stored."""
        found = self.rows("SELECT id FROM messages WHERE key = ?", mail.key)
        return int(found[0][0]) if found else 0

    def counted(self, where: str = "TRUE", *parameters: object) -> dict[int, Counted]:
        query = f"SELECT message, is_spam, evidence FROM counted WHERE {where} ORDER BY message, version"
        return {
            message: Counted(None if is_spam is None else bool(is_spam), evidence)
            for message, is_spam, evidence in self.rows(query, *parameters)
        }

    def raw(self, message: int) -> bytes | None:
        """None if it has been deleted."""
        found = self.rows("SELECT zstd FROM bodies WHERE message = ?", message)
        try:
            return self._decompressor.decompress(found[0][0]) if found else None
        except zstandard.ZstdError as error:
            raise SpamdError(
                f"{self.place}: sample {message} is corrupt; run spamd samples remove {message}"
            ) from error

    def pack(self, mail: Mail, message: Message, name: str, arrived: float) -> NewMessage:
        author, subject = (storable(text[:MAX_TITLE_CHARS]) for text in (message.author.address, message.subject))
        return NewMessage(mail.key, arrived, storable(name), author, subject, self._compressor.compress(mail.raw))

    def add(self, name: str, mail: Mail, message: Message) -> int:
        now = time.time()
        return self.add_messages([self.pack(mail, message, name, min(mail.arrived or now, now))])[0]

    def add_messages(self, messages: Sequence[NewMessage]) -> list[int]:
        """Their ids. They are not samples until they get a label, and `sweep` deletes those that never do."""
        ids = []
        with self.transaction() as connection:
            for message in messages:
                (number,) = connection.execute(
                    "INSERT INTO messages (key, arrived, name, author, subject) VALUES (?, ?, ?, ?, ?)"
                    " ON CONFLICT (key) DO UPDATE SET name = messages.name RETURNING id",
                    message[:-1],
                ).fetchone()
                connection.execute("INSERT INTO bodies VALUES (?, ?) ON CONFLICT DO NOTHING", (number, message.zstd))
                ids.append(number)
        return ids

    def sweep(self) -> None:
        """Deletes messages without a label, in steps that let corrections in. The caller holds `rebuilding`."""
        unlabelled = "NOT EXISTS (SELECT 1 FROM labels WHERE message = messages.id)"
        ids = self.rows(f"SELECT id FROM messages WHERE {unlabelled}")
        for start in range(0, len(ids), _SWEEP_BATCH):
            with self.writing():
                with self.transaction() as connection:
                    batch = ids[start : start + _SWEEP_BATCH]
                    connection.executemany(f"DELETE FROM messages WHERE id = ? AND {unlabelled}", batch)
                self.compact()
            time.sleep(_SWEEP_PAUSE_SECONDS)
