"""The arithmetic of the learners: what the starter and a site's table say about a message's features.

The starter gives a margin. Naive Bayes adds the site's log-odds. The margin learner learns what those two get wrong, by
passive-aggressive steps on features scaled by the same log-odds. Each is divided by the message's size, so that long
and short mail share a scale, on which training aims for +1 or more for spam and -1 or less for ham.
"""

from collections.abc import Sequence
from math import sqrt

import numpy as np
from numpy.typing import NDArray

from spamd.classify.features import SLOT_BITS, Features, kinds_of, slots_of
from spamd.classify.say import NO_SAY, Say, Standing
from spamd.classify.starter import MIN_SQUARES, SHARE_UNITS, SQUARE_UNITS, Starter
from spamd.classify.weighting import IN_VIEW, KIND_WEIGHTS, VIEWS, WHOLE, WITHOUT_TEXT

Table = NDArray[np.signedinteger]
"""A row for each slot: in how much ham it was seen, in how much spam, its weight in fixed point, and who claims it."""
Values = NDArray[np.float32]

TABLE_SHAPE = (2**SLOT_BITS, 4)
_LEARNED, CLAIMED = 2, 3
_WEIGHT_UNIT = 2**12

# benchmarks/accuracy.py is the judge of the numbers in this file.
_SMOOTHING = 0.2  # Imaginary messages that hold every feature.
_MIN_INPUT = np.array(0.7, np.float32)  # Lets the margin learner use features of which Naive Bayes has no opinion yet.
# A feature of all mail, such as the site's own name, must not water down the rest.
_COMMON_DISCOUNT = np.array(0.8 / SHARE_UNITS, np.float32)
_BAYES_SCALE = 3.1
_NOVELTY_SCALE = 0.5
# Scaling must not blow up weak log-odds, or a message of a few words.
_MIN_SQUARED_ODDS, _MIN_SIZE, _MIN_SQUARED_INPUTS = 2.0, 20.0, 10.0
_MAX_LOSS = 2.0
_DAMPING = 0.05
_CLEARLY_SPAM, _DOUBT = 0.7, 6.0  # Unless a view finds a message clearly spam, it is mostly noise.
_STARTER_FADE = 0.6  # Against the site's whole say, the starter's margin loses this much.
_AGREEMENT = 0.8

_ONE = np.array(1, np.float32)
# The rows of a message's terms, which are summed for each view.
_STARTER, _STARTER_SQUARES, _ODDS, _WEIGHTED, _ODDS_SQUARES, _INPUT_SQUARES, _SIZE, _NEW = range(8)
_HANDICAPS = [(view, each.handicap) for view, each in enumerate(VIEWS) if each.handicap is not None]


class Knowledge:
    """What a model knows, in the form that reading needs."""

    def __init__(
        self, starter: Starter | None, table: Table | None, ham: int, spam: int, novelty: float, dissent: int
    ) -> None:
        self.starter, self.table, self.novelty = starter, table, novelty
        self.standing = Standing(ham, spam, dissent)
        shares = [1 / (ham + 1), 1 / (spam + 1), _SMOOTHING / (ham + spam + 2), self.standing.rare]
        units = np.array([share * SHARE_UNITS for share in shares], np.float32)
        self.per_sample, self.smoothing, self.rare = units[:2, None], units[2, ...], units[3, ...]


def empty_table() -> Table:
    return np.zeros(TABLE_SHAPE, np.int32)


def count(table: Table, slots: NDArray[np.intp], is_spam: bool, change: int) -> None:
    column = table[:, int(is_spam)]
    column[slots] = np.maximum(column[slots] + change, 0)


def read(batch: Sequence[Features], knowledge: Knowledge, counted_as: bool | None = None) -> list["Reading"]:
    """With `counted_as`, each message is in the table under that label, and is read as if it were not."""
    features = batch[0] if len(batch) == 1 else np.concatenate(batch)
    slots, kinds = slots_of(features), kinds_of(features)
    starter, table = knowledge.starter, knowledge.table
    importance = KIND_WEIGHTS.take(kinds, axis=1)
    content = importance[2]
    # The starter's four columns become its two terms, and its shares of spam and ham, until the site's terms follow.
    terms = np.empty((4 if table is None else _NEW + 1, len(slots)), np.float32)
    terms[:4] = starter.look_up(slots).T if starter else np.array([[0], [SQUARE_UNITS], [0], [0]])
    terms[_STARTER_SQUARES] *= content
    terms[:_ODDS] *= content
    readings, end = [], 0
    for each in batch:
        readings.append(Reading(slice(end, end := end + len(each)), slots, knowledge))
    inputs = content
    if table is None:
        terms = terms[:_ODDS]
    else:
        rows = table.take(slots, axis=0, mode="wrap").T[:CLAIMED].astype(np.float32, order="C")
        if counted_as is not None:
            rows[int(counted_as)] -= 1
        here, rivals = rows[:2], np.square(terms[2:4])
        here *= knowledge.per_sample
        if starter:
            likeness = np.empty((3, len(slots)), np.float32)
            np.divide(here + knowledge.rare, rivals + knowledge.rare, likeness[:2])
            np.log(likeness[:2], likeness[:2])
            likeness[2] = 1
            for reading in readings:
                reading.compare(likeness, content, rivals)
        inputs = _add_site_terms(terms, here, rivals, rows[_LEARNED], importance[:2], knowledge.smoothing)
    in_view = IN_VIEW.take(kinds, axis=0)
    for reading in readings:
        reading.add_up(terms, inputs, in_view)
    return readings


