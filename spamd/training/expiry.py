"""Chooses the samples that are past the store's limits.

A limit that the admin has just set applies at once. What a lost config line or a jump of the clock would delete waits
a day, with a warning.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spamd.config.training import Training
from spamd.store.retention import safe_cutoff, safe_limit
from spamd.training.store import Change, Labelling, Store, current


class Limits(NamedTuple):
    cutoff: float
    keep_newest_samples: int
    max_samples: int


def limits_today(store: Store, stored: Sequence[Labelling], change: Change) -> Limits:
    """Notes the settings in `change`, for the next rebuild to compare with."""
    config, last = store.config, store.positions()

    def is_newly_set(name: str) -> bool:
        value = getattr(config.training, name)
        change.positions[f"training.{name}"] = str(value)
        return value != getattr(Training(), name) and str(value) != last.get(f"training.{name}")

    def limit(name: str, count: int) -> int:
        count = 0 if is_newly_set(name) or f"training.{name}" not in last else count
        return safe_limit(config, f"training.{name}", getattr(config.training, name), count)

    oldest = None if is_newly_set("keep_samples_days") else min((label.added for label in stored), default=None)
    days = config.training.keep_samples_days
    cutoff = safe_cutoff(config, "training.keep_samples_days", days, oldest, regular=False)
    old = sum(label.added < cutoff for label in stored)
    return Limits(cutoff, limit("keep_newest_samples", old), limit("max_samples", len(current(stored))))


def expired(labels: Sequence[Labelling], arrivals: Mapping[int, float], limits: Limits) -> set[int]:
    """Message ids. Age counts from the day of the label, so that an old archive can be learned."""
    newest_first = sorted(
        current(labels).values(), key=lambda label: (arrivals[label.message], label.message), reverse=True
    )
    ham, spam = (
        [
            label.message
            for rank, label in enumerate(label for label in newest_first if label.is_spam == is_spam)
            if rank < limits.keep_newest_samples or label.added >= limits.cutoff
        ]
        for is_spam in (False, True)
    )
    smaller, larger = sorted((ham, spam), key=len)
    smaller = smaller[: limits.max_samples // 2]
    kept = {*smaller, *larger[: limits.max_samples - len(smaller)]}
    kept.update(label.message for label in labels if label.aside and label.added >= limits.cutoff)
    return {label.message for label in labels} - kept
