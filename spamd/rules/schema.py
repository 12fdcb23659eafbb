"""The shape of a rules file. Each key's docstring is its entry in the generated reference."""

import re
from pathlib import Path
from typing import Self

from msgspec import Struct, field

from spamd.config.policy import SenderList
from spamd.config.values import Count
from spamd.rules.fields import FieldName


class RuleName(str):
    """Goes into headers and logs, so it is kept to letters, digits and underscores."""

    __slots__ = ()

    @classmethod
    def parse(cls, text: str, folder: Path | None = None) -> Self:
        if not re.fullmatch(r"[A-Za-z0-9_]{1,64}", text):
            raise ValueError(f"{text!r} cannot name a rule; use up to 64 letters, digits and underscores")
        return cls(text)


class Condition(Struct, frozen=True):
    """When it has several of `phrase`, `regex`, `trait`, `rule`, `all`, `any` and `not`, all must hold."""

    phrase: tuple[str, ...] = ()
    """Any of these, as whole words, however they are cased, spaced, accented or disguised."""
    regex: tuple[str, ...] = ()
    """Any of these RE2 patterns. Case is ignored unless a pattern starts with `(?-i)`; `^` and `$` match at lines."""
    fields: tuple[FieldName, ...] = field(name="in", default=())
    """Where `phrase` and `regex` look. The default is that of the enclosing condition, or else subject and body."""
    folded: bool = False
    """Match `regex` against the text as phrases see it: lower case, single spaces, no accents or look-alikes."""
    min_count: Count = 1
    """How many times `phrase` or `regex` must match."""
    trait: tuple[str, ...] = ()
    """Any of these facts about the message's structure or sender."""
    rule: tuple[RuleName, ...] = ()
    """Any of these other rules."""
    all: "tuple[Condition, ...]" = ()
    """Conditions that must all hold."""
    any: "tuple[Condition, ...]" = ()
    """Conditions of which one must hold."""
    at_least: Count = 1
    """How many of `any` must hold."""
    none: "tuple[Condition, ...]" = field(name="not", default=())
    """Conditions of which none may hold."""
    where: str = ""

    @property
    def is_empty(self) -> bool:
        return not (self.phrase or self.regex or self.trait or self.rule or self.all or self.any or self.none)


class Example(Struct, frozen=True):
    """A small message. Plain text in its place goes into the first field that the rule looks at."""

    author: str = field(name="from", default="sender@example.com")
    """The From header."""
    subject: str = "Example"
    """The Subject header."""
    headers: dict[str, str] = field(default_factory=dict)
    """Further headers. An empty value removes one that examples have by default."""
    body: str = ""
    """Plain text."""
    html: str = ""
    """HTML."""
    attachment: tuple[str, ...] = ()
    """Names of attached files."""
    trait: tuple[str, ...] = ()
    """Traits to take as given, such as the results of sender checks."""


class Examples(Struct, frozen=True):
    match: tuple[str | Example, ...] = ()
    """Examples that the rule must match."""
    no_match: tuple[str | Example, ...] = ()
    """Examples that it must not match."""


class Rule(Condition, frozen=True, kw_only=True):
    name: RuleName
    """With a condition, it replaces a built-in rule of that name. Without one, it rescores or turns off that rule."""
    score: float | None = None
    """Points to add. A rule that scores 0, or whose name starts with `_`, only serves other rules."""
    enabled: bool = True
    """False turns the rule off, for other rules too."""
    description: str = ""
    """Shown with the finding."""
    examples: Examples = Examples()
    """`spamd config check` runs these."""


class RulesFile(Struct, frozen=True):
    blocklist: SenderList = SenderList()
    """Senders to reject."""
    allowlist: SenderList = SenderList()
    """Senders to accept."""
    rules: tuple[Rule, ...] = ()
    """Scored rules."""