def _add_site_terms(
    terms: Values, here: Values, rivals: Values, learned: Values, importance: Values, smoothing: Values
) -> Values:
    """`here` has the shares of the site's ham and spam that hold each feature. Returns the margin learner's inputs."""
    importance *= _ONE - np.minimum(here[0], here[1]) * _COMMON_DISCOUNT
    terms[_SIZE] = size = importance[1]
    np.multiply(size, np.logical_not(here[0] + here[1]), terms[_NEW])
    # A word speaks for a label only as far as it is rare under the other one, both here and in the starter's mail.
    here += smoothing
    rivals += smoothing
    np.maximum(here[::-1], rivals, out=rivals)
    odds = np.maximum(np.divide(here, rivals, rivals), _ONE, out=rivals)
    log_odds = np.log(odds[1] / odds[0])
    inputs: Values = (np.abs(log_odds) + _MIN_INPUT) * importance[0]
    np.multiply(np.multiply(size, log_odds, terms[_ODDS]), log_odds, terms[_ODDS_SQUARES])
    np.multiply(inputs, learned, terms[_WEIGHTED])
    np.multiply(inputs, inputs, terms[_INPUT_SQUARES])
    return inputs


class Reading:
    """One message as the learners see it. `read` fills it in, from its `span` of the batch's arrays."""

    margin = 0.0
    starter_part = 0.0
    """Of `margin`."""
    starter_alone = 0.0
    naive_bayes = 0.0
    _likeness: tuple[Values, Values] | None = None

    def __init__(self, span: slice, slots: NDArray[np.intp], knowledge: Knowledge) -> None:
        self._span, self.slots, self._knowledge = span, slots[span], knowledge
        maturity = knowledge.standing.maturity
        self.say = Say(maturity, maturity) if maturity else NO_SAY

    def compare(self, likeness: Values, content: Values, rivals: Values) -> None:
        """Finds the site's say. Where that is whole, the starter's mail no longer tempers Naive Bayes.

        A say for either label will do: a pitch that is padded with the site's ham is like that ham, taken whole.
        """
        self._likeness = likeness[:, self._span], content[self._span]
        self.say = self._say_on(*self._likeness)
        if say := max(self.say):
            rivals[:, self._span] *= 1 - say * say

    def _say_on(self, likeness: Values, content: Values) -> Say:
        like_ham, like_spam, size = (likeness @ content).tolist()
        return self._knowledge.standing.say(like_ham, like_spam, size + _MIN_SIZE)

    def add_up(self, terms: Values, inputs: Values, in_view: Values) -> None:
        self._terms, self._inputs, self._in_view = terms[:, self._span], inputs, in_view[self._span]
        self._sums = sums = (self._terms @ self._in_view).T.tolist()
        unit = self._knowledge.starter.weight_unit if self._knowledge.starter else 0.0
        self._starter_units = [unit * (1 - _STARTER_FADE * say * say) for say in self.say]
        textless = sums[WITHOUT_TEXT][_STARTER_SQUARES] + SQUARE_UNITS
        self._views = {
            view: self._see(sums[view])
            for view in range(len(VIEWS))
            if view <= WITHOUT_TEXT or sums[view][_STARTER_SQUARES] > textless
        }
        self.starter_part, site, _, bayes_scale, _, _ = self._views[WHOLE]
        self.starter_alone = (
            unit * sums[WHOLE][_STARTER] / sqrt(sums[WHOLE][_STARTER_SQUARES] / SQUARE_UNITS + MIN_SQUARES)
        )
        self.naive_bayes = bayes_scale and sums[WHOLE][_ODDS] * bayes_scale
        self.margin, self._view = self.starter_part + self.say[site > 0] * site, WHOLE
        if self.starter_alone * site > 0:
            self._agree(site)
        self.margin_with_whole_say = self.starter_part + site
        for view, handicap in _HANDICAPS:
            if seen := self._views.get(view):
                self._consider(view, handicap, seen[0], seen[1])

    def _see(self, sums: list[float]) -> tuple[float, float, float, float, float, float]:
        """A view's margins by the starter and by the site, then the scales of the former and of the latter's parts."""
        starter_scale = self._starter_units[sums[_STARTER] < 0] / sqrt(
            sums[_STARTER_SQUARES] / SQUARE_UNITS + MIN_SQUARES
        )
        if len(sums) == _ODDS:
            return sums[_STARTER] * starter_scale, 0.0, starter_scale, 0.0, 0.0, 0.0
        starter, _, odds, weighted, odds_squares, input_squares, size, new = sums
        size += _MIN_SIZE
        bayes_scale = _BAYES_SCALE / sqrt(size * (odds_squares + _MIN_SQUARED_ODDS * size))
        input_scale = 1 / sqrt(input_squares + _MIN_SQUARED_INPUTS)
        new_share = _NOVELTY_SCALE * new / size
        site = odds * bayes_scale + weighted * input_scale / _WEIGHT_UNIT + self._knowledge.novelty * new_share
        return starter * starter_scale, site, starter_scale, bayes_scale, input_scale, new_share

    def _agree(self, site: float) -> None:
        """Where the starter leans the same way, the site is heard without a say: for spam a little, for ham wholly."""
        maturity = self._knowledge.standing.maturity
        if site < 0:
            self.margin = self.starter_part + maturity * site
        elif (margin := self.starter_alone * (1 + _AGREEMENT * maturity * min(site, 1))) > self.margin:
            self.margin, self.starter_part = margin, self.starter_alone

    def _consider(self, view: int, handicap: float, starter: float, site: float) -> None:
        """Lets this view overrule the whole message."""
        if starter + max(site, 0) - handicap <= min(self.margin, self.margin_with_whole_say):
            return
        self.margin_with_whole_say = max(self.margin_with_whole_say, _doubted(starter + site - handicap))
        if _doubted(starter + max(site, 0) - handicap) > self.margin:
            say = self.say
            if self._likeness and say[site > 0] < self._knowledge.standing.maturity:
                say = self._say_on(self._likeness[0], self._likeness[1] * self._in_view[:, view])
            if (margin := _doubted(starter + say[site > 0] * site - handicap)) > self.margin:
                self.margin, self.starter_part, self.say, self._view = margin, starter, say, view

    def shares(self) -> Values:
        """What each feature adds to the margin."""
        _, site, starter_scale, bayes_scale, input_scale, _ = self._views[self._view]
        say = self.say[site > 0]
        factors = np.array([starter_scale, 0, say * bayes_scale, say * input_scale / _WEIGHT_UNIT], np.float32)
        terms = self._terms[: len(factors)]
        shares: Values = factors[: len(terms)] @ terms * self._in_view[:, self._view]
        return shares

    def lead(self, is_spam: bool) -> float:
        """How far the whole message lies on the side of this label."""
        margin = self._views[WHOLE][0] + self._views[WHOLE][1]
        return margin if is_spam else -margin

    def shortfall(self, is_spam: bool) -> tuple[float, int]:
        """By how much a view misses its aim, for the view that misses it most; and that view."""
        sign = 1 if is_spam else -1
        return max([(VIEWS[view].aim - sign * (seen[0] + seen[1]), view) for view, seen in self._views.items()])

    def learn(self, table: Table, is_spam: bool, limit: float = _MAX_LOSS) -> float:
        """Takes a step on the view that falls furthest short of its aim, if any. Returns the change to novelty."""
        loss, view = self.shortfall(is_spam)
        if loss <= 0:
            return 0.0
        *_, input_scale, new_share = self._views[view]
        disbelief = max(-self.lead(is_spam), 1) ** 2  # A label that is far from the score is often a mistake.
        length = 1 - _MIN_SQUARED_INPUTS * input_scale**2 + new_share**2 + _DAMPING
        rate = (1 if is_spam else -1) * min(loss, limit) / disbelief / length
        change = self._inputs[self._span] * self._in_view[:, view] * (rate * input_scale * _WEIGHT_UNIT)
        table[:, _LEARNED][self.slots] += change.round().astype(table.dtype)
        return rate * new_share


def _doubted(margin: float) -> float:
    return margin if margin > _CLEARLY_SPAM else margin - _DOUBT * (_CLEARLY_SPAM - margin)
