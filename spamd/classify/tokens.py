"""Cuts bytes into tokens and hashes them, all at once.

A token is a word (ASCII letters, digits and bytes above 127) or one punctuation mark. Letter case does not count.
"""

import string

import numpy as np
from numpy.typing import NDArray

MAX_BYTES = 2**17

_WORD_BYTES = (string.ascii_letters + string.digits).encode() + bytes(range(128, 256))
_BLANK, _LETTER, _MARK = 0, 1, 2
_CLASSES = bytes(_LETTER if byte in _WORD_BYTES else _BLANK if byte <= 32 else _MARK for byte in range(256))
_VALUES = bytes(0 if byte <= 32 else byte for byte in range(256)).lower()

_BASE = 0x4D007937
_POWERS = np.full(MAX_BYTES + 2, _BASE, np.uint32).cumprod(dtype=np.uint32)
_INVERSE_POWERS = np.full(MAX_BYTES + 2, pow(_BASE, -1, 2**32), np.uint32).cumprod(dtype=np.uint32)
_IS_LETTER = np.array(_LETTER, np.uint8)


def hash_tokens(data: bytes) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
    """Where each token starts, and its hash, which is the same wherever it stands. `data` must fit MAX_BYTES."""
    data = b" %b." % data  # The full stop marks where the last token ends.
    classes = np.frombuffer(data.translate(_CLASSES), np.uint8)
    edges = (classes[1:] > (classes[:-1] & _IS_LETTER)).nonzero()[0]
    # A polynomial in the token's bytes. Blanks add nothing, so a token may run on to the start of the next.
    terms = np.frombuffer(data.translate(_VALUES), np.uint8) * _POWERS[: len(data)]
    sums = np.add.accumulate(terms, 0, np.uint32, terms).take(edges)
    starts = edges[:-1]
    return starts, (sums[1:] - sums[:-1]) * _INVERSE_POWERS.take(starts)
