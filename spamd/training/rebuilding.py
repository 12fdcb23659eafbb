"""Builds a model from the whole store as a Change would leave it, and publishes the two together.

Corrections go on while it builds. They are applied to the new model before it is published, and win over the Change.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from spamd.classify.learning import Sample, Weight, correct
from spamd.classify.model import Model, starter_for
from spamd.errors import SpamdError
from spamd.scan.scanner import Scanner
from spamd.store.database import DatabaseError
from spamd.training.examples import Example, examine_all, train_mixed
from spamd.training.expiry import expired, limits_today
from spamd.training.importing import BATCH_BYTES
from spamd.training.progress import with_progress
from spamd.training.publishing import load_live, next_version, publish
from spamd.training.quality import measure
from spamd.training.store import Change, Counted, Labelling, Store, current

REBUILD_WAIT_SECONDS = 3600
RECENT_SHARE = 0.25
MAX_RECENT = 1000
MAX_DECISIVE = 200  # The latest corrections are made to hold after a retrain. Older ones are ordinary samples.


def recent(labels: dict[int, bool]) -> list[int]:
    """The newest messages of each class, given labels in arrival order."""
    chosen = []
    for is_spam in (False, True):
        members = [message for message, label in labels.items() if label == is_spam]
        chosen += members[len(members) - min(int(len(members) * RECENT_SHARE), MAX_RECENT) :]
    return chosen


class Rebuild:
    """The caller holds `store.rebuilding` from before it read `stored`, the store's labels, until it has published."""

    def __init__(
        self, store: Store, scanner: Scanner, stored: list[Labelling], change: Change, examples: dict[int, Example]
    ) -> None:
        """`examples` are those that the caller has made already."""
        self._store = store
        self._scanner = scanner
        self._change = change
        self._seen = {message: label.id for message, label in current(stored).items()}
        self._edits: object = None
        self.threshold = store.config.thresholds.tag
        self.examples = examples
        self.live: Model | None = None
        try:
            self.live = load_live(store)
        except DatabaseError:
            raise
        except SpamdError:  # A damaged model is one more reason to build a new one.
            pass

        arrivals: dict[int, float] = dict(store.rows("SELECT id, arrived FROM messages ORDER BY arrived, id"))
        dropped, restored = set(change.drop), set(change.restore)
        planned = [
            label._replace(aside=False) if label in restored else label
            for label in stored + change.add
            if label not in dropped and label.message in arrivals
        ]
        limits = limits_today(store, stored, change)
        self.expired = expired(planned, arrivals, limits)
        change.drop_notes += store.notes("added < ?", limits.cutoff)
        change.drop += [label for label in stored if label.message in self.expired]
        change.add = [label for label in change.add if label.message in arrivals and label.message not in self.expired]
        before, after = current(stored), current(planned)
        wanted = [message for message in arrivals if message in after and message not in self.expired]
        self._examine(with_progress([message for message in wanted if message not in examples], "Reading the store"))
        self.labels = {message: bool(after[message].is_spam) for message in wanted if message in examples}
        """Whether each of the new model's samples is spam, in arrival order."""
        self.old_labels = {message: bool(before[message].is_spam) for message in self.labels if message in before}

        self.weights: dict[int, Weight] = {message: after[message].weight for message in self.labels}
        decisive = [message for message, weight in self.weights.items() if weight == "decisive"]
        for message in sorted(decisive, key=lambda message: after[message].added)[:-MAX_DECISIVE]:
            self.weights[message] = "normal"

        samples = [Sample(examples[each].features, label, self.weights[each]) for each, label in self.labels.items()]
        trained = train_mixed(samples, starter=starter_for(store.config))
        self.model = trained.model
        self.held_out: dict[int, float] = dict(zip(self.labels, trained.held_out.tolist(), strict=True))
        newest = recent(self.labels)
        self.quality = measure(
            [self.held_out[message] + examples[message].rule_points for message in newest],
            [self.labels[message] for message in newest],
            self.threshold,
        )

    def publish(self, made_by: str) -> Model:
        store, change = self._store, self._change
        counted = store.counted()
        for message in counted.keys() | self.labels.keys():
            label = self.labels.get(message)
            now = Counted(label, b"" if label is None else self.examples[message].evidence)
            if now != counted.get(message):
                change.counted[message] = now
        self._catch_up()  # Most of it, before others have to wait.
        with store.writing():
            self._catch_up()
            model = replace(self.model, version=next_version(store, self.live))
            model = publish(store, model, change, made_by, self.quality)
        with store.transaction() as connection:
            connection.execute(
                """DELETE FROM counted WHERE EXISTS (
                    SELECT 1 FROM counted AS later WHERE later.message = counted.message
                    AND later.version > counted.version AND later.version <= (SELECT min(number) FROM versions)
                )"""
            )
        return model

    def _examine(self, messages: Iterable[int]) -> None:
        """Those that have been deleted get no example."""
        for batch in self._batches(messages):
            examples = examine_all(self._scanner, list(map(self._scanner.read, batch.values())))
            self.examples.update(zip(batch, examples, strict=True))

    def _batches(self, messages: Iterable[int]) -> Iterator[dict[int, bytes]]:
        batch, size = {}, 0
        for message in messages:
            if (raw := self._store.raw(message)) is not None:
                batch[message] = raw
                if (size := size + len(raw)) >= BATCH_BYTES:
                    yield batch
                    batch, size = {}, 0
        yield batch

    def _catch_up(self) -> None:
        store, change = self._store, self._change
        edits = store.rows("SELECT max(id), count(*), (SELECT count(*) FROM messages) FROM labels")
        if edits == self._edits:
            return
        self._edits = edits
        holding: dict[int, int] = dict(store.rows("SELECT message, max(id) FROM labels WHERE aside = 0 GROUP BY 1"))
        corrected = {message for message, _ in holding.items() ^ self._seen.items()}
        # One that was learned and then forgotten meanwhile is gone without a trace.
        corrected |= self.labels.keys() - {message for (message,) in store.rows("SELECT id FROM messages")}
        self._seen = holding
        self._examine(corrected - self.examples.keys())
        for message in sorted(corrected):
            label = current(store.labels("message = ?", message)).get(message)
            if example := self.examples.get(message):
                was, now = self.labels.pop(message, None), bool(label.is_spam) if label else None
                decisive = bool(label and label.weight == "decisive")
                if was != now or decisive:
                    self.model = correct(self.model, example.features, was=was, now=now, version=0, decisive=decisive)
                if now is not None:
                    self.labels[message] = now
                change.counted[message] = Counted(now, example.evidence)
        change.add, change.drop, change.restore = (
            [label for label in labels if label.message not in corrected]
            for labels in (change.add, change.drop, change.restore)
        )
