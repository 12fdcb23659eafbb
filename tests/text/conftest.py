import random

import pytest

TOPICS = {
    "Sport": "goal match team coach league keeper",
    "Food & Drink": "soup bread garlic oven wine butter",
    "天气": "雨 雪 风 晴 云 雷",
}


@pytest.fixture
def topics():
    """Texts and labels that any method should separate."""
    choices = random.Random(0).choices
    labels = list(TOPICS) * 20
    return [
        " ".join(choices(TOPICS[label].split(), k=6) + choices(["the", "a", "of"], k=4)) for label in labels
    ], labels


@pytest.fixture
def textbook():
    """Example 13.1 of Manning, Raghavan and Schütze's Introduction to Information Retrieval."""
    return ["Chinese Beijing Chinese", "Chinese Chinese Shanghai", "Chinese Macao", "Tokyo Japan Chinese"], list("cccj")
