"""Training, single corrections and the online protocol.

Training is one pass that scores each sample and then learns it, so it yields held-out scores at no extra cost.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import starmap
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.classify.calibration import MIN_SAMPLES, calibrate
from spamd.classify.features import BATCH, Features, slots_of
from spamd.classify.model import Fingerprints, Model, Score
from spamd.classify.precedents import fingerprint
from spamd.classify.scoring import Reading, Table, count, empty_table
from spamd.classify.starter import Starter

Weight = Literal["weak", "normal", "decisive"]
"""A weak label is learned only if the model is sure of it already, and else can at most bring the model to neutral.

A decisive one is obeyed.
"""


class Sample(NamedTuple):
    features: Features
    is_spam: bool
    weight: Weight = "normal"


Given = Sample | tuple[Features, bool]

_CALIBRATE_EVERY = 0.03  # As a share of the ham seen so far.
_EARLY_SAMPLES = 150
# Samples that were hard are revisited, since their weights drift as the counts change.
_HARD_LEAD, _REVISIT_EVERY = 0.7, 6
_SEASONED = 200
_WEAK_STEP = 0.05
_CLEARLY_SPAM_POINTS, _CLEARLY_HAM_POINTS, _CLEARLY_HAM_MARGIN = 8.0, -2.0, -0.5


class Trained(NamedTuple):
    model: Model
    held_out: NDArray[np.float64]


class _Learner:
    """Owns its model's table, and changes it in place."""

    def __init__(self, starter: Starter | None) -> None:
        self.table = empty_table()
        self.model = Model(table=self.table, starter=starter)
        self._hard: list[tuple[Features, bool]] = []
        self._random = random.Random(0)
        self._ham_margins: list[tuple[float, float]] = []
        self._next_calibration = 1.0

    def learn_all(self, samples: Sequence[Sample]) -> Iterator[Score]:
        """Yields each one's score from before. Most samples call for no step, so a seasoned model reads in batches."""
        start = 0
        while batch := samples[start : start + (BATCH if start >= _SEASONED else 1)]:
            start += len(batch)
            earlier = self.model
            for sample, reading in zip(batch, earlier.read_all([each.features for each in batch]), strict=True):
                if self.model is earlier or reading.shortfall(sample.is_spam)[0] <= 0:
                    yield self._learn(sample, reading, earlier.judge(reading))
                else:
                    yield self.learn(sample)

    def learn(self, sample: Sample) -> Score:
        """Returns the score from before."""
        reading = self.model.read(sample.features)
        return self._learn(sample, reading, self.model.judge(reading))

    def _learn(self, sample: Sample, reading: Reading, score: Score) -> Score:
        model, table = self.model, self.table
        features, is_spam, weight = sample
        if weight == "weak" and not _agrees(score, is_spam):
            self.model = _doubt(model, table, features, reading, is_spam)
            return score
        thresholds = model.thresholds
        if not is_spam and min(model.ham, model.spam) >= MIN_SAMPLES:
            self._ham_margins.append((reading.margin_with_whole_say, reading.naive_bayes))
            if len(self._ham_margins) >= self._next_calibration:
                self._next_calibration = len(self._ham_margins) * (1 + _CALIBRATE_EVERY) + 10
                thresholds = calibrate(self._ham_margins)
        count(table, reading.slots, is_spam, 1)
        novelty = model.novelty + reading.learn(table, is_spam)
        if reading.lead(is_spam) < _HARD_LEAD:
            self._hard.append((features, is_spam))
        if self._hard and (model.ham + model.spam) % _REVISIT_EVERY == 0:
            novelty += self._revisit(*self._random.choice(self._hard))
        self.model = replace(
            model,
            ham=model.ham + (not is_spam),
            spam=model.spam + is_spam,
            novelty=novelty,
            dissent=model.dissent + (is_spam and reading.starter_alone < _CLEARLY_HAM_MARGIN),
            thresholds=thresholds,
        )
        return score

    def _revisit(self, features: Features, is_spam: bool) -> float:
        """Returns the change to novelty. A sample that a seasoned model still gets wrong is likely mislabelled."""
        model = self.model
        reading = model.read(features, counted_as=is_spam)
        if reading.lead(is_spam) < 0 and min(model.counted) >= _SEASONED:
            return 0.0
        return reading.learn(self.table, is_spam)


def _agrees(score: Score, is_spam: bool) -> bool:
    return score.points >= _CLEARLY_SPAM_POINTS if is_spam else score.points <= _CLEARLY_HAM_POINTS


def _doubt(model: Model, table: Table, features: Features, reading: Reading, is_spam: bool) -> Model:
    """Takes in a weak sample that the model does not bear out."""
    if reading.lead(is_spam) < 0:
        reading.learn(table, is_spam, _WEAK_STEP)
    doubted = np.append(model.doubted[is_spam], np.uint32(fingerprint(features)))
    return _with_doubted(_resized(model, is_spam, 1), is_spam, doubted)


def _with_doubted(model: Model, is_spam: bool, doubted: Fingerprints) -> Model:
    return replace(model, doubted=(model.doubted[False], doubted) if is_spam else (doubted, model.doubted[True]))


def score_then_learn(samples: Iterable[Given], starter: Starter | None = None) -> Iterator[Score]:
    """Each score is that of a model trained on all earlier samples."""
    learner = _Learner(starter)
    for sample in samples:
        yield learner.learn(Sample(*sample))


def train(given: Sequence[Given], version: int = 0, starter: Starter | None = None) -> Trained:
    samples = list(starmap(Sample, given))
    # The first samples meet a model that knows next to nothing, so their held-out scores come from a pass backwards.
    early = min(len(samples) // 2, _EARLY_SAMPLES)
    backwards = [score.points for score in score_then_learn(reversed(samples[: 2 * early]), starter)]
    learner = _Learner(starter)
    held_out = np.array([score.points for score in learner.learn_all(samples)])
    held_out[:early] = backwards[::-1][:early]
    model = replace(learner.model, version=version)
    for features, is_spam, weight in samples:
        if weight == "decisive":
            model = _decided(model, learner.table, features, is_spam)
    return Trained(model, held_out)


def correct(
    model: Model, features: Features, *, was: bool | None, now: bool | None, version: int, decisive: bool = True
) -> Model:
    """`was` is the label under which `model` counted this sample and `now` its new one; None is not at all."""
    table = empty_table() if model.table is None else model.table.astype(np.int32)
    model = replace(model, version=version, table=table)
    if was is not None:
        model = replace(model, precedents=model.precedents.minus(features, table))
        places = np.flatnonzero(model.doubted[was] == fingerprint(features))[:1]
        model = _with_doubted(model, was, np.delete(model.doubted[was], places))
        if not len(places):
            count(table, slots_of(features), was, -1)
        model = _resized(model, was, -1)
    if now is not None and not decisive and not _agrees(model.score(features), now):
        model = _doubt(model, table, features, model.read(features), now)
    elif now is not None:
        count(table, slots_of(features), now, 1)
        model = _resized(model, now, 1)
        if decisive:
            model = _decided(model, table, features, now)
    return model


def _resized(model: Model, is_spam: bool, change: int) -> Model:
    if is_spam:
        return replace(model, spam=max(model.spam + change, 0))
    return replace(model, ham=max(model.ham + change, 0))


def _decided(model: Model, table: Table, features: Features, is_spam: bool) -> Model:
    precedents = model.precedents.plus(features, is_spam, table, sum(model.counted), model.starter)
    return replace(model, precedents=precedents)
