"""How far a mail user may change the site's samples. Past these caps a correction works for that user alone."""

import time

from spamd.errors import SpamdError
from spamd.store.database import Connection
from spamd.store.retention import DAY_SECONDS
from spamd.training.store import Store


class Refused(SpamdError):
    """The correction is not allowed, so sending it again will not help."""


def cap_reached(store: Store, user: str, size: int, adds_sample: bool) -> str | None:
    """The name of the setting, if there is one."""
    limits = store.config.training
    ((by_all, by_user),) = store.rows(
        'SELECT count(*), count(*) FILTER (WHERE "user" = ?) FROM user_corrections WHERE time > ?',
        user,
        time.time() - DAY_SECONDS,
    )
    if by_user >= limits.user_corrections_per_day:
        return "user_corrections_per_day"
    if by_all >= limits.all_users_corrections_per_day:
        return "all_users_corrections_per_day"
    if not adds_sample:
        return None
    if size > limits.user_sample_size:
        return "user_sample_size"
    ((own,),) = store.rows('SELECT count(DISTINCT message) FROM labels WHERE "user" = ? AND aside = 0', user)
    if own < limits.user_corrections_per_day:
        return None
    ((stored,),) = store.rows("SELECT count(DISTINCT message) FROM labels WHERE aside = 0")
    return "user_share" if own >= limits.user_share * stored else None


def record(connection: Connection, user: str) -> None:
    """Kept apart from the labels, so that forgetting a sample does not give the allowance back."""
    now = time.time()
    connection.execute("DELETE FROM user_corrections WHERE time <= ?", (now - DAY_SECONDS,))
    connection.execute("INSERT INTO user_corrections VALUES (?, ?)", (user, now))
