"""Runs every phrase and regex of a rule set over a message, one pass for each field that a rule looks at."""

from collections import Counter, defaultdict

from msgspec import Struct

from spamd.message.model import Message
from spamd.rules.fields import HEADER_PREFIX, OTHER_TEXT, field_text, folded_field
from spamd.rules.patterns import Phrases, Regexes, count_matches


class Term(Struct, frozen=True, eq=False):
    """One `phrase` or `regex` key of a rule."""

    fields: frozenset[str]
    min_count: int


_Repeats = list[tuple[Term, str, int]]
"""How often a Term with a `min_count` matched in a field."""


class _RegexSearch:
    """The regexes of one field."""

    def __init__(self) -> None:
        self.regexes = Regexes()
        self.terms: list[tuple[Term, str]] = []

    def find(self, text: bytes, name: str, found: dict[object, str | bool], repeats: _Repeats) -> None:
        for number in self.regexes.find(text):
            term, pattern = self.terms[number]
            if term.min_count == 1:
                found.setdefault(term, True)
            else:
                repeats.append((term, name, count_matches(pattern, text, term.min_count)))


class TextSearch:
    def __init__(self) -> None:
        self._phrases = Phrases()
        self._phrase_terms: dict[int, list[tuple[Term, str]]] = defaultdict(list)
        self._phrase_fields: set[str] = set()
        self._regexes: dict[tuple[str, bool], _RegexSearch] = {}

    def add_phrases(self, phrases: tuple[str, ...], fields: tuple[str, ...], min_count: int) -> Term:
        term = _term(fields, min_count)
        self._phrase_fields |= term.fields
        for number, phrase in {self._phrases.add(phrase): phrase for phrase in phrases}.items():
            self._phrase_terms[number].append((term, phrase))
        return term

    def add_regexes(self, patterns: tuple[str, ...], fields: tuple[str, ...], min_count: int, folded: bool) -> Term:
        term = _term(fields, min_count)
        for name in term.fields - {OTHER_TEXT}:
            search = self._regexes.setdefault((name, folded), _RegexSearch())
            for pattern in patterns:
                search.regexes.add(pattern)
                search.terms.append((term, pattern))
        return term

    def compile(self) -> None:
        self._phrases.compile()
        for (name, folded), entry in list(self._regexes.items()):
            entry.regexes.compile()
            if name == "body":
                self._regexes[OTHER_TEXT, folded] = entry
        names = sorted(self._phrase_fields | {name for name, _ in self._regexes})
        self._plan = [
            (
                name,
                name.removeprefix(HEADER_PREFIX) if name.startswith(HEADER_PREFIX) else None,
                name in self._phrase_fields,
                self._regexes.get((name, True)),
                self._regexes.get((name, False)),
            )
            for name in names
        ]

    def run(self, message: Message, found: dict[object, str | bool]) -> None:
        """Adds each Term that holds to `found`, with the phrase that matched, or else True."""
        repeats: _Repeats = []
        present_headers = message.headers.fields
        for name, header, has_phrases, on_folded, on_text in self._plan:
            if header and header not in present_headers:
                continue
            if (has_phrases or on_folded) and (folded := folded_field(message, name)):
                if has_phrases:
                    self._find_phrases(folded, name, found, repeats)
                if on_folded:
                    on_folded.find(folded, name, found, repeats)
            if on_text and ((text := field_text(message, name)) or header):
                on_text.find(text.encode(errors="replace").replace(b"\r", b""), name, found, repeats)
        if repeats:
            _add_repeated(repeats, found)

    def _find_phrases(self, folded: bytes, name: str, found: dict[object, str | bool], repeats: _Repeats) -> None:
        numbers = self._phrases.find(folded)
        for number in dict.fromkeys(numbers):
            for term, phrase in self._phrase_terms[number]:
                if name not in term.fields:
                    continue
                if term.min_count == 1:
                    found.setdefault(term, phrase)
                else:
                    repeats.append((term, name, numbers.count(number)))


def _term(fields: tuple[str, ...], min_count: int) -> Term:
    return Term(frozenset((*fields, OTHER_TEXT) if "body" in fields else fields), min_count)


def _add_repeated(repeats: _Repeats, found: dict[object, str | bool]) -> None:
    counts: dict[Term, Counter[str]] = defaultdict(Counter)
    for term, name, count in repeats:
        counts[term][name] += count
    for term, by_field in counts.items():
        if by_field.total() - min(by_field["body"], by_field[OTHER_TEXT]) >= term.min_count:
            found[term] = True
