import random
from collections import Counter

import numpy as np
import pytest

from spamd import text
from spamd.errors import SpamdError


@pytest.mark.parametrize("method", ["nbsvm", "nb"])
def test_cross_validation_equals_training_afresh_on_each_fold(method):
    choices = random.Random(0).choices
    texts = [" ".join(map(str, choices(range(300), k=20))) for _ in range(90)]
    labels = choices(range(3), k=90)
    options = text.Options(drop_frequent=5)
    expected = np.zeros((3, 3), int)
    for start in (0, 30, 60):
        end = start + 30
        classifier = text.train(texts[:start] + texts[end:], labels[:start] + labels[end:], method, options)
        for label, prediction in zip(labels[start:end], classifier.predict_many(texts[start:end]), strict=True):
            expected[label, prediction.label] += 1
    result = text.cross_validate(texts, labels, [method], options, folds=3, seed=None)[method]
    assert result.confusion.tolist() == expected.tolist()
    assert result.accuracy < 0.5


def test_a_class_that_training_lacks_counts_as_missed(topics):
    texts, labels = topics
    (results,) = text.evaluate(topics, [([*texts[:3], "goal"], [*labels[:3], "Art"])], ["nbsvm", "svm"])
    for result in results.values():
        assert result.accuracy == 0.75
        assert result.per_class()["Art"] == (0, 0, 0)
        assert result.per_class()["Sport"].precision == 0.5


def test_a_split_is_stratified_and_shares_no_text():
    parts = text.split(list(map(str, range(100))), ["a"] * 70 + ["b"] * 30)
    assert [Counter(labels) for _, labels in parts] == [{"a": 56, "b": 24}, {"a": 7, "b": 3}, {"a": 7, "b": 3}]
    assert len({words for texts, _ in parts for words in texts}) == 100


@pytest.mark.parametrize(("folds", "message"), [(1, "2 folds or more"), (5, "too few"), (4, "all of one class")])
def test_impossible_folds_are_named(textbook, folds, message):
    with pytest.raises(SpamdError, match=message):
        text.cross_validate(*textbook, folds=folds)
