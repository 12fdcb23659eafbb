"""Corpus indexes: `label path` lines, with paths relative to the index. A bad line is a SpamdError."""

import re
from pathlib import Path
from typing import NamedTuple

from spamd.errors import SpamdError
from spamd.files import read_text

# Spreadsheets save the two columns with a tab, comma or semicolon between them, and may quote them.
_LINE = re.compile(r'"?([^\s,;"]+)"?[\s,;]+"?([^\s,;"].*?)"?[\s,;]*')


class Entry(NamedTuple):
    label: str
    """In lower case."""
    path: Path
    line: int


def read_index(index: Path) -> list[Entry]:
    entries = []
    for number, line in enumerate(map(str.strip, read_text(index).splitlines()), 1):
        if line.startswith("#") or not line.strip(',;" \t'):
            continue
        match = _LINE.fullmatch(line)
        if not match:
            raise SpamdError(f"{index}:{number}: expected a label and a path, as in 'ham data/1.eml'")
        path = index.parent / match[2].replace("\\", "/")
        if not path.exists():
            raise SpamdError(f"{index}:{number}: there is no file {str(path)!r}; paths start at the index's folder")
        entries.append(Entry(match[1].lower(), path, number))
    if not entries:
        raise SpamdError(f"{index}: the index lists no files")
    return entries
