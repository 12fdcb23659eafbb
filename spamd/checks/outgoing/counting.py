"""The ledger, from the event loop. With a shared database, the host also keeps one of its own to fall back on.

Nothing here raises. With no ledger within reach, only the pauses that this process has seen still hold.
"""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from msgspec.structs import replace

from spamd.checks.outgoing import ledger
from spamd.checks.outgoing.accounts import Account, Mark
from spamd.checks.outgoing.ledger import Standing, State
from spamd.config import Config
from spamd.store.background import Background
from spamd.store.database import Database, DatabaseError

T = TypeVar("T")

OWN_SECONDS = 3.0
"""The wait for the host's own ledger, which has nothing to fall back on."""
SHARED_SECONDS = 0.5


class Ledgers:
    def __init__(self, config: Config) -> None:
        self._ledgers: list[tuple[Background[Database], float]] = [
            (Background(replace(config, database=None), ledger.SCHEMA), OWN_SECONDS)
        ]
        if config.database:
            self._ledgers.append((Background(config, ledger.SCHEMA), SHARED_SECONDS))
        self._pauses: dict[str, State] = {}

    async def standing(self, name: str) -> Standing:
        found = await self._ask(lambda database: ledger.standing(database, name))
        latest = max([each.state for each in found], default=self._pauses.get(name, State()))
        if any(each.state != latest for each in found):
            found = await self._ask(lambda database: _catch_up(database, name, latest))
        if latest.reason:
            self._pauses[name] = latest
        else:
            self._pauses.pop(name, None)
        # The shared ledger has missed what was sent while it was away.
        counts = {kind: max(each.counts.get(kind, 0) for each in found) for one in found for kind in one.counts}
        return Standing(latest, counts)

    async def book(self, account: Account, marks: list[Mark]) -> str | None:
        """The reason, if these marks have paused the account."""
        return next(filter(None, await self._ask(lambda database: ledger.book(database, account, marks))), None)

    async def _ask(self, work: Callable[[Database], T]) -> list[T]:
        """The answers of the ledgers that are within reach."""

        async def ask(background: Background[Database], seconds: float) -> list[T]:
            try:
                return [await background.call(work, seconds)]
            except DatabaseError:
                return []

        if len(self._ledgers) == 1:  # It needs no task of its own.
            return await ask(*self._ledgers[0])
        return [answer for each in await asyncio.gather(*[ask(*pair) for pair in self._ledgers]) for answer in each]


def _catch_up(database: Database, name: str, state: State) -> Standing:
    ledger.adopt(database, name, state)
    return ledger.standing(database, name)
