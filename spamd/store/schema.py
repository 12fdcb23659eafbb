"""What both database engines have in common: schemas with their migrations, and the calls of a connection.

Queries are written once, in the SQL that SQLite and PostgreSQL share, with `?` or `?1` for parameters. Tables are
declared in SQLite's words: INTEGER, REAL, TEXT, BLOB, INTEGER PRIMARY KEY AUTOINCREMENT and WITHOUT ROWID. A truth
value is an INTEGER. In PostgreSQL all schemas lie side by side, so no two may use one name for a table or an index.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

from spamd.errors import SpamdError


class DatabaseError(SpamdError):
    """The database is out of reach, busy or damaged. The text names it and the cause, and never a password."""


class Cursor(Protocol):
    @property
    def rowcount(self) -> int: ...
    def fetchone(self) -> Any: ...
    def fetchall(self) -> list[Any]: ...
    def __iter__(self) -> Iterator[Any]: ...


class Connection(Protocol):
    def execute(self, query: str, parameters: Sequence[Any] = ..., /) -> Cursor: ...
    def executemany(self, query: str, rows: Iterable[Sequence[Any]], /) -> object: ...


class Schema(NamedTuple):
    name: str
    file: str
    """Of the SQLite database, in the state folder."""
    migrations: tuple[str | Callable[[Connection], None], ...]
    """Scripts or functions. The first makes format 1 from nothing, and so on. Never edit one that was released."""
    durable: bool = True
    """If false, a power cut may cost the last commits. It cannot damage the database."""

    @property
    def format(self) -> int:
        return len(self.migrations)


class Engine(Protocol):
    """One open connection."""

    @property
    def connection(self) -> Connection: ...
    @property
    def is_current(self) -> bool:
        """False once the connection is lost, or the file has been replaced."""

    def access(self) -> AbstractContextManager[None]:
        """Surrounds every use, and turns the driver's errors into DatabaseErrors."""

    def transaction(self, *, write: bool) -> AbstractContextManager[None]: ...
    def locked(self, name: str, wait_seconds: float, holder: str) -> AbstractContextManager[None]: ...
    def read_format(self) -> int: ...
    def write_format(self, number: int) -> None: ...
    def declare(self, statement: str) -> None: ...
    def compact(self) -> None: ...
    def close(self) -> None: ...


def statements(script: str) -> list[str]:
    return [statement for statement in re.sub("--.*", "", script).split(";") if statement.strip()]


def storable(text: str) -> str:
    """File names and envelopes may hold bytes that are not UTF-8. Those are spelled as escapes."""
    return text.encode(errors="backslashreplace").decode()


def slots(values: Sized) -> str:
    """A parameter for each."""
    return ", ".join("?" * len(values))
