"""Multinomial Naive Bayes with add-alpha smoothing, where each class is a unigram language model."""

import numpy as np

from spamd.text.features import Array, Counts
from spamd.text.method import Method, Options, Parameters


class NaiveBayes(Method):
    def __init__(self, binary: bool) -> None:
        """With `binary`, a word counts once in a text however often it occurs."""
        self.binary = binary

    def fit(self, counts: Counts, classes: Array, class_count: int, options: Options) -> Parameters:
        totals = self._clipped(counts).by_class(classes, class_count)
        return {
            "word_log_probabilities": log_shares(totals + options.alpha),
            "log_priors": log_shares(np.bincount(classes)),
        }

    def scores(self, parameters: Parameters, counts: Counts) -> Array:
        scores: Array = self.log_likelihoods(parameters, counts) + parameters["log_priors"]
        return scores

    def log_likelihoods(self, parameters: Parameters, counts: Counts) -> Array:
        return self._clipped(counts).dot(parameters["word_log_probabilities"])

    def _clipped(self, counts: Counts) -> Counts:
        return counts.binary() if self.binary else counts


def log_shares(totals: Array) -> Array:
    """The log of each value's share of its column."""
    shares: Array = np.log(totals / totals.sum(axis=0))
    return shares
