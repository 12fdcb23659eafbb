import math
import random
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.svm import LinearSVC

from spamd import text
from spamd.errors import SpamdError
from spamd.text import features, nbsvm
from spamd.text.calibration import calibrate, softmax

DISPUTED = "Chinese Chinese Chinese Tokyo Japan"


def likelihood(classifier, words, label):
    return math.exp(classifier.predict(words).log_likelihoods[label])


def test_naive_bayes_is_exact_on_the_textbook_example(textbook):
    classifier = text.train(*textbook, "nb")
    assert likelihood(classifier, "Chinese", "c") == pytest.approx(3 / 7, rel=1e-12)
    assert likelihood(classifier, DISPUTED, "j") == pytest.approx((2 / 9) ** 5, rel=1e-12)
    label, probabilities, _ = classifier.predict(DISPUTED + ".")
    assert (label, round(probabilities["c"], 4)) == ("c", 0.6898)


def test_binary_naive_bayes_counts_a_word_once(textbook):
    classifier = text.train(*textbook, "binary-nb")
    assert classifier.predict(DISPUTED).label == "j"
    assert likelihood(classifier, "Chinese Chinese", "c") == pytest.approx(4 / 12)


@pytest.mark.parametrize(
    ("options", "words", "expected"),
    [
        ({"alpha": 0.5}, "Chinese", 5.5 / 11),
        ({}, "Paris Macao", 2 / 14),
        ({"unknown_token": True}, "Paris Macao", 1 / 15 * 2 / 15),
        ({"drop_frequent": 1}, "Chinese Macao", 2 / 8),
        ({"drop_frequent": 1, "unknown_token": True}, "Chinese Paris", 1 / 9),
    ],
)
def test_naive_bayes_options(textbook, tmp_path, options, words, expected):
    text.train(*textbook, "nb", text.Options(**options)).save(tmp_path / "model")
    assert likelihood(text.load(tmp_path / "model"), words, "c") == pytest.approx(expected)


@pytest.mark.parametrize("method", text.METHODS)
@pytest.mark.parametrize("class_count", [2, 3])
def test_every_method_learns_and_survives_saving(topics, tmp_path, method, class_count):
    expected = ["Sport", "Food & Drink", "天气"][:class_count]
    classifier = text.train(
        *zip(*(pair for pair in zip(*topics, strict=True) if pair[1] in expected), strict=True), method
    )
    classifier.save(tmp_path / "model")
    samples = [*["The COACH and the team!", "garlic soup", "今天有雨有风"][:class_count], "", "unseen \udcff"]
    predictions = list(text.load(tmp_path / "model").predict_many(samples))
    assert predictions == list(classifier.predict_many(samples))
    assert [prediction.label for prediction in predictions[:class_count]] == expected
    assert [sum(prediction.probabilities.values()) for prediction in predictions] == pytest.approx([1] * len(samples))


@pytest.mark.parametrize("method", text.METHODS)
def test_one_text_a_class_is_enough(tmp_path, method):
    text.train(["good", "bad"], np.array([10, 2]), method).save(tmp_path / "model")
    assert [found.label for found in text.load(tmp_path / "model").predict_many(["bad", "good"])] == [2, 10]


def test_the_default_method_reads_phrases():
    classifier = text.train(["good", "not bad", "bad", "not good"] * 5, ["pos", "pos", "neg", "neg"] * 5)
    assert [classifier.predict(words).label for words in ("not bad", "not good", "good")] == ["pos", "neg", "pos"]


def test_the_svm_solver_agrees_with_liblinear(monkeypatch):
    choices = random.Random(0).choices
    counts = features.count([" ".join(choices("abcdefghijklmnop", k=8)) for _ in range(90)], phrases=False)
    rows, classes = counts.weighted(counts.idf()), np.arange(90) % 3
    monkeypatch.setattr(nbsvm, "TOLERANCE", 1e-5)
    monkeypatch.setattr(nbsvm, "MAX_PASSES", 500)
    weights, bias = nbsvm._solve(rows, classes, 3)
    dense = csr_array((rows.values, rows.columns, rows.starts)).toarray()
    expected = LinearSVC(C=nbsvm.COST, intercept_scaling=nbsvm.BIAS_INPUT).fit(dense, classes)
    assert weights == pytest.approx(expected.coef_.T, abs=0.01)
    assert bias == pytest.approx(expected.intercept_, abs=0.01)


def test_calibration_recovers_known_sharpness_and_offsets():
    generator = np.random.default_rng(0)
    margins = generator.normal(scale=0.3, size=(20_000, 3))
    classes = generator.multinomial(1, softmax(7 * margins + [1, 0, -1])).argmax(axis=1)
    sharpness, offsets = calibrate(margins, classes, np.exp([1, 2, 3]))
    assert [sharpness, *offsets] == pytest.approx([7, 1, 0, -1], rel=0.1, abs=0.01)


def test_batches_make_no_difference_and_phrases_stay_within_a_text(topics, monkeypatch):
    whole = features.count(topics[0], phrases=True)
    monkeypatch.setattr(features, "BATCH_TEXTS", 1)
    for name, array in vars(features.count(topics[0], phrases=True)).items():
        assert np.array_equal(array, getattr(whole, name))


@pytest.mark.parametrize(
    ("words", "distinct"), [("Café cafe\u0301 ＣＡＦÉ", 1), ("don't don’t", 1), ("हिन्दी भाषा", 2), ("好wifi好的", 3)]
)
def test_what_counts_as_one_word(words, distinct):
    assert len(features.count([words], phrases=False).keys) == distinct


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a", "b"], ["x", "x"]), "two classes or more"),
        (([], []), "two classes or more"),
        ((["a"], ["x", "y"]), "1 texts but 2 labels"),
        (("ab", "xy"), "not one string"),
        ((["a", None], "xy"), "position 1 is a NoneType"),
        ((["a", "b"], ["x", math.nan]), "a string or an integer"),
        ((["", " "], "xy"), "hold no words"),
        ((["a"] * 2001, range(2001)), "2,001 classes"),
        ((["a", "b"], "xy", "logistics"), "did you mean 'logistic'"),
        ((["a", "b"], "xy", "svm", text.Options(alpha=2)), "only to the methods nb"),
    ],
)
def test_unusable_input_is_named(arguments, message):
    with pytest.raises(SpamdError, match=message):
        text.train(*arguments)


def test_a_model_of_a_later_method_is_refused(textbook, tmp_path):
    replace(text.train(*textbook), method="later").save(tmp_path / "model")
    with pytest.raises(SpamdError, match="upgrade spamd"):
        text.load(tmp_path / "model")
