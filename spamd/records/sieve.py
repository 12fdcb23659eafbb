"""A bitmap of the three- and four-byte sequences in a text, which tells at a glance that a word is not in it."""

_BITS = 17  # A thousand messages set under half of them.
_MULTIPLIER = 2654435761  # Knuth's multiplicative hash. Both are part of the stored format.


def make_sieve(text: bytes) -> bytes:
    import numpy as np  # Searching does without it.

    grams = np.ndarray(len(text), "<u4", text + bytes(3), strides=1)
    marks = np.zeros(2**_BITS, bool)
    for keys in (grams, grams & 0xFFFFFF):
        marks[(keys * np.uint32(_MULTIPLIER)) >> (32 - _BITS)] = True
    return np.packbits(marks, bitorder="little").tobytes()


def bits_of(needle: bytes) -> set[int]:
    """Those that a text with `needle` in it has set."""
    grams = [int.from_bytes(needle[start : start + 4], "little") for start in range(len(needle) - 2)]
    return {(gram * _MULTIPLIER) % 2**32 >> (32 - _BITS) for gram in grams}


def has_bits(sieve: bytes, bits: set[int]) -> bool:
    return all(sieve[bit >> 3] >> (bit & 7) & 1 for bit in bits)
