"""The arithmetic of both learners: what a table of counts and weights says about one message's features.

Naive Bayes sums each feature's log-odds. The margin learner starts from that sum and learns what it gets wrong, by
passive-aggressive steps on features scaled by the same log-odds. Both are divided by the message's size, so that long
and short mail share a scale, on which training aims for +1 or more for spam and -1 or less for ham.
"""

import math

import numpy as np
from numpy.typing import NDArray

from spamd.classify.features import DESIGNED, KIND_BITS, KIND_MASK, SLOT_BITS, Features, Form, Part

Table = NDArray[np.signedinteger]
"""A row for each slot: in how much ham it was seen, in how much spam, and its margin weight in fixed point."""

TABLE_SHAPE = (2**SLOT_BITS, 4)  # One column is spare: numpy fetches rows of 8 bytes twice as fast as rows of 6.
_WEIGHT = 2
_WEIGHT_UNIT = 2**12

# benchmarks/accuracy.py is the judge of the numbers in this file.
_SMOOTHING = 0.2  # Imaginary messages that hold every feature.
_MIN_INPUT = 0.7  # Lets the margin learner use features of which Naive Bayes has no opinion yet.
_COMMON_DISCOUNT = 0.8  # A feature of all mail, such as the site's own name, must not water down the rest.
_BAYES_SCALE = 3.1
_NOVELTY_SCALE = 0.5
# Scaling must not blow up weak log-odds, or a message of a few words.
_MIN_SQUARED_ODDS, _MIN_SIZE, _MIN_SQUARED_INPUTS = 2.0, 20.0, 10.0
_MAX_LOSS = 2.0
_DAMPING = 0.05

_PART_WEIGHTS = {
    Part.AUTHOR: 2.1,
    Part.HEADER: 1.15,
    Part.ROUTINE_HEADER: 0.65,
    Part.STRUCTURE: 1.2,
    Part.LINKS: 1.0,
    Part.RULES: 2.0,
    Part.SUBJECT: 1.3,
    Part.FIRST_LINES: 1.3,
    Part.OPENING: 1.0,
    Part.EARLY_TEXT: 1.0,
    Part.LATE_TEXT: 0.8,
}
# For the margin learner, and for Naive Bayes, which overrates features that repeat each other, as those of headers do.
_OTHER_WEIGHTS = {Form.TOKEN: (1.0, 0.5), Form.PAIR: (0.6, 0.15)}
_TEXT_WEIGHTS = {Form.TOKEN: (1.0, 1.0), Form.PAIR: (0.5, 0.65), Form.GRAM: (0.45, 0.18)}
_SUBJECT_WEIGHTS = _TEXT_WEIGHTS | {Form.GRAM: (0.85, 0.34)}

# A view is a message up to some part. Training aims for a margin in each: a smaller one, the less the view sees.
_VIEWS = {Part.LATE_TEXT: 1.0, Part.OPENING: 0.72, Part.FIRST_LINES: 0.5, Part.SUBJECT: 0.2}
WHOLE = 0
# These views see past good text that is appended to spam. Unless they find it clearly spam, they are mostly noise.
_HANDICAPS = {1: 0.1, 2: 0.2}
_CLEARLY_SPAM, _DOUBT = 0.7, 6.0

_ONE = np.array(1, np.float32)


