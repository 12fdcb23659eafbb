"""How well scores tell spam from ham."""

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

Scores = NDArray[np.float64]


class Quality(Struct, frozen=True):
    ham: int
    spam: int
    ham_tagged: int
    spam_missed: int
    roca_percent: float | None
    """TREC's (1-ROCA)%: how often a ham outscores a spam, ties counting half. None without both classes."""


def measure(scores: ArrayLike, is_spam: ArrayLike, threshold: float) -> Quality:
    ham, spam = by_class(scores, is_spam)
    roca = 100 * float(outranked(spam, ham).mean()) if len(ham) and len(spam) else None
    return Quality(len(ham), len(spam), int((ham >= threshold).sum()), int((spam < threshold).sum()), roca)


def by_class(scores: ArrayLike, is_spam: ArrayLike) -> tuple[Scores, Scores]:
    """The scores of ham and of spam, each sorted."""
    values, spam = np.asarray(scores, np.float64), np.asarray(is_spam, bool)
    return np.sort(values[~spam]), np.sort(values[spam])


def outranked(scores: Scores, sorted_rivals: Scores) -> Scores:
    """For each score, the share of rivals above it."""
    below = (np.searchsorted(sorted_rivals, scores, "left") + np.searchsorted(sorted_rivals, scores, "right")) / 2
    return np.asarray(1 - below / len(sorted_rivals), np.float64)
