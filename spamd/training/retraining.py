"""A retrain: read new mail, rebuild the model, and publish it unless the guard objects.

A run that is refused, fails or is killed changes neither the samples nor the live model.
"""

import platform
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from spamd.classify.model import Model
from spamd.config import Config
from spamd.errors import SpamdError
from spamd.store.schema import storable
from spamd.training.examples import rules_only
from spamd.training.guard import Review, review, shrinkage
from spamd.training.importing import Fate, Import
from spamd.training.publishing import open_store
from spamd.training.quality import Quality, by_class
from spamd.training.rebuilding import REBUILD_WAIT_SECONDS, Rebuild
from spamd.training.sources import Source
from spamd.training.store import Change, Store
from spamd.training.versions import versions_in

SUSPECT_POINTS = 2.0
SURE_POINTS = 8.0
MAX_SUSPECTS = 20
# Each host's timer starts the nightly run within the same hour or two.
ONE_NIGHT_SECONDS = 6 * 3600
_NIGHTLY = "nightly retrain"


class DoneElsewhere(Exception):
    """Another host on the database has made this retrain. The text is its name."""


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
    quality: Quality
    lacks_samples: bool
    """Whether the live model has learned far more than the store holds."""


def retrain(config: Config, sources: Sequence[Source] = (), force: bool = False) -> Retrained | None:
    """None when nothing was given and nothing is stored."""
    scanner, asked = rules_only(config), time.time()
    with open_store(config) as store, store.rebuilding(REBUILD_WAIT_SECONDS):
        if store.is_shared and not sources and not force:
            _refuse_repeat(store, asked)
        store.sweep()
        try:
            stored = store.labels()
            given = Import(store, scanner)
            given.read(sources)
            change = Change(add=given.new_labels(stored))
            change.positions = {storable(source.name): source.position for source in sources if source.position}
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
            if not sources:
                change.positions[_NIGHTLY] = f"{time.time()} {_this_host(store)}"
            published = rebuild.publish("retrain") if force or not verdict.objections else None
        finally:
            with suppress(SpamdError):  # What is left is no sample, and the next retrain sweeps again.
                store.sweep()
    lacks_samples = bool(shrinkage(rebuild.live, rebuild.model.ham, rebuild.model.spam))
    return Retrained(
        given.fates, given.skipped, len(rebuild.expired), verdict, suspects, published, rebuild.quality, lacks_samples
    )


def _refuse_repeat(store: Store, asked: float) -> None:
    finished, _, host = store.positions().get(_NIGHTLY, "0").partition(" ")
    ran_meanwhile = float(finished) > asked
    ran_tonight = host != _this_host(store) and abs(asked - float(finished)) < ONE_NIGHT_SECONDS
    admin_has_acted = store.rows(
        "SELECT 1 FROM versions WHERE (created > ? AND made_by NOT IN ('retrain', 'users')) OR"
        " (number = (SELECT max(number) FROM versions) AND rolled_back = 1)",
        float(finished),
    )
    if (ran_meanwhile or ran_tonight) and not admin_has_acted:
        raise DoneElsewhere(host.partition(":")[0])


def _this_host(store: Store) -> str:
    return storable(f"{platform.node()}:{store.folder}")


def _suspects(store: Store, rebuild: Rebuild) -> list[Suspect]:
    """Those that score like a typical member of the other class."""
    ham, spam = by_class(list(rebuild.held_out.values()), list(rebuild.labels.values()))
    if not (len(ham) and len(spam)):
        return []
    ham_like, spam_like = ham[len(ham) * 3 // 4], spam[len(spam) // 4]
    if ham_like >= spam_like:
        return []
    # A young model gives most mail about 0 points, which says nothing against its label.
    ham_like, spam_like = min(ham_like, -SUSPECT_POINTS), min(max(spam_like, SUSPECT_POINTS), SURE_POINTS)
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