def _by_kind() -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    weights = np.zeros((2, max(Form) + len(Part)), np.float32)
    views = np.zeros((weights.shape[1], len(_VIEWS)), np.float32)
    for part, weight in _PART_WEIGHTS.items():
        forms = _OTHER_WEIGHTS if part < Part.SUBJECT else _TEXT_WEIGHTS if part > Part.SUBJECT else _SUBJECT_WEIGHTS
        for form, factors in forms.items():
            weights[:, part + form] = np.multiply(factors, weight)
            views[part + form] = [part <= last for last in _VIEWS]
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
    """One message as the learners see it."""

    def __init__(
        self, features: Features, table: Table, ham: int, spam: int, novelty: float, counted_as: bool | None = None
    ) -> None:
        """`novelty` is the margin weight of the share of features never seen before.

        With `counted_as`, the message is in the table under that label, and is read as if it were not.
        """
        self.slots = slots_of(features)
        kinds = (features & KIND_MASK).astype(np.intp)
        rows = table.take(self.slots, axis=0, mode="wrap").T[: _WEIGHT + 1].astype(np.float32, order="C")
        if counted_as is not None:
            rows[int(counted_as)] -= 1
        in_ham, in_spam = rows[0], rows[1]
        self.ham_of_its_kind = float(in_ham[0]) if features[0] == DESIGNED else math.inf
        """For designed mail, how many good examples of such mail the model has seen."""
        in_spam *= (ham + 1) / (spam + 1)  # As if the classes were of one size.
        importance = _KIND_WEIGHTS.take(kinds, axis=1)
        importance *= _ONE - np.minimum(in_ham, in_spam) * (_COMMON_DISCOUNT / (ham + 1))
        is_new = np.logical_not(in_ham + in_spam)
        rows[:_WEIGHT] += _SMOOTHING * (ham + 1) / (ham + spam + 2)
        log_odds = np.log(in_spam / in_ham)
        self._inputs = inputs = (np.abs(log_odds) + _MIN_INPUT) * importance[0]

        self._terms = terms = np.empty((6, len(features)), np.float32)
        terms[4] = size = importance[1]
        np.multiply(np.multiply(size, log_odds, terms[0]), log_odds, terms[2])
        np.multiply(inputs, rows[_WEIGHT], terms[1])
        np.multiply(inputs, inputs, terms[3])
        np.multiply(size, is_new, terms[5])
        self._in_view = _IN_VIEW.take(kinds, axis=0)
        sums = terms.dot(self._in_view).T.tolist()

        self._scales: list[tuple[float, float, float]] = []
        self._margins: list[float] = []
        for odds, weighted, squared_odds, squared_inputs, total, new in sums:
            total += _MIN_SIZE
            bayes_scale = _BAYES_SCALE / math.sqrt(total * (squared_odds + _MIN_SQUARED_ODDS * total))
            input_scale = 1 / math.sqrt(squared_inputs + _MIN_SQUARED_INPUTS)
            new_share = _NOVELTY_SCALE * new / total
            self._scales.append((bayes_scale, input_scale, new_share))
            self._margins.append(odds * bayes_scale + weighted * input_scale / _WEIGHT_UNIT + novelty * new_share)
        self.naive_bayes: float = sums[WHOLE][0] * self._scales[WHOLE][0]

        self.margin = self._margins[WHOLE]
        """Of both learners together."""
        self.view = WHOLE
        """The one that `margin` comes from."""
        for view, handicap in _HANDICAPS.items():
            margin = self._margins[view] - handicap
            if margin > self.margin and (margin := margin - _DOUBT * max(_CLEARLY_SPAM - margin, 0)) > self.margin:
                self.margin, self.view = margin, view

    def shares(self) -> NDArray[np.float32]:
        """What each feature adds to the margin."""
        bayes_scale, input_scale, _ = self._scales[self.view]
        factors = np.array([bayes_scale, input_scale / _WEIGHT_UNIT], np.float32)
        shares: NDArray[np.float32] = factors.dot(self._terms[:2]) * self._in_view[:, self.view]
        return shares

    def lead(self, is_spam: bool) -> float:
        """How far the whole message lies on the side of this label."""
        return self._margins[WHOLE] if is_spam else -self._margins[WHOLE]

    def learn(self, table: Table, is_spam: bool) -> float:
        """Takes a step on the view that falls furthest short of its aim, if any. Returns the change to novelty."""
        sign = 1 if is_spam else -1
        losses = [aim - sign * margin for margin, aim in zip(self._margins, _VIEWS.values(), strict=True)]
        if (loss := max(losses)) <= 0:
            return 0.0
        disbelief = max(-self.lead(is_spam), 1) ** 2  # A label that is far from the score is often a mistake.
        view = losses.index(loss)
        _, input_scale, new_share = self._scales[view]
        length = 1 - _MIN_SQUARED_INPUTS * input_scale**2 + new_share**2 + _DAMPING
        rate = sign * min(loss, _MAX_LOSS) / disbelief / length
        self._add(table, self._inputs * self._in_view[:, view] * (rate * input_scale))
        return rate * new_share

    def push(self, table: Table, view: int, distance: float) -> None:
        """Moves this view by `distance`, mostly through its rare features, so that unrelated mail stays where it is."""
        seen = table[self.slots, :_WEIGHT].sum(axis=1).clip(min=1)
        direction = self._inputs * self._in_view[:, view] / seen
        self._add(table, direction * (distance / self._scales[view][1] / direction.dot(self._inputs)))

    def _add(self, table: Table, change: NDArray[np.floating]) -> None:
        table[:, _WEIGHT][self.slots] += (change * _WEIGHT_UNIT).round().astype(table.dtype)
