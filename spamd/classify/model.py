"""A trained model: scoring, explaining, saving and loading. A bad file is a SpamdError."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamd.arrayfile import read_arrays, write_arrays
from spamd.classify.features import FEATURE_VERSION, Features, extract
from spamd.errors import SpamdError
from spamd.message.model import Message
from spamd.verdict import Finding

MODEL_FILE = "model.bin"
_KIND = "mail model"
_FORMAT = 1


class Score(NamedTuple):
    points: float
    naive_bayes: float


@dataclass(frozen=True)
class Model:
    version: int
    ham: int
    spam: int
    table: NDArray[np.float32]

    def score(self, features: Features) -> Score:
        if not self.ham or not self.spam:
            return Score(0.0, 0.0)
        ham, spam, weights = self.table[features].T
        prior = 0.5 / (self.ham + self.spam)
        bayes = float(np.log((spam / self.spam + prior) / (ham / self.ham + prior)).mean())
        margin = float(weights.mean())
        return Score(2 + 7 * float(np.tanh(bayes / 2 + margin)), 2 + 7 * float(np.tanh(bayes)))

    def findings(self, message: Message, evidence: Sequence[Finding]) -> list[Finding]:
        if not self.ham or not self.spam:
            return []
        points, bayes = self.score(extract(message, evidence))
        return [Finding("MODEL_NB", bayes / 2), Finding("MODEL_MARGIN", points - bayes / 2)]

    def telling_words(self, message: Message, evidence: Sequence[Finding]) -> list[tuple[str, float]]:
        return []


def save_model(model: Model, path: Path) -> None:
    meta = {"features": FEATURE_VERSION, "version": model.version, "ham": model.ham, "spam": model.spam}
    write_arrays(path, _KIND, _FORMAT, meta, {"table": model.table})


def load_model(path: Path) -> Model:
    _, meta, arrays = read_arrays(path, _KIND, _FORMAT)
    if meta.get("features") != FEATURE_VERSION:
        raise SpamdError(f"{path}: the model was trained on another release's features; run spamd retrain")
    return Model(meta["version"], meta["ham"], meta["spam"], arrays["table"])
