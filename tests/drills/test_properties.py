"""The fuzzer's properties, on seeded mutations. Each codec's input is split at every byte."""

import random

import pytest

from benchmarks.drills.properties import SEEDS

ROUNDS = 300
PIECES = [b"\r\n", b"\n", b"\r", b".", b" ", b":", b"=", b'"', b"<", b"\0", b"\xff", b"\nX-Spam-Flag: NO\n", b""]


def mutated(data, rng):
    for _ in range(rng.randint(1, 4)):
        at = rng.randint(0, len(data))
        data = data[:at] + rng.choice(PIECES) + data[at + rng.randrange(3) :]
    return data


@pytest.mark.parametrize("target", SEEDS, ids=lambda target: target.__name__)
def test_properties_hold(target):
    rng, seeds = random.Random(1), [seed for seed in SEEDS[target]() if len(seed) < 10_000]
    for data in seeds + [mutated(rng.choice(seeds), rng) for _ in range(ROUNDS)]:
        target(data)
