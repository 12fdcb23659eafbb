"""Chooses the samples that are past the store's limits."""

import time
from collections.abc import Mapping, Sequence

from spamd.config.training import Training
from spamd.training.store import Labelling, current

DAY_SECONDS = 86400


def expired(labels: Sequence[Labelling], arrivals: Mapping[int, float], limits: Training) -> set[int]:
    """Message ids. Age counts from the day of the label, so that an old archive can be learned."""
    cutoff = time.time() - limits.keep_samples_days * DAY_SECONDS if limits.keep_samples_days else 0
    newest_first = sorted(
        current(labels).values(), key=lambda label: (arrivals[label.message], label.message), reverse=True
    )
    ham, spam = (
        [
            label.message
            for rank, label in enumerate(label for label in newest_first if label.is_spam == is_spam)
            if rank < limits.keep_newest_samples or label.added >= cutoff
        ]
        for is_spam in (False, True)
    )
    smaller, larger = sorted((ham, spam), key=len)
    smaller = smaller[: limits.max_samples // 2]
    kept = {*smaller, *larger[: limits.max_samples - len(smaller)]}
    kept.update(label.message for label in labels if label.aside and label.added >= cutoff)
    return {label.message for label in labels} - kept
