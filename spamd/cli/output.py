"""What commands print: tables, times and errors, safe to show whatever text they hold."""

import sys
import time
from collections.abc import Iterable, Sequence

from spamd.base.printable import printable


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns of numbers are set flush right."""
    lines = [list(headings), *([printable(str(cell)) for cell in row] for row in rows)]
    columns = []
    for column in zip(*lines, strict=True):
        numeric = all(cell.lstrip("+-").rstrip("%").replace(".", "").replace(",", "").isdigit() for cell in column[1:])
        width = max(map(len, column))
        columns.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in column])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def print_error(error: Exception) -> None:
    text = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
    print("spamd:", "\n".join(map(printable, text.split("\n"))), file=sys.stderr)
