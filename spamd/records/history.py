"""The record of past verdicts, in SQLite. Every failure is a SpamdError or an OSError.

Rows are numbered without gaps, and have no index. Instead each full block of them gets its searchable text stored
beside it (see `query`), and the few rows outside full blocks are searched as they are.
"""

import math
import sqlite3
import time
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from typing import NamedTuple

import msgspec

from spamd.config import Config
from spamd.database import BUSY_SECONDS, Database
from spamd.records.entry import DAY_SECONDS, Entry, to_json
from spamd.records.query import FIELDS, Query, field_text, matching_lines, select

FILE = "history.sqlite"
VERSION = 1
BLOCK_ROWS = 1024
EXPIRY_STEP = 2000  # Rows deleted at a time, so that other writers never wait long.
PERIOD_SECONDS = 900  # Every time zone's hours start on one.
SCORE_RANGE = (-15, 30)  # Scores beyond it are counted at its ends.

_SCHEMA = """
    CREATE TABLE messages (number INTEGER PRIMARY KEY, time REAL NOT NULL, entry TEXT NOT NULL);
    CREATE TABLE blocks (block INTEGER PRIMARY KEY, earliest REAL NOT NULL, latest REAL NOT NULL);
    CREATE TABLE texts (block INTEGER, field INTEGER, text BLOB NOT NULL, PRIMARY KEY (block, field));
    CREATE TABLE counts (
        kind TEXT, period INTEGER, name TEXT, count INTEGER NOT NULL, PRIMARY KEY (kind, period, name)
    ) WITHOUT ROWID;
    CREATE TABLE notes (id TEXT NOT NULL, time REAL NOT NULL, text TEXT NOT NULL);
    CREATE INDEX notes_by_id ON notes (id);
    CREATE INDEX notes_by_time ON notes (time)
"""
_FIELD_NUMBERS = {field: number for number, field in enumerate(FIELDS)}
_KINDS = ("action", "score", "rule")
_decode = msgspec.json.Decoder(Entry).decode


class Found(NamedTuple):
    number: int
    """Pass it as `below` to go on from here."""
    entry: Entry


class Note(NamedTuple):
    time: float
    text: str


