"""`spamd whatif`."""

import json

import pytest

from spamd.config import load_config
from spamd.training.corrections import learn
from tests.support.tools import make_mail, run_spamd

RULES = "rules: [{name: PRIZE, phrase: prize, score: 6}, {name: OFFER, phrase: offer, score: 3}]"
SAMPLES = {"Prize draw": "spam", "Special offer": "spam", "Job offer": "ham", "Lunch": "ham"}


@pytest.fixture
def whatif(write_config):
    path = write_config("builtin_rules: false", RULES)
    for subject, label in SAMPLES.items():
        learn(load_config(path), make_mail(subject, subject, message_id=f"<{len(subject)}@x>"), label, "test")
    return lambda *arguments, status=0: run_spamd("whatif", "--config", path, *arguments, status=status)


def changes(done):
    lines = map(json.loads, done.stdout.splitlines())
    return [(line["subject"], line["before"]["action"], line["after"]["action"], line["causes"]) for line in lines]


def test_a_lower_threshold_shows_ham_first(whatif):
    expected = [("Job offer", "accept", "tag", {}), ("Special offer", "accept", "tag", {})]
    assert changes(whatif("--tag", 3, "--json")) == expected
    assert "Ham: 1 worse, 0 better" in whatif("--tag", 3).stdout


def test_a_candidate_is_added_or_stands_in_and_nothing_changes(whatif, tmp_path):
    (tmp_path / "draft").mkdir()
    added, same_name = tmp_path / "draft/new.yaml", tmp_path / "draft/rules.yaml"
    for path in (added, same_name):
        path.write_text("rules: [{name: OFFER, phrase: special offer, score: 5}]")
    model = (tmp_path / "state").glob("model*")
    stamps = {path: path.stat().st_mtime_ns for path in model if path.is_file()}
    caught = ("Special offer", "accept", "tag", {"OFFER": 2})
    assert changes(whatif("--rules", added, "--json")) == [caught]
    both = [("Prize draw", "tag", "accept", {"PRIZE": -6}), caught]
    assert changes(whatif("--rules", same_name, "--json")) == both
    assert changes(whatif("--rules", added, "--instead-of", tmp_path / "rules.yaml", "--json")) == both
    assert stamps and stamps == {path: path.stat().st_mtime_ns for path in stamps}


def test_mistakes_are_named(whatif, tmp_path):
    (tmp_path / "bad.yaml").write_text("rules: [{name: X, phrse: y}]")
    assert "bad.yaml:1" in whatif("--rules", tmp_path / "bad.yaml", status=1).stderr
    assert "below tag" in whatif("--tag", 20, status=1).stderr
    assert "say what to try" in whatif(status=1).stderr


def test_an_empty_store_is_no_proof(write_config):
    assert "no stored samples" in run_spamd("whatif", "--tag", 3, "--config", write_config(), status=1).stderr
