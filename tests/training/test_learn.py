import time

import pytest

from spamd.training.corrections import BATCH_SIZE, learn
from spamd.training.quotas import Refused
from spamd.training.samples import list_samples
from spamd.training.versions import roll_back
from tests.support.training import mail

ODD = mail("spam", 1, "pills")
PROBES = ODD, mail("spam", 2, "pills"), mail("ham", 500), mail("spam", 500)


def test_learns_from_stdin_before_any_retrain(site):
    done = site.run("learn", "--spam", "-", stdin=ODD)
    assert "learned as spam" in done.stdout and "stays quiet" in done.stdout
    assert site.counts() == (0, 1)


def test_a_correction_is_live_and_idempotent(trained):
    first = learn(trained.config, ODD, "spam", "test")
    assert first.outcome == "learned" and first.after > first.before
    assert trained.score(ODD).points == pytest.approx(first.after)
    again = learn(trained.config, ODD, "spam", "test")
    assert again.outcome == "unchanged" and again.before == again.after == pytest.approx(first.after)
    assert trained.model.version == 2 and trained.counts() == (100, 101)


def test_a_delivered_copy_undoes_the_opposite_label(trained):
    learn(trained.config, ODD, "ham", "test")
    as_ham = trained.naive_bayes(*PROBES)
    roll_back(trained.config)
    learn(trained.config, ODD, "spam", "test")
    delivered = b"Delivered-To: bob\nX-Spam-Flag: YES\n" + ODD.replace(b"\r", b"")
    assert "relabelled as ham" in trained.run("learn", "--ham", "-", stdin=delivered).stdout
    assert trained.counts() == (101, 100)
    assert trained.naive_bayes(*PROBES) == pytest.approx(as_ham)


def test_forgetting_is_exact_even_after_the_rules_change(make_site):
    rule = "rules:\n  - {name: OWN, regex: '[a-z]', score: 1}\n"
    site = make_site(rules=rule)
    site.retrain(range(50))
    before = site.naive_bayes(*PROBES)
    learn(site.config, ODD, "spam", "test")
    assert learn(make_site().config, ODD, None, "test").outcome == "forgotten"
    assert make_site(rules=rule).naive_bayes(*PROBES) == pytest.approx(before)
    assert site.counts() == (50, 50)
    assert learn(site.config, ODD, None, "test").outcome == "unchanged"


def test_bad_paths_do_not_stop_the_others(site, tmp_path):
    (tmp_path / "empty.eml").touch()
    done = site.run("learn", "--ham", tmp_path / "empty.eml", tmp_path / "missing", site.folder("ham", [1]), status=1)
    assert "empty.eml is empty" in done.stderr and "missing: No such file" in done.stderr
    assert site.counts() == (1, 0)


def test_one_rollback_undoes_a_whole_folder(trained):
    folder = trained.folder("spam", range(200, 205 + BATCH_SIZE))
    trained.run("learn", "--spam", folder, folder)
    assert trained.counts() == (100, 105 + BATCH_SIZE)
    assert roll_back(trained.config).version == 1 and trained.counts() == (100, 100)


def test_users_have_daily_caps(make_site, monkeypatch):
    config = make_site("training: {user_corrections_per_day: 2, all_users_corrections_per_day: 3}").config
    learn(config, mail("spam", 1), "spam", "spamc", "ann")
    learn(config, mail("spam", 1), None, "spamc", "ann")
    with pytest.raises(Refused, match="user_corrections_per_day"):
        learn(config, mail("spam", 2), "spam", "spamc", "ANN")
    learn(config, mail("spam", 2), "spam", "spamc", "")
    with pytest.raises(Refused, match="all_users"):
        learn(config, mail("spam", 3), "spam", "spamc", "made-up")
    learn(config, mail("spam", 3), "spam", "console")
    tomorrow = time.time() + 86401
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    learn(config, mail("spam", 4), "spam", "spamc", "ann")
    assert [sample.user for sample in list_samples(config)] == ["", None, "ann"]


def test_a_user_has_a_share_of_the_store(make_site, monkeypatch):
    site = make_site("training: {user_corrections_per_day: 2, user_share: 0.1}")
    site.retrain(range(13))
    now = time.time()
    for day in range(3):
        monkeypatch.setattr(time, "time", lambda day=day: now + day * 90000)
        learn(site.config, mail("spam", 100 + day), "spam", "spamc", "ann")
    with pytest.raises(Refused, match="user_share"):
        learn(site.config, ODD, "spam", "spamc", "ann")
    assert learn(site.config, mail("spam", 100), "ham", "spamc", "ann").outcome == "relabelled"


def test_a_user_cannot_overrule_the_admin(trained):
    learn(trained.config, ODD, "spam", "spamc", "ann")
    with pytest.raises(Refused, match="their own"):
        learn(trained.config, ODD, None, "spamc", "bob")
    learn(trained.config, ODD, "spam", "learn")
    for raw in (ODD, mail("spam", 1)):
        assert learn(trained.config, raw, "spam", "spamc", "ann").outcome == "unchanged"
        for label in ("ham", None):
            with pytest.raises(Refused, match="admin"):
                learn(trained.config, raw, label, "spamc", "ann")
    assert trained.counts() == (100, 101)


def test_a_user_cannot_undo_a_rollback(trained):
    learn(trained.config, ODD, "spam", "spamc", "ann")
    roll_back(trained.config)
    with pytest.raises(Refused, match="aside"):
        learn(trained.config, ODD, "spam", "spamc", "ann")