class History(Database):
    def __init__(self, config: Config, busy_seconds: float = BUSY_SECONDS) -> None:
        super().__init__(config, FILE, _SCHEMA, VERSION, busy_seconds)
        with self.connection() as connection:
            # A power cut may cost the last rows, but cannot damage the file.
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute(f"PRAGMA journal_size_limit = {2**24}")

    def add(self, entries: Sequence[Entry]) -> None:
        """A few statements for all, since a thread must win back the GIL after each one."""
        with self.transaction() as connection:
            connection.execute(
                "INSERT INTO messages (time, entry) SELECT json_extract(value, '$.time'), value FROM json_each(?)",
                (to_json(entries).decode(),),
            )
            connection.execute(
                "INSERT INTO counts SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]'),"
                " json_extract(value, '$[2]'), json_extract(value, '$[3]') FROM json_each(?) WHERE true"
                " ON CONFLICT DO UPDATE SET count = count + excluded.count",
                (to_json(list(_tally(entries))).decode(),),
            )
            first, last = _extent(connection)
            for block in range((last + 1 - len(entries)) // BLOCK_ROWS, (last + 1) // BLOCK_ROWS):
                if block * BLOCK_ROWS >= first:
                    _store_block(connection, block)

    def expire(self, config: Config, most: int = EXPIRY_STEP) -> bool:
        """True if there may be more to delete."""
        cutoff = time.time() - config.history.keep_days * DAY_SECONDS
        with self.transaction() as connection:
            first, last = _extent(connection)
            young = connection.execute(
                "SELECT number FROM messages WHERE number < ? AND time >= ? ORDER BY number LIMIT 1",
                (first + most, cutoff),
            ).fetchone()
            kept = min(first + most, max(young[0] if young else first + most, last + 1 - config.history.max_messages))
            connection.execute("DELETE FROM notes WHERE time < ?", (cutoff,))
            connection.execute(
                "DELETE FROM counts WHERE kind IN (?, ?, ?) AND period < ?", (*_KINDS, cutoff - PERIOD_SECONDS)
            )
            if kept > first:
                connection.execute("DELETE FROM messages WHERE number < ?", (kept,))
                for table in ("blocks", "texts"):
                    connection.execute(f"DELETE FROM {table} WHERE block < ?", (math.ceil(kept / BLOCK_ROWS),))
        return kept == first + most <= last

    def search(self, query: Query, limit: int | None, below: int | None = None) -> list[Found]:
        """Newest first."""
        with closing(self.matches(query, below)) as found:
            return list(islice(found, limit))

    def matches(self, query: Query, below: int | None = None) -> Generator[Found, None, None]:
        terms = query.terms()
        with self.transaction(write=False) as connection:
            first, last = _extent(connection)
            last = last if below is None else min(last, below - 1)
            spans = {block: span for block, *span in connection.execute("SELECT * FROM blocks")}
            for block in range(last // BLOCK_ROWS, first // BLOCK_ROWS - 1, -1):
                if block not in spans:
                    rows = [row for row in _rows(connection, block) if row.number <= last]
                    chosen = set(map(id, select([row.entry for row in rows], query)))
                    yield from (row for row in reversed(rows) if id(row.entry) in chosen)
                elif query.spans(*spans[block]):
                    for line in reversed(matching_lines(terms, BLOCK_ROWS, partial(_stored_text, connection, block))):
                        if (number := block * BLOCK_ROWS + line) <= last:
                            at, entry = connection.execute(
                                "SELECT time, entry FROM messages WHERE number = ?", (number,)
                            ).fetchone()
                            if query.spans(at, at):
                                yield Found(number, _decode(entry))

    def find(self, name: str) -> Entry | None:
        return next((entry for _, entry in self.search(Query(queue_id=name), 10) if entry.id == name), None)

    def totals(self, kind: str, since: float) -> Counter[str]:
        """Messages by action, by whole score or by rule."""
        with self.connection() as connection:
            query = "SELECT name, sum(count) FROM counts WHERE kind = ? AND period >= ? GROUP BY name"
            return Counter(dict(connection.execute(query, (kind, since))))

    def traffic(self, since: float) -> list[tuple[int, str, int]]:
        """The start of a period, an action, and how many messages got it."""
        with self.connection() as connection:
            query = "SELECT period, name, count FROM counts WHERE kind = 'action' AND period >= ?"
            return connection.execute(query, (since,)).fetchall()

    def add_note(self, name: str, text: str) -> None:
        with self.connection() as connection:
            connection.execute("INSERT INTO notes VALUES (?, ?, ?)", (name, time.time(), text))

    def notes(self, name: str) -> list[Note]:
        """What was done with the message after its verdict."""
        with self.connection() as connection:
            return [Note(*row) for row in connection.execute("SELECT time, text FROM notes WHERE id = ?", (name,))]


def _extent(connection: sqlite3.Connection) -> tuple[int, int]:
    first, last = connection.execute(
        "SELECT (SELECT min(number) FROM messages), (SELECT max(number) FROM messages)"
    ).fetchone()
    return first or 1, last or 0


def _rows(connection: sqlite3.Connection, block: int) -> list[Found]:
    numbers, entries = connection.execute(
        "SELECT group_concat(number), group_concat(entry) FROM messages WHERE number BETWEEN ? AND ?",
        (block * BLOCK_ROWS, (block + 1) * BLOCK_ROWS - 1),
    ).fetchone()
    if not numbers:
        return []
    return sorted(map(Found, map(int, numbers.split(",")), msgspec.json.decode(f"[{entries}]", type=list[Entry])))


def _store_block(connection: sqlite3.Connection, block: int) -> None:
    entries = [row.entry for row in _rows(connection, block)]
    times = [entry.time for entry in entries]
    connection.execute("INSERT INTO blocks VALUES (?, ?, ?)", (block, min(times), max(times)))
    connection.executemany(
        "INSERT INTO texts VALUES (?, ?, ?)",
        [(block, number, field_text(entries, field)) for field, number in _FIELD_NUMBERS.items()],
    )


def _stored_text(connection: sqlite3.Connection, block: int, field: str) -> bytes:
    query = "SELECT text FROM texts WHERE block = ? AND field = ?"
    text: bytes = connection.execute(query, (block, _FIELD_NUMBERS[field])).fetchone()[0]
    return text


def _tally(entries: Sequence[Entry]) -> Iterator[tuple[str, int, str, int]]:
    periods: dict[float, list[Entry]] = {}
    for entry in entries:
        periods.setdefault(entry.time // PERIOD_SECONDS, []).append(entry)
    low, high = SCORE_RANGE
    for period, group in periods.items():
        names: tuple[list[str] | list[float], ...] = (
            [entry.action for entry in group],
            [min(max(entry.score // 1, low), high) for entry in group],
            [finding.name for entry in group for finding in entry.findings],
        )
        for kind, values in zip(_KINDS, names, strict=True):
            for name, count in Counter(values).items():
                yield kind, int(period) * PERIOD_SECONDS, name if isinstance(name, str) else str(int(name)), count
