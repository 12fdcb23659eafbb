"""The arithmetic of both learners: what a table of counts and weights says about one message's features.

Naive Bayes sums each feature's log-odds. The margin learner starts from that sum and learns what it gets wrong, by
passive-aggressive steps on features scaled by the same log-odds. Both are divided by the message's size, so that long
and short mail share a scale, on which training aims for +1 or more for spam and -1 or less for ham.
"""

import math

import numpy as np
from numpy.typing import NDArray

from spamd.classify.features import KIND_BITS, SLOT_BITS, Features, Form, Part

Table = NDArray[np.signedinteger]
"""A row for each slot: in how much ham it was seen, in how much spam, and its margin weight in fixed point."""

TABLE_SHAPE = (2**SLOT_BITS, 3)
WEIGHT = 2
_WEIGHT_UNIT = 2**13

# benchmarks/accuracy.py is the judge of these numbers. None is sensitive: a third more or less changes little.
SMOOTHING = 0.2  # Imaginary messages that hold every feature.
MIN_SCALE = 0.7  # Lets the margin learner use features of which Naive Bayes has no opinion yet.
COMMON_DISCOUNT = 0.8  # A feature of all mail, such as the site's own name, must not water down the rest.
BAYES_SHARE = 2.8
BAYES_FLOOR = 2.0  # Weak log-odds stay weak when the sum is scaled.
MIN_SIZE = 20  # So does a message of a few words.
MIN_SQUARES = 10
NOVELTY_SCALE = 0.35
MAX_LOSS = 2.0  # Bounds the harm of one wrong label.
DAMPING = 0.05

_PART_WEIGHTS = {
    Part.AUTHOR: 1.8,
    Part.HEADER: 1.0,
    Part.ROUTINE_HEADER: 0.55,
    Part.STRUCTURE: 1.2,
    Part.LINKS: 1.0,
    Part.RULES: 2.0,
    Part.SUBJECT: 1.3,
    Part.FIRST_LINES: 1.3,
    Part.OPENING: 1.1,
    Part.EARLY_TEXT: 1.0,
    Part.LATE_TEXT: 0.9,
}
# For the margin learner and for Naive Bayes, which overrates features that repeat each other, as those of headers do.
_PROSE_WEIGHTS = {Form.TOKEN: (1.0, 1.0), Form.PAIR: (0.5, 0.65), Form.GRAM: (0.45, 0.18)}
_OTHER_WEIGHTS = {Form.TOKEN: (1.0, 0.5), Form.PAIR: (0.6, 0.15)}

# A view is a message up to some part. The shorter ones see past good text that is appended to spam, and count only
# when they beat the whole by their handicap.
_HANDICAPS = {Part.LATE_TEXT: 0.0, Part.EARLY_TEXT: 0.2, Part.OPENING: 0.3, Part.FIRST_LINES: 0.5}
WHOLE = 0


def _by_kind() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    weights = np.zeros((2, max(Form) + len(Part)), np.float32)
    views = np.zeros((weights.shape[1], len(_HANDICAPS)), np.float32)
    for part, weight in _PART_WEIGHTS.items():
        for form, factors in (_PROSE_WEIGHTS if part >= Part.SUBJECT else _OTHER_WEIGHTS).items():
            weights[:, part + form] = np.multiply(factors, weight)
            views[part + form] = [part <= last for last in _HANDICAPS]
    return weights, views


_KIND_WEIGHTS, _IN_VIEW = _by_kind()


def empty_table() -> Table:
    return np.zeros(TABLE_SHAPE, np.int32)


def slots_of(features: Features) -> NDArray[np.intp]:
    return (features >> KIND_BITS).astype(np.intp)


def count(table: Table, slots: NDArray[np.intp], is_spam: bool, change: int) -> None:
    column = table[:, int(is_spam)]
    column[slots] = np.maximum(column[slots] + change, 0)


class Reading:
    """One message as the learners see it. `novelty` is the margin weight of the share of features never seen."""

    def __init__(self, features: Features, table: Table, ham: int, spam: int, novelty: float) -> None:
        self.slots = slots_of(features)
        kinds = (features & (2**KIND_BITS - 1)).astype(np.intp)
        rows = table.take(self.slots, axis=0).T.astype(np.float32, order="C")
        in_ham, in_spam, weights = rows
        in_ham *= 1 / (ham + 1)
        in_spam *= 1 / (spam + 1)
        importance = _KIND_WEIGHTS.take(kinds, axis=1)
        importance *= 1 - COMMON_DISCOUNT * np.minimum(in_ham, in_spam)
        is_new = in_ham + in_spam == 0
        rows[:WEIGHT] += SMOOTHING / (ham + spam + 2)
        log_odds = np.log(in_spam / in_ham)
        self._inputs = inputs = (np.abs(log_odds) + MIN_SCALE) * importance[0]
        size = importance[1]
        bayes = size * log_odds
        self._terms = np.array((bayes, inputs * weights, bayes * log_odds, inputs * inputs, size, size * is_new))
        self._in_view = _IN_VIEW.take(kinds, axis=0)

        self._scales: list[tuple[float, float, float]] = []
        self._bayes: list[float] = []
        self.margins: list[float] = []
        """Of each view: Naive Bayes and the margin learner together."""
        for odds, margin, odds_squares, squares, total, new in self._terms.dot(self._in_view).T.tolist():
            total += MIN_SIZE
            bayes_scale = BAYES_SHARE / math.sqrt(total * (odds_squares + BAYES_FLOOR * total))
            margin_scale = 1 / math.sqrt(squares + MIN_SQUARES)
            new_share = NOVELTY_SCALE * new / total
            self._scales.append((bayes_scale, margin_scale, new_share))
            self._bayes.append(odds * bayes_scale)
            self.margins.append(odds * bayes_scale + margin * margin_scale / _WEIGHT_UNIT + novelty * new_share)
        self.naive_bayes = self._bayes[WHOLE]
        handicapped = list(map(float.__sub__, self.margins, _HANDICAPS.values()))
        self.margin = max(handicapped)
        self.view = handicapped.index(self.margin)
        """The one that `margin` comes from."""

    def learn(self, table: Table, is_spam: bool) -> float:
        """Takes a step on the view that is furthest from its aim, if any falls short. Returns the change to novelty."""
        sign = 1 if is_spam else -1
        losses = [
            1 - sign * margin - handicap for margin, handicap in zip(self.margins, _HANDICAPS.values(), strict=True)
        ]
        loss = max(losses)
        return self.step(table, losses.index(loss), sign * min(loss, MAX_LOSS)) if loss > 0 else 0.0

    def shares(self) -> NDArray[np.float32]:
        """What each feature adds to the margin that counts."""
        view = self.view
        bayes_scale, margin_scale, _ = self._scales[view]
        factors = np.array([bayes_scale, margin_scale / _WEIGHT_UNIT], np.float32)
        shares: NDArray[np.float32] = factors.dot(self._terms[:2]) * self._in_view[:, view]
        return shares

    def step(self, table: Table, view: int, distance: float) -> float:
        """Changes the table's weights to move this view's margin by about `distance`. Returns the change to novelty."""
        _, margin_scale, new_share = self._scales[view]
        rate = distance / (1 - MIN_SQUARES * margin_scale**2 + new_share**2 + DAMPING)
        change = self._inputs * self._in_view[:, view] * (rate * margin_scale * _WEIGHT_UNIT)
        table[:, WEIGHT][self.slots] += change.round().astype(table.dtype)
        return rate * new_share
