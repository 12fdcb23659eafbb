"""Turns a message into hashed features."""

import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from spamd.message.model import Message
from spamd.verdict import Finding

FEATURE_VERSION = 1
SLOTS = 2**19

Features = NDArray[np.uint32]


def extract(message: Message, evidence: Sequence[Finding]) -> Features:
    words = (message.folded_subject + b" " + message.folded_text[:4000]).split()
    words += [finding.name.encode() for finding in evidence]
    return np.unique(np.fromiter(map(zlib.crc32, [b"", *words]), np.uint32) % np.uint32(SLOTS))
