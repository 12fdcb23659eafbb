"""Converts a set of .cf files into the text of a config file and a rules file, both known to load."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from spamd.admin.importing import Unconvertible
from spamd.admin.importing.reading import Line, Reader
from spamd.admin.importing.rules import RULE_KEYS, Rules
from spamd.admin.importing.settings import Settings
from spamd.config import Config
from spamd.config.yamlfile import parse_yaml
from spamd.errors import SpamdError
from spamd.rules.loading import load_rules
from spamd.rules.ruleset import RuleSet
from spamd.rules.schema import RulesFile

_HEADING = "# Converted from SpamAssassin by spamd import-spamassassin.\n"
_REJECT_NOTE = "# SpamAssassin itself refuses no mail, so reject is off. Give it a score, such as 15, to refuse spam.\n"
_OTHER_FINDINGS = (
    "ALLOWLISTED",
    "BLOCKLISTED",
    "MODEL_STARTER",
    "MODEL_NB",
    "MODEL_MARGIN",
    "RELEASED",
    "SCAN_INCOMPLETE",
    "USER_SAYS_HAM",
    "USER_SAYS_SPAM",
)


class Conversion(NamedTuple):
    config: str
    rules: str
    lines: int
    left_out: dict[Line, str]
    """With the reason, in the order of reading."""
    rules_read: int
    names: dict[str, str]
    """Each converted rule's name here, by its name in SpamAssassin."""


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def convert(paths: Iterable[Path]) -> Conversion:
    lines = list(Reader().read(paths))
    if not lines:
        raise SpamdError("there are no settings or rules in these files; name local.cf, or the folder that holds it")
    settings, rules = Settings(), Rules({*load_rules(Config()).rules, *_OTHER_FINDINGS})
    reasons = {line: line.obstacle for line in lines if line.obstacle}
    for line in lines:
        if line.key in RULE_KEYS and (not line.obstacle or (line.is_in_doubt and line.key != "describe")):
            rules.add(line)
        elif not line.obstacle:
            if line.key == "use_bayes":
                rules.score_set = 1 if line.value.lower() in ("0", "no") else 3
            try:
                settings.apply(line.key, line.value)
            except Unconvertible as why:
                reasons[line] = str(why)
    reasons = rules.convert() | reasons
    rules_text = _HEADING + _dump(settings.lists() | {"rules": list(rules.converted.values())})
    _try_loading(rules_text)
    return Conversion(
        config=_HEADING + _REJECT_NOTE + _dump(settings.config()),
        rules=rules_text,
        lines=len(lines),
        left_out={line: reasons[line] for line in lines if line in reasons},
        rules_read=len(rules.defined),
        names={name: rule["name"] for name, rule in rules.converted.items()},
    )


def _dump(content: dict[str, Any]) -> str:
    return yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)


def _try_loading(text: str) -> None:
    file = parse_yaml(text, Path("the converted rules"), RulesFile)
    RuleSet({rule.name: rule for rule in file.rules})
