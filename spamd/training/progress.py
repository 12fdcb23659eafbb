"""Progress bars, for a person at a terminal only."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def with_progress(messages: Iterable[T], doing: str, total: int | None = None) -> Iterable[T]:
    if not sys.stderr.isatty():
        return messages
    from tqdm import tqdm

    return tqdm(messages, doing, total, leave=False, unit=" messages")
