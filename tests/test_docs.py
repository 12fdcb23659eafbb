"""What the docs show must work as written."""

import re

import pytest

from spamd.config import load_config
from spamd.rules.examples import failed_examples
from spamd.rules.loading import load_rules
from tests.support.tools import ROOT, run_spamd


def test_example_config_is_valid():
    assert "examples passed" in run_spamd("config", "check", "--config", ROOT / "config/spamd.yaml").stdout


@pytest.mark.parametrize("block", re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/rules.md").read_text(), re.DOTALL))
def test_yaml_in_the_rules_page(write_config, block):
    settings, rules = (block, "") if block.startswith("recipients") else ("", block)
    loaded = load_rules(load_config(write_config(f"builtin_rules: false\n{settings}", rules)))
    assert list(failed_examples(loaded, loaded.rules)) == []
