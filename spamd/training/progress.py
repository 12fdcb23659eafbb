"""Progress bars, for a person at a terminal only."""

import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def with_progress(steps: Iterable[T], doing: str, total: int | None = None, unit: str = "messages") -> Iterable[T]:
    if not sys.stderr.isatty():
        return steps
    from tqdm import tqdm

    return tqdm(steps, doing, total, leave=False, unit=f" {unit}")
