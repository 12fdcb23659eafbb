"""The methods that scikit-learn trains, on the tf-idf of single words. Without it, using one is a SpamdError."""

import math
import warnings
from importlib import import_module
from typing import Any

import numpy as np

from spamd.errors import SpamdError
from spamd.text.features import Array, Counts
from spamd.text.method import Method, Options, Parameters, largest

NEIGHBOURS = 15
HIDDEN_UNITS = 64
MAX_NETWORK_WORDS = 20_000
"""Every training step rewrites the network's whole first layer."""


class Logistic(Method):
    def fit(self, counts: Counts, classes: Array, class_count: int, options: Options) -> Parameters:
        # Rows of unit length have small values, so the usual C of 1 underfits.
        model = _library("sklearn.linear_model").LogisticRegression(C=30, solver="newton-cg")
        return _fit_linear(model, counts, classes)


class Svm(Method):
    scores_are_margins = True

    def fit(self, counts: Counts, classes: Array, class_count: int, options: Options) -> Parameters:
        return _fit_linear(_library("sklearn.svm").LinearSVC(dual=True, tol=0.01, random_state=0), counts, classes)


class Neighbours(Method):
    """The most similar training texts vote, each with its cosine similarity."""

    def fit(self, counts: Counts, classes: Array, class_count: int, options: Options) -> Parameters:
        _library("sklearn.neighbors")
        idf = counts.idf()
        rows = counts.weighted(idf)
        return {"idf": idf, "starts": rows.starts, "columns": rows.columns, "values": rows.values, "classes": classes}

    def scores(self, parameters: Parameters, counts: Counts) -> Array:
        known = Counts(counts.keys, parameters["starts"], parameters["columns"], parameters["values"])
        model = _library("sklearn.neighbors").KNeighborsClassifier(
            min(NEIGHBOURS, math.isqrt(len(known))), metric="cosine", weights=lambda distance: 1.001 - distance
        )
        model.fit(_sparse(known), parameters["classes"])
        votes = model.predict_proba(_sparse(counts.weighted(parameters["idf"])))
        scores: Array = np.log(votes + 1e-9)
        return scores


class Network(Method):
    """One hidden layer of rectified units."""

    def choose_features(self, counts: Counts, class_count: int) -> Array:
        return largest(counts.texts_with(), MAX_NETWORK_WORDS)

    def fit(self, counts: Counts, classes: Array, class_count: int, options: Options) -> Parameters:
        # A few passes fit a large corpus, and more only overfit it. A small one needs as many steps, so more passes.
        passes = max(3, 100 // math.ceil(len(counts) / 200))
        model = _library("sklearn.neural_network").MLPClassifier(
            (HIDDEN_UNITS,), learning_rate_init=0.005, max_iter=passes, random_state=0
        )
        idf = _fit(model, counts, classes)
        hidden = {"idf": idf, "weights": model.coefs_[0], "bias": model.intercepts_[0]}
        return hidden | {
            "output_weights": _each_class(model.coefs_[1]),
            "output_bias": _each_class(model.intercepts_[1]),
        }

    def scores(self, parameters: Parameters, counts: Counts) -> Array:
        hidden = super().scores(parameters, counts).clip(min=0)
        scores: Array = hidden @ parameters["output_weights"] + parameters["output_bias"]
        return scores


def _fit_linear(model: Any, counts: Counts, classes: Array) -> Parameters:
    idf = _fit(model, counts, classes)
    return {"idf": idf, "weights": _each_class(model.coef_.T), "bias": _each_class(model.intercept_)}


def _fit(model: Any, counts: Counts, classes: Array) -> Array:
    """Fit `model` to the tf-idf of `counts`, and return the idf."""
    idf = counts.idf()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", _library("sklearn.exceptions").ConvergenceWarning)
        model.fit(_sparse(counts.weighted(idf)), classes)
    return idf


def _each_class(outputs: Array) -> Array:
    """For two classes scikit-learn has one output: the second's lead over the first."""
    both = np.concatenate([np.zeros_like(outputs), outputs], axis=-1) if outputs.shape[-1] == 1 else outputs
    return np.ascontiguousarray(both, np.float32)


def _sparse(counts: Counts) -> Any:
    arrays = counts.values, counts.columns, counts.starts.astype(np.int32)
    return _library("scipy.sparse").csr_array(arrays, shape=(len(counts), len(counts.keys)), copy=True)


def _library(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise SpamdError(
            "logistic, svm, knn and mlp need scikit-learn: install spamd's `text` extra, as in pip install '.[text]'"
        ) from None
