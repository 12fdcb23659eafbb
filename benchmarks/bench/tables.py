"""Markdown output."""

from typing import NamedTuple


class Target(NamedTuple):
    """A bound on a ratio."""

    bound: float
    is_ceiling: bool = False

    def cells(self, ratio):
        """The ratio, the target, and whether it is met. The ratio is None where a peer is missing."""
        target = f"{'≤' if self.is_ceiling else '≥'} {self.bound:g}×"
        if ratio is None:
            return ["", target, ""]
        is_met = ratio <= self.bound if self.is_ceiling else ratio >= self.bound
        return [f"{ratio:.2f}×", target, "met" if is_met else f"**missed** by {abs(ratio / self.bound - 1):.0%}"]


def print_table(title, heading, rows):
    print(f"### {title}\n")
    for row in (heading, ["---"] * len(heading), *rows):
        print("| " + " | ".join([*map(str, row), *[""] * (len(heading) - len(row))]) + " |")
    print(flush=True)


def duration(seconds):
    if seconds >= 1:
        return f"{seconds:.2f} s"
    if seconds >= 0.01:
        return f"{seconds * 1e3:.0f} ms"
    return f"{seconds * 1e6:,.0f} µs"


def size_text(size):
    return f"{size / 1e6:g} MB" if size >= 1e6 else f"{size / 1e3:g} KB"
