"""Several hosts with one PostgreSQL database."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from spamd.daemon.learning import Learner
from spamd.training.backlog import waiting_files
from spamd.training.corrections import learn
from spamd.training.examples import rules_only
from spamd.training.merging import merge_samples
from spamd.training.samples import Selection, list_samples, remove_samples, restore_samples
from spamd.training.users import learn_from_user
from spamd.training.versions import list_versions, roll_back
from tests.support.daemon import Daemon
from tests.support.tools import free_port, wait_until
from tests.support.training import Site, mail


@pytest.fixture
def host(tmp_path, shared_database):
    def make(name, settings=shared_database):
        (tmp_path / name).mkdir(exist_ok=True)
        path = tmp_path / name / "spamd.yaml"
        path.write_text(
            f"state_dir: state\nbuiltin_rules: false\ndns: {{enabled: false}}\nworkers: 1\nproxy: {{listen: off}}\n"
            f"spamc: {{listen: '127.0.0.1:{free_port()}'}}\n{settings}"
        )
        return Site(path)

    return make


def test_hosts_take_turns_at_every_kind_of_change(host):
    one, other = host("one"), host("other")
    with Daemon(host("third").path) as daemon:
        one.retrain(range(20))
        learn(other.config, mail("ham", 1), "spam", "learn")
        learn_from_user(rules_only(one.config), mail("spam", 50), "spam", "ann")
        daemon.wait_for_log("version 3")
        assert one.counts() == (19, 22)
        assert roll_back(other.config, 1).set_aside == 2 and other.counts() == (20, 20)
    restore_samples(one.config, Selection(source="le*"))
    remove_samples(other.config, Selection(ids=(3, 4), label="ham"))
    assert other.counts() == (17, 21)
    assert not (one.config.state_dir / "samples.db").exists()


def test_users_corrections_outlast_the_database_and_a_restart(host, postgres):
    site = host("one")

    async def correct_while_down():
        learner = Learner(lambda: rules_only(site.config))
        for raw, label in ((mail("ham", 1), "spam"), (b"", "spam"), (mail("ham", 1), "ham")):
            assert await learner.learn(raw, label, "ann")
        await learner.close()

    async def restart():
        (learner := Learner(lambda: rules_only(site.config))).resume()
        await asyncio.to_thread(wait_until, lambda: not waiting_files(site.config.state_dir))
        await learner.close()

    postgres.stop()
    asyncio.run(correct_while_down())
    postgres.start()
    asyncio.run(restart())
    assert site.counts() == (1, 0)


def test_only_one_nightly_retrain_runs(host):
    hosts = [host(name) for name in "abc"]
    hosts[0].retrain(range(10))
    with ThreadPoolExecutor() as pool:
        shown = list(pool.map(lambda site: site.run("retrain").stdout, hosts[:2]))
    shown.append(hosts[2].run("retrain").stdout)
    assert sum("has just retrained" in text for text in shown) == 2
    assert "version 3 is live" in hosts[2].run("retrain", "--force").stdout


def test_state_folders_move_in_and_merge_once(host):
    first, second, shared = host("first", ""), host("second", ""), host("shared")
    first.retrain(range(10))
    learn_from_user(rules_only(first.config), mail("spam", 50), "spam", "ann")
    second.retrain(range(5, 15))
    learn(second.config, mail("ham", 6), "spam", "learn")
    assert merge_samples(first.config, shared.config) == 21
    assert list_versions(shared.config) == list_versions(first.config) and shared.counts() == (10, 11)
    assert list_samples(shared.config) == list_samples(first.config)
    assert merge_samples(second.config, shared.config) == 10 and shared.counts() == (14, 17)
    for old in (first, second):
        assert merge_samples(old.config, replace(shared.config, state_dir=old.config.state_dir)) == 0
    assert shared.model.version == 3 == list_versions(shared.config)[0].number
    assert roll_back(shared.config, 1).version == 1 and shared.counts() == (10, 10)
