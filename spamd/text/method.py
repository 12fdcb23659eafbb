"""What every method of classifying text provides, and the options that it is trained with."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from spamd.errors import SpamdError
from spamd.text.features import Array, Counts

Parameters = dict[str, Array]
"""All that a method learned, as plain arrays."""


@dataclass(frozen=True)
class Options:
    alpha: float = 1.0
    """Naive Bayes adds this to every count."""
    unknown_token: bool = False
    """Naive Bayes scores a word that it never saw as one extra word, where it would otherwise ignore it."""
    drop_frequent: int = 0
    """This many of the most frequent words are ignored."""

    def __post_init__(self) -> None:
        if not 0 < self.alpha < math.inf:
            raise SpamdError(f"alpha must be a number above 0, not {self.alpha}")
        if self.drop_frequent < 0:
            raise SpamdError(f"the number of frequent words to drop must be 0 or more, not {self.drop_frequent}")


class Method:
    """Unless a method says otherwise, it is linear in the tf-idf of single words."""

    phrases: ClassVar[bool] = False
    scores_are_margins: ClassVar[bool] = False
    """If so, the parameters "weights" and "bias" are calibrated after fitting."""

    def choose_features(self, counts: Counts, class_count: int) -> Array:
        """Whether to keep each column."""
        return counts.texts_with() > 0

    def fit(self, counts: Counts, classes: Array, class_count: int, options: Options) -> Parameters:
        raise NotImplementedError

    def scores(self, parameters: Parameters, counts: Counts) -> Array:
        """A row for each text and a column for each class: log-probabilities, give or take a constant a row."""
        scores: Array = counts.weighted(parameters["idf"]).dot(parameters["weights"]) + parameters["bias"]
        return scores


def largest(values: Array, most: int) -> Array:
    """Marks the `most` largest of the values that are above 0."""
    marked = values > 0
    if marked.sum() > most:
        marked[np.argsort(-values, kind="stable")[most:]] = False
    return marked
