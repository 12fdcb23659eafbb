"""Reads the word lists in data/, each when it is first needed."""

from functools import cache
from pathlib import Path

_FOLDER = Path(__file__).with_name("data")


def lines(name: str) -> list[str]:
    text = (_FOLDER / f"{name}.txt").read_text(encoding="utf-8")
    return [line for line in text.splitlines() if line and not line.startswith("#")]


@cache
def words(name: str) -> frozenset[str]:
    return frozenset(" ".join(lines(name)).split())
