"""Turns an SVM's margins into probabilities, from its margins on texts that it was not trained on.

Such margins lean toward the larger classes, the more so the fewer the texts: left alone, they give every disputed
text to the most prolific author. One offset in proportion to log class size undoes that, and is nothing when the
classes are of one size.
"""

import numpy as np

from spamd.text.features import Array

TYPICAL = np.array([4.0, 0.0])
PULL = np.array([0.01, 0.3])
"""The sharpness and the lean are drawn this hard toward their typical values, which matters with few texts."""
MIN_SHARPNESS = 0.1
NEWTON_STEPS = 20


def calibrate(margins: Array, classes: Array, class_sizes: Array) -> tuple[float, Array]:
    """The sharpness and class offsets with which softmax(sharpness * margins + offsets) best predicts `classes`."""
    log_sizes = np.log(class_sizes) - np.log(class_sizes).mean()
    inputs = np.stack(np.broadcast_arrays(margins, log_sizes), axis=-1)
    of_true_classes = inputs[np.arange(len(classes)), classes].sum(axis=0)
    fitted = np.array([MIN_SHARPNESS, 0])
    for _ in range(NEWTON_STEPS):
        weighted = softmax(inputs @ fitted)[..., None] * inputs
        expected = weighted.sum(axis=1)
        gradient = expected.sum(axis=0) - of_true_classes + PULL * (fitted - TYPICAL)
        curvature = weighted.reshape(-1, 2).T @ inputs.reshape(-1, 2) - expected.T @ expected + np.diag(PULL)
        step = np.linalg.solve(curvature, gradient)
        fitted -= step / max(1, np.abs(step).max() / 2)  # A full step from far away can overshoot.
        fitted[0] = max(fitted[0], MIN_SHARPNESS)
    return float(fitted[0]), fitted[1] * log_sizes


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    chances: Array = odds / odds.sum(axis=1, keepdims=True)
    return chances
