"""Has glibc's allocator give freed memory back to the system. With another C library it does nothing."""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # mallopt(3)
_LARGE_BYTES = 2**22

_libc = ctypes.CDLL(None)
_is_glibc = hasattr(_libc, "malloc_trim")


def keep_no_large_blocks() -> None:
    """Left to itself, glibc keeps freed blocks of up to 32 MB, and one large message adds to the next one's peak."""
    if _is_glibc:
        _libc.mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
        _libc.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE_BYTES)


def trim() -> None:
    """For the free pages between blocks that are in use. It takes up to a millisecond."""
    if _is_glibc:
        _libc.malloc_trim(0)
