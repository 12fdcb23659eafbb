"""The default method: a linear SVM on words and phrases, each scaled by its Naive Bayes log-odds and its rarity.

After Wang and Manning (2012), with one scale for all classes. It needs only numpy.
"""

import numpy as np

from spamd.text.bayes import log_shares
from spamd.text.features import Array, Counts
from spamd.text.method import Method, Options, Parameters, largest

SHAPE_WEIGHTS = np.array([1, 0.7, 0.5, 0.5])
"""For each of PHRASE_SHAPES. Phrases overlap one another and the words in them, so they count for less."""
REPEATS = 0.25
"""That a word occurs says more than how often."""
SMOOTHING = 3
"""Added to each count, so that the odds of a rare feature are not taken at face value."""
COST = 4.0
BIAS_INPUT = 0.2
TOLERANCE = 0.1
MAX_PASSES = 30
MAX_WEIGHTS = 20_000_000
"""Features times classes. Past this, the rarest features are left out."""


class NbSvm(Method):
    phrases = True
    scores_are_margins = True

    def choose_features(self, counts: Counts, class_count: int) -> Array:
        texts = counts.texts_with()
        # Most phrases occur once, and add size but no accuracy.
        return largest(texts - (counts.shapes() > 0), MAX_WEIGHTS // class_count)

    def fit(self, counts: Counts, classes: Array, class_count: int, options: Options) -> Parameters:
        inside = counts.binary().by_class(classes, class_count).astype(np.float32)
        outside = inside.sum(axis=1, keepdims=True) - inside
        log_odds = (log_shares(inside + SMOOTHING) - log_shares(outside + SMOOTHING)).max(axis=1).clip(min=1e-4)
        scale = (log_odds**0.5 * counts.idf() ** 0.75 * SHAPE_WEIGHTS[counts.shapes()]).astype(np.float32)
        weights, bias = _solve(counts.weighted(scale, REPEATS), classes, class_count)
        return {"scale": scale, "weights": weights, "bias": bias}

    def scores(self, parameters: Parameters, counts: Counts) -> Array:
        scores: Array = counts.weighted(parameters["scale"], REPEATS).dot(parameters["weights"]) + parameters["bias"]
        return scores


def _solve(rows: Counts, classes: Array, class_count: int) -> tuple[Array, Array]:
    """Weights and biases of an SVM for each class against the rest, with squared hinge loss, on rows of unit length.

    This is dual coordinate descent (Hsieh and others, 2008), stepping all classes at once.
    """
    weights = np.zeros((len(rows.keys), class_count), np.float32)
    # With a feature's weights as one item, numpy writes them back several times faster.
    items = weights.view(f"V{weights.strides[0]}")
    bias = np.zeros(class_count, np.float32)
    signs = np.where(classes[:, None] == np.arange(class_count), np.float32(1), np.float32(-1))
    duals = np.zeros_like(signs)
    ridge = 1 / (2 * COST)
    rate = 1 / (1 + BIAS_INPUT**2 + ridge)
    samples = [(*row, sign, dual) for row, sign, dual in zip(rows, signs, duals, strict=True)]
    random = np.random.default_rng(0)
    for _ in range(MAX_PASSES):
        before = duals.copy()
        for number in random.permutation(len(samples)).tolist():
            columns, values, sign, dual = samples[number]
            block = weights.take(columns, axis=0)
            step = np.maximum((1 - (values.dot(block) + bias) * sign - ridge * dual) * rate, -dual)
            dual += step
            step *= sign
            bias += step * BIAS_INPUT**2
            block += values[:, None].dot(step[None])
            items.put(columns, block.view(items.dtype))
        if np.linalg.norm(duals - before) <= TOLERANCE * np.linalg.norm(duals):
            break
    return weights, bias
