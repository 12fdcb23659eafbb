"""What the docs show must work as written."""

import re

import pytest

from docs.generate import pages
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


def test_generated_references_are_current():
    stale = [path.name for path, text in pages().items() if path.read_text() != text]
    assert stale == [], "run `make docs`"


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], target
