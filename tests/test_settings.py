import os

import pytest

from spamd.config import load_config
from spamd.errors import SpamdError
from spamd.rules.loading import load_rules
from tests.support.tools import run_spamd

LAUGHS = "rules:\n  - name: A\n    score: 1\n    any:\n      - &a0 {phrase: x}\n" + "".join(
    f"      - &a{n + 1} {{any: [{', '.join([f'*a{n}'] * 9)}]}}\n" for n in range(9)
)


@pytest.mark.parametrize(
    ("settings", "rules", "words"),
    [
        ("treshold: {}", "", ["spamd.yaml:3", "did you mean 'thresholds'"]),
        ("thresholds:\n  tag: five", "", ["spamd.yaml:4", "number"]),
        ("thresholds: {tag: .nan}", "", ["spamd.yaml:3", "number"]),
        ("thresholds: {tag: 9, reject: 6}", "", ["spamd.yaml:3", "below tag"]),
        ("workers: 0", "", ["spamd.yaml:3", ">= 1"]),
        ("workers: 1\nworkers: 2", "", ["spamd.yaml:4", "twice"]),
        ("proxy: {listen: '0.0.0.0:10025'}", "", ["spamd.yaml:3", "allowed_clients"]),
        ("proxy:\n\tlisten: x", "", ["spamd.yaml:4", "tabs"]),
        ("subject_tag: [SPAM]", "", ["spamd.yaml:3", "quotes"]),
        ("subject_tag: true", "", ["spamd.yaml", "[SPAM]"]),
        ("", "blocklist:\n  senders:\n    - @example.top", ["rules.yaml:3", "quotes"]),
        ("", "blocklist:\n  senders:\n    - *@example.top", ["rules.yaml:3", "quotes"]),
        ("", "blocklist: {senders: [192.0.2.1]}", ["rules.yaml:1", "networks"]),
        ("", "blocklist: {networks: [192.0.2.300]}", ["rules.yaml:1", "not an IP address"]),
        ("", "rules:\n- {name: A, phrases: x, score: 1}", ["rules.yaml:2", "did you mean 'phrase'"]),
        ("", "rules:\n- {name: A, phrase: x}", ["rules.yaml:2", "no score"]),
        ("", "rules:\n- {phrase: x, score: 1}", ["rules.yaml:2", "'name' is missing"]),
        ("", "rules:\n- {name: A, regex: '(?=x)', score: 1}", ["rules.yaml:2", "lookaround"]),
        ("", "rules:\n- {name: A, phrase: x, in: subjct, score: 1}", ["rules.yaml:2", "did you mean 'subject'"]),
        ("", "rules:\n- {name: A, trait: link_at_feet, score: 1}", ["did you mean 'link_at_foot'"]),
        ("", "rules:\n- {name: GTUB, score: 1}", ["rules.yaml:2", "did you mean 'GTUBE'"]),
        ("", "rules:\n- {name: A, rule: A, score: 1}", ["rules.yaml:2", "circle"]),
        ("", "rules:\n- {name: A, phrase: x, score: 1}\n- {name: A, phrase: y, score: 1}", [":3", "already"]),
        pytest.param("", LAUGHS, ["aliases"], id="aliases"),
        pytest.param("", "rules: " + "[" * 100_000, ["nesting"], id="nesting"),
    ],
)
def test_mistakes_name_file_line_and_remedy(write_config, settings, rules, words):
    with pytest.raises(SpamdError) as error:
        load_rules(load_config(write_config(settings, rules)))
    assert [word for word in words if word not in str(error.value)] == [], error.value


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_config_as_people_save_it(tmp_path, encoding):
    text = (
        "# mine\r\n\r\nState_Dir: here\r\ndry_run: Yes\r\nthresholds: {tag: '6.5', reject: off}\r\nworkers:\xa0AUTO\r\n"
    )
    (tmp_path / "spamd.yaml").write_bytes(text.encode(encoding))
    config = load_config(tmp_path / "spamd.yaml")
    assert (config.state_dir, config.dry_run, config.workers) == (tmp_path / "here", True, "auto")
    assert (config.thresholds.tag, config.thresholds.reject) == (6.5, None)


def test_a_user_without_config_gets_the_xdg_state_folder(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr("spamd.config.root.SYSTEM_STATE", tmp_path / "absent")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert load_config(None).state_dir == tmp_path / "spamd-filter"


def test_rules_folder_skips_editors_leftovers(write_config, tmp_path):
    (tmp_path / "rules.d").mkdir()
    (tmp_path / "rules.d/a.YML").write_text("rules: [{name: MINE, phrase: x, score: 1}]")
    for name in (".a.yaml.swp", "a.yaml~", ".#a.yaml"):
        (tmp_path / "rules.d" / name).write_text("{{{")
    assert "MINE" in load_rules(load_config(write_config())).rules


def test_config_check_runs_examples(write_config):
    rule = "rules:\n- {name: A, phrase: win, score: 1, examples: {match: [WIN, {subject: win}], no_match: %s}}"
    assert "3 examples passed" in run_spamd("config", "check", "--config", write_config("", rule % "wind")).stdout
    failed = run_spamd("config", "check", "--config", write_config("", rule % "we win"), status=1)
    assert "rules.yaml:2: A matches its no_match example 'we win'" in failed.stderr


@pytest.mark.parametrize(
    ("written", "tag"), [("off", None), ("False", None), ("no", None), ("null", None), ("~", None), ("SPAM", "SPAM")]
)
def test_a_subject_tag_that_says_no_is_none(write_config, written, tag):
    assert load_config(write_config(f"subject_tag: {written}")).subject_tag == tag


@pytest.mark.parametrize("written", ["off", "Off", "no", "False"])
def test_off_in_any_spelling(write_config, written):
    assert load_config(write_config(f"thresholds: {{reject: {written}}}")).thresholds.reject is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rules: ~no-such-user/rules.yaml", "no home folder ~no-such-user"),
        ('rules: "a\\0b"', "expected a path"),
        ("proxy: {relay: 'maildir:~no-such-user/Maildir'}", "expected a next hop"),
        ("milter: {listen: 'unix:'}", "expected a path"),
    ],
)
def test_an_unusable_path_is_named_with_its_line(write_config, text, cause):
    with pytest.raises(SpamdError, match=rf"spamd.yaml:\d+: .*{cause}"):
        load_config(write_config(text))
