"""A retrain: read new mail, rebuild the model, and publish it unless the guard objects.

A run that is refused, fails or is killed changes neither the samples nor the live model.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from spamd.classify.model import Model
from spamd.config import Config
from spamd.errors import SpamdError
from spamd.training.examples import rules_only
from spamd.training.guard import Review, review
from spamd.training.importing import Fate, Import, Source
from spamd.training.publishing import open_store
from spamd.training.quality import by_class
from spamd.training.rebuilding import REBUILD_WAIT_SECONDS, Rebuild
from spamd.training.store import Change, Store
from spamd.training.versions import versions_in

SUSPECT_POINTS = 2.0
MAX_SUSPECTS = 20


class Suspect(NamedTuple):
    id: int
    is_spam: bool
    points: float
    """From a model that had not learned it."""
    name: str
    subject: str


class Retrained(NamedTuple):
    fates: Counter[Fate]
    skipped: list[tuple[str, Fate]]
    expired: int
    review: Review
    suspects: list[Suspect]
    """Samples that look mislabelled, worst first."""
    published: Model | None
    """None if the guard refused it."""


def retrain(config: Config, sources: Sequence[Source] = (), force: bool = False) -> Retrained | None:
    """None when nothing was given and nothing is stored."""
    scanner = rules_only(config)
    with open_store(config) as store, store.rebuilding(REBUILD_WAIT_SECONDS):
        store.sweep()
        try:
            stored = store.labels()
            given = Import(store, scanner)
            given.read(sources)
            change = Change(add=given.new_labels(stored))
            if not stored and not change.add:
                if sources:
                    raise SpamdError("nothing to train on: the paths hold no mail, or the same mail as ham and as spam")
                return None
            rebuild = Rebuild(store, scanner, stored, change, given.examples)
            recorded = next(
                (each.quality for each in versions_in(store) if each.quality and not each.rolled_back), None
            )
            verdict = review(rebuild, config.thresholds.tag, recorded)
            suspects = _suspects(store, rebuild)
            published = rebuild.publish("retrain") if force or not verdict.objections else None
        finally:
            with suppress(SpamdError):  # What is left is no sample, and the next retrain sweeps again.
                store.sweep()
    return Retrained(given.fates, given.skipped, len(rebuild.expired), verdict, suspects, published)


def _suspects(store: Store, rebuild: Rebuild) -> list[Suspect]:
    """Those that score like a typical member of the other class."""
    ham, spam = by_class(list(rebuild.held_out.values()), list(rebuild.labels.values()))
    if not (len(ham) and len(spam)):
        return []
    ham_like, spam_like = ham[len(ham) * 3 // 4], spam[len(spam) // 4]
    if ham_like >= spam_like:
        return []
    # A young model gives most mail about 0 points, which says nothing against its label.
    ham_like, spam_like = min(ham_like, -SUSPECT_POINTS), max(spam_like, SUSPECT_POINTS)
    excess = {
        message: ham_like - points if rebuild.labels[message] else points - spam_like
        for message, points in rebuild.held_out.items()
    }
    worst = sorted((message for message in excess if excess[message] >= 0), key=excess.__getitem__, reverse=True)
    return [
        Suspect(message, rebuild.labels[message], rebuild.held_out[message], name, subject)
        for message in worst[:MAX_SUSPECTS]
        for name, subject in store.rows("SELECT name, subject FROM messages WHERE id = ?", message)
    ]
