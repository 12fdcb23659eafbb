"""A site's model on top of the starter: scoring, saving and loading. A bad file is a SpamdError."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.base.arrayfile import read_arrays, write_arrays
from spamd.base.finding import Finding
from spamd.classify.calibration import (
    MIN_SAMPLES,
    STARTER_NEUTRAL,
    STARTER_THRESHOLD,
    Thresholds,
    lopsided_caution,
    to_points,
)
from spamd.classify.explaining import telling_words
from spamd.classify.features import BATCH, FEATURE_VERSION, Features, extract, extract_all
from spamd.classify.personal import Personal
from spamd.classify.precedents import Precedent, Precedents, Ruling
from spamd.classify.scoring import TABLE_SHAPE, Knowledge, Reading, Table, empty_table, read
from spamd.classify.starter import Starter, shipped_starter
from spamd.config import Config
from spamd.errors import SpamdError
from spamd.message.model import Message

MODEL_FILE = "model.bin"
STARTER_FINDING = "MODEL_STARTER"
_KIND = "mail model"
_FORMAT = 2
# Alone, Naive Bayes' points could tag. Beside the margin learner it answers for this much of them.
_BAYES_SHARE = 0.5

# What the findings say, for points below and above 0.
_LIKE_OTHERS, _WORDS_OF, _CLOSE_TO, _CORRECTED = (
    (detail.format("good mail"), detail.format("spam"))
    for detail in (
        "Reads like {} that many sites get",
        "Has words that are common in this site's {} (Naive Bayes)",
        "Compared with this site's hardest samples, it leans towards {}",
        "Much like a message that was corrected to {}",
    )
)

Fingerprints = NDArray[np.uint32]


class Score(NamedTuple):
    points: float
    """What the model's findings add up to."""
    naive_bayes: float
    """What Naive Bayes would give alone."""
    starter: float = 0.0
    """How many of `points` there would not be without the starter."""


@dataclass(frozen=True, eq=False)
class Model:
    version: int = 0
    ham: int = 0
    spam: int = 0
    table: Table | None = None
    novelty: float = 0.0
    """The margin weight of the share of features never seen before."""
    dissent: int = 0
    """How many of the spam samples are clearly good mail to the starter. A site with many has its own idea of spam."""
    doubted: tuple[Fingerprints, Fingerprints] = (np.empty(0, np.uint32), np.empty(0, np.uint32))
    """The weak samples of `ham` and of `spam` that are not in the table."""
    thresholds: Thresholds = field(default_factory=Thresholds)
    precedents: Precedents = field(default_factory=Precedents)
    personal: Personal = field(default_factory=Personal)
    starter: Starter | None = None

    @cached_property
    def is_quiet(self) -> bool:
        """Whether the site has too few samples of either class for them to give points."""
        return min(self.counted) < MIN_SAMPLES

    @cached_property
    def counted(self) -> tuple[int, int]:
        return max(self.ham - len(self.doubted[False]), 0), max(self.spam - len(self.doubted[True]), 0)

    @property
    def _is_silent(self) -> bool:
        return self.is_quiet and not self.starter

    @cached_property
    def _thresholds(self) -> Thresholds:
        caution = lopsided_caution(*self.counted)
        return Thresholds(self.thresholds.combined + caution, self.thresholds.naive_bayes + caution)

    @cached_property
    def _knowledge(self) -> Knowledge:
        return Knowledge(self.starter, self.table, *self.counted, self.novelty, self.dissent)

    def read(self, features: Features, counted_as: bool | None = None) -> Reading:
        return read([features], self._knowledge, counted_as)[0]

    def read_all(self, batch: Sequence[Features]) -> list[Reading]:
        return read(batch, self._knowledge)

    def judge(self, reading: Reading, ruling: Ruling | None = None) -> Score:
        if self._is_silent:
            return Score(0.0, 0.0)
        threshold, bayes_threshold = self._thresholds
        neutral = 0.0
        if self.starter:
            neutral = STARTER_NEUTRAL * (1 - reading.say.ham)
            threshold = STARTER_THRESHOLD + reading.say.spam * (threshold - STARTER_THRESHOLD)
        lead = reading.margin - neutral
        if lead < 0:  # Anyone can write harmless text, so the starter's credit counts only as far as the site agrees.
            lead = min(lead - min(reading.starter_part, 0) * (1 - reading.say.ham), 0)
        points = to_points(lead, threshold - neutral)
        without_starter = to_points(reading.margin - reading.starter_part, threshold)
        if ruling:
            points, without_starter = ruling.applied_to(points), ruling.applied_to(without_starter)
        naive_bayes = to_points(reading.naive_bayes * self._knowledge.standing.maturity, bayes_threshold)
        return Score(points, naive_bayes, points - without_starter)

    def score(self, features: Features) -> Score:
        return self.judge(self.read(features), self.precedents.ruling(features, self.table))

    def findings(self, message: Message, evidence: Sequence[Finding]) -> list[Finding]:
        return self.findings_all([message], [evidence])[0]

    def findings_all(self, messages: Sequence[Message], evidence: Sequence[Sequence[Finding]]) -> list[list[Finding]]:
        if self._is_silent:
            return [[] for _ in messages]
        findings: list[list[Finding]] = []
        for start in range(0, len(messages), BATCH):
            batch = extract_all(messages[start : start + BATCH], evidence[start : start + BATCH])
            findings += map(self._findings, batch, self.read_all(batch))
        return findings

    def _findings(self, features: Features, reading: Reading) -> list[Finding]:
        ruling = self.precedents.ruling(features, self.table)
        points, naive_bayes, starters = self.judge(reading, ruling)
        share = naive_bayes * _BAYES_SHARE * reading.say[naive_bayes > 0]
        rest = points - starters - share
        findings = [Finding(STARTER_FINDING, starters, _LIKE_OTHERS[starters > 0])] if starters else []
        if not self.is_quiet:
            findings.append(Finding("MODEL_NB", share, _WORDS_OF[share > 0]))
        if ruling or not self.is_quiet:
            findings.append(
                Finding("MODEL_MARGIN", rest, _CORRECTED[ruling.is_spam] if ruling else _CLOSE_TO[rest > 0])
            )
        return findings

    def telling_words(self, message: Message, evidence: Sequence[Finding]) -> list[tuple[str, float]]:
        """The words that weighed most, strongest first, with about how many points each is worth."""
        if self._is_silent:
            return []
        return telling_words(message, self.read(extract(message, evidence)))


