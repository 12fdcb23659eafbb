"""Messages as the learner sees them, and the order in which it sees them."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from spamd.base.finding import Finding
from spamd.classify.features import Features, extract, extract_all
from spamd.classify.learning import Given, Trained, train
from spamd.classify.starter import Starter
from spamd.config import Config
from spamd.message.model import Message
from spamd.rules.loading import load_rules
from spamd.scan.scanner import Scanner

# How far one class may run ahead of the other, as a share of each, before the order counts as an accident of filing.
MAX_LEAD = 0.5


class Example(NamedTuple):
    features: Features
    rule_points: float
    evidence: bytes
    """The findings behind `features`, packed, so that the same features can be had after the rules change."""


def rules_only(config: Config) -> Scanner:
    """Training must work while the live model is damaged: it is the remedy."""
    return Scanner(config, load_rules(config), None)


def examine(scanner: Scanner, message: Message, evidence: bytes | None = None) -> Example:
    """With `evidence` from an earlier Example of this message, the features are that one's."""
    if evidence is None:
        findings = scanner.evidence(message)
    else:
        findings = [Finding(name, score) for name, score in msgspec.msgpack.decode(evidence)]
    return _example(extract(message, findings), findings)


def examine_all(scanner: Scanner, messages: Sequence[Message]) -> list[Example]:
    """Takes each step for all the messages in turn, which keeps it in the CPU's caches."""
    findings = scanner.evidence_all(messages)
    return list(map(_example, extract_all(messages, findings), findings))


def _example(features: Features, findings: list[Finding]) -> Example:
    evidence = msgspec.msgpack.encode([(finding.name, finding.score) for finding in findings])
    return Example(features, sum([finding.score for finding in findings], 0.0), evidence)


def train_mixed(samples: Sequence[Given], version: int = 0, starter: Starter | None = None) -> Trained:
    """Trains in the given order, unless that is mostly one class and then the other: those are shuffled together.

    Either way each class keeps its own order, and `held_out` is in the given one.
    """
    is_spam = np.array([sample[1] for sample in samples], bool)
    spam_seen = is_spam.cumsum() / max(is_spam.sum(), 1)
    ham_seen = (~is_spam).cumsum() / max((~is_spam).sum(), 1)
    if np.abs(spam_seen - ham_seen).max(initial=0) <= MAX_LEAD:
        return train(samples, version, starter)
    order = np.argsort(np.where(is_spam, spam_seen, ham_seen), kind="stable")
    trained = train([samples[position] for position in order], version, starter)
    return trained._replace(held_out=trained.held_out[np.argsort(order)])
