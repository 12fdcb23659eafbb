"""Training, single corrections and the online protocol."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.classify.features import SLOTS, Features
from spamd.classify.model import Model, Score

Sample = tuple[Features, bool]


class Trained(NamedTuple):
    model: Model
    held_out: NDArray[np.float64]


def train(samples: Sequence[Sample], version: int = 0) -> Trained:
    model = Model(version, 0, 0, np.zeros((SLOTS, 3), np.float32))
    held_out = []
    for features, is_spam in samples:
        held_out.append(model.score(features).points)
        model = _learn(model, features, is_spam)
    return Trained(model, np.array(held_out))


def correct(model: Model, features: Features, *, was: bool | None, now: bool | None, version: int) -> Model:
    """`was` is the label under which `model` counted this sample and `now` its new one; None is not at all."""
    model = replace(model, version=version, table=model.table.copy())
    if was is not None:
        model.table[features, int(was)] -= 1
        model = replace(model, ham=model.ham - (not was), spam=model.spam - was)
    return model if now is None else _learn(model, features, now)


def score_then_learn(samples: Iterable[Sample]) -> Iterator[Score]:
    model = train([]).model
    for features, is_spam in samples:
        yield model.score(features)
        model = _learn(model, features, is_spam)


def _learn(model: Model, features: Features, is_spam: bool) -> Model:
    sign = 1 if is_spam else -1
    model.table[features, int(is_spam)] += 1
    model.table[features, 2] += sign * max(0, 1 - sign * model.table[features, 2].mean())
    return replace(model, ham=model.ham + (not is_spam), spam=model.spam + is_spam)