def starter_for(config: Config) -> Starter | None:
    return shipped_starter() if config.model.starter else None


def open_model(config: Config, path: Path | None = None) -> Model | None:
    """The site's model from `path`, on top of the starter. None if there is neither."""
    if path is None and not config.model.starter:
        return None
    return with_starter(config, load_model(path) if path else Model())


def with_starter(config: Config, model: Model) -> Model:
    return replace(model, starter=starter_for(config))


def save_model(model: Model, path: Path) -> None:
    """Without the starter."""
    meta = {name: getattr(model, name) for name in ("version", "ham", "spam", "novelty", "dissent", "thresholds")}
    meta |= {"features": FEATURE_VERSION, "precedents": list(model.precedents.by_fingerprint.items())}
    table = empty_table() if model.table is None else model.table
    narrow = table.astype(np.int16)
    arrays: dict[str, NDArray[Any]] = {"table": narrow if np.array_equal(narrow, table) else table}
    arrays |= {"personal": model.personal.packed, "weak ham": model.doubted[False], "weak spam": model.doubted[True]}
    write_arrays(path, _KIND, _FORMAT, meta, arrays)


def load_model(path: Path) -> Model:
    _, meta, arrays = read_arrays(path, _KIND, _FORMAT)
    try:
        if meta["features"] != FEATURE_VERSION:
            raise SpamdError(f"{path}: the model was trained on another release's features; run spamd retrain")
        return Model(
            version=int(meta["version"]),
            ham=int(meta["ham"]),
            spam=int(meta["spam"]),
            table=arrays["table"].reshape(TABLE_SHAPE),
            novelty=float(meta["novelty"]),
            dissent=int(meta.get("dissent", 0)),
            doubted=(arrays["weak ham"], arrays["weak spam"]) if "weak ham" in arrays else Model.doubted,
            thresholds=Thresholds(*map(float, meta["thresholds"])),
            precedents=Precedents({sample: Precedent(*each) for sample, each in meta.get("precedents", ())}),
            personal=Personal(arrays["personal"]) if "personal" in arrays else Personal(),
        )
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise SpamdError(f"{path}: the {_KIND} is incomplete ({error}); run spamd retrain") from error
