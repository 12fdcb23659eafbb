"""What a mail user may do to the site's samples. Anything more raises Refused."""

import sqlite3
import time
from collections.abc import Sequence

from spamd.errors import SpamdError
from spamd.training.expiry import DAY_SECONDS
from spamd.training.store import Labelling, Store, current

MAX_USER_CHARS = 320


class Refused(SpamdError):
    """The correction is not allowed, so sending it again will not help."""


def check(store: Store, user: str, is_spam: bool | None, size: int, history: Sequence[Labelling]) -> None:
    """For a correction that would change something. `history` holds the message's labels."""
    limits = store.config.training
    if len(user) > MAX_USER_CHARS:
        raise Refused(f"the user name is longer than {MAX_USER_CHARS} characters")
    if any(label.user is None for label in current(history).values()):
        raise Refused("the admin has labelled this message, and a user cannot change that")
    if is_spam is None and not any(label.user == user and not label.aside for label in history):
        raise Refused("a user can forget only their own samples")
    if any(label.aside and label.is_spam == is_spam for label in history):
        raise Refused("the admin has set this sample aside")
    ((by_all, by_user),) = store.rows(
        "SELECT count(*), total(user = ?) FROM user_corrections WHERE time > ?", user, time.time() - DAY_SECONDS
    )
    if by_user >= limits.user_corrections_per_day:
        raise Refused(f"this user has made {by_user:.0f} corrections in a day (training.user_corrections_per_day)")
    if by_all >= limits.all_users_corrections_per_day:
        raise Refused(f"users have made {by_all} corrections in a day (training.all_users_corrections_per_day)")
    if is_spam is None or any(label.user == user for label in current(history).values()):
        return
    if size > limits.user_sample_size:
        raise Refused("the message is too large to learn (training.user_sample_size)")
    ((own, stored),) = store.rows(
        """SELECT (SELECT count(DISTINCT message) FROM labels WHERE user = ? AND NOT aside),
                  (SELECT count(DISTINCT message) FROM labels WHERE NOT aside)""",
        user,
    )
    if own >= max(limits.user_share * stored, limits.user_corrections_per_day):
        raise Refused(f"this user has supplied {own} of the {stored} samples (training.user_share)")


def record(connection: sqlite3.Connection, user: str) -> None:
    """Kept apart from the labels, so that forgetting a sample does not give the allowance back."""
    now = time.time()
    connection.execute("DELETE FROM user_corrections WHERE time <= ?", (now - DAY_SECONDS,))
    connection.execute("INSERT INTO user_corrections VALUES (?, ?)", (user, now))
