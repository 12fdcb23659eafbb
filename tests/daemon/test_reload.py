import re
import shutil
from pathlib import Path

import pytest

from spamd.config import load_config
from spamd.rules.console_lists import set_entry
from tests.support.tools import GTUBE, free_port, make_mail, wait_until


def rename(path, data):
    (draft := path.with_name("draft")).write_bytes(data)
    draft.replace(path)


def save_as_an_editor(path, data):
    backup = path.rename(path.with_name(f"{path.name}~"))
    path.write_bytes(data)
    backup.unlink()


def copy_in_place(path, data):
    path.write_bytes(data)


def swap_symlink(path, data):
    (folder := path.parent / f"release-{hash(data)}").mkdir()
    (folder / path.name).write_bytes(data)
    (link := path.with_name("link")).symlink_to(folder / path.name)
    link.replace(path)


def install_model(site, data):
    site.state.mkdir(exist_ok=True)
    rename(site.model, data)


@pytest.mark.parametrize("replace", [rename, save_as_an_editor, copy_in_place, swap_symlink])
def test_each_way_of_replacing_a_file_reaches_an_open_connection(site, models, replace):
    blocked = site.folder / "blocked.txt"
    blocked.write_text("")
    site.rules.write_text(site.rule("OLD"))
    install_model(site, models[0])
    site.start()
    client = site.connect()
    assert "OLD" in site.send(client=client)

    replace(site.rules, (site.rule("NEW", score=30) + "blocklist: {files: [blocked.txt]}").encode())
    replace(site.model, models[1])
    site.wait_for_verdict("action=reject model=2 .*NEW", client)
    replace(site.config, site.config.read_bytes() + b"dry_run: true\n")
    site.wait_for_verdict("dry_run=yes", client)
    replace(blocked, b"alice@example.com\n")
    site.wait_for_verdict("BLOCKLISTED", client)


def test_a_folder_swapped_behind_a_symlink(site):
    for name in ("ONE", "TWO"):
        (site.folder / name).mkdir()
        (site.folder / name / "rules.yaml").write_text(site.rule(name))
    (site.folder / "..data").symlink_to("ONE")
    site.rules.symlink_to("..data/rules.yaml")
    site.start()
    (site.folder / "..next").symlink_to("TWO")
    (site.folder / "..next").replace(site.folder / "..data")
    shutil.rmtree(site.folder / "ONE")
    site.wait_for_verdict("findings=TWO")


def test_rule_files_that_appear_and_disappear(site):
    site.start()
    site.rules.write_text(site.rule("BESIDE"))
    site.wait_for_verdict("BESIDE")
    (site.folder / "rules.d").mkdir()
    (site.folder / "rules.d/more.yaml").write_text(site.rule("INSIDE"))
    site.wait_for_verdict("INSIDE")
    site.rules.unlink()
    (site.folder / "rules.d/more.yaml").unlink()
    site.wait_for_verdict("findings=-")


def test_sighup_reloads_every_worker(site):
    site.configure("workers: 2")
    daemon = site.start()
    workers = daemon.workers
    site.rules.write_text(site.rule("NEW"))
    daemon.reload()
    assert all("NEW" in site.send() for _ in range(10))
    assert daemon.workers == workers


def test_no_process_keeps_a_replaced_model(site, models):
    install_model(site, models[0])
    daemon = site.start()
    site.wait_for_verdict("model=1")
    install_model(site, models[1])
    site.wait_for_verdict("model=2")

    def copies():
        maps = "".join(Path(f"/proc/{pid}/maps").read_text() for pid in (daemon.pid, *daemon.workers))
        return set(re.findall(r"(\d+) +/memfd:spamd-model", maps))

    wait_until(lambda: len(copies()) == 1, what="the first model to be unmapped")


def test_bad_rules_keep_the_last_good_ones_and_block_neither_model_nor_config(site, models):
    site.rules.write_text(site.rule("GOOD"))
    daemon = site.start()
    site.rules.write_text("rules:\n  - {name: HALF, phra")
    assert f"{site.rules}:" in daemon.wait_for_log("error: rules not loaded")
    install_model(site, models[0])
    site.configure("dry_run: true")
    site.wait_for_verdict("dry_run=yes model=1 .*GOOD")
    wait_until(lambda: site.status.model == 1)
    assert "rules.yaml:" in site.status.error

    site.rules.write_text(site.rule("MENDED"))
    site.wait_for_verdict("MENDED")
    wait_until(lambda: site.status.error is None)


@pytest.mark.parametrize("kept", [0, 1000])
def test_a_model_cut_short_in_place_is_refused_and_blocks_no_rules(site, models, kept):
    install_model(site, models[0])
    daemon = site.start()
    workers = daemon.workers
    score = site.send().split("score=")[1].split()[0]
    site.model.write_bytes(models[1][:kept])
    assert f"{site.model}: the mail model is truncated" in daemon.wait_for_log("model not loaded.*keeping version 1")
    assert f"score={score} " in site.send()
    site.rules.write_text(site.rule("NEW"))
    site.wait_for_verdict("model=1 .*NEW")
    assert daemon.workers == workers


@pytest.mark.parametrize("text", ["", "thresholds: {tga: 3}", "proxy: {listen: "])
def test_a_bad_config_keeps_the_last_good_one_and_blocks_no_rules(site, text):
    site.rules.write_text(site.rule("OLD"))
    daemon = site.start()
    site.config.write_text(text)
    daemon.wait_for_log("config not loaded")
    site.rules.write_text(site.rule("NEW"))
    site.wait_for_verdict('outcome="250.*NEW')


def test_refused_rules_load_once_the_list_that_they_name_exists(site):
    daemon = site.start()
    site.rules.write_text("blocklist: {files: [blocked.txt]}")
    daemon.wait_for_log("rules not loaded.*blocked.txt")
    (site.folder / "blocked.txt").write_text("@example.com")
    site.wait_for_verdict("BLOCKLISTED")


def test_settings_that_need_a_restart_are_named_and_the_rest_applies(site):
    daemon = site.start()
    site.configure("workers: 2\ndry_run: true", listen=f"127.0.0.1:{free_port()}")
    daemon.wait_for_log("restart spamd to apply the change to workers, proxy.listen$")
    assert "dry_run=yes" in site.send()
    assert len(daemon.workers) == 1
    wait_until(lambda: site.status.needs_restart == ("workers", "proxy.listen"))


def test_a_message_half_sent_survives_a_retrain_and_a_reload(site):
    daemon = site.start()
    client = site.connect()
    client.mail("alice@example.com")
    client.rcpt("bob@example.org")
    assert client.docmd("DATA")[0] == 354
    client.send(make_mail())
    site.retrain()
    daemon.wait_for_log("reloaded the model: version 1")
    daemon.reload()
    client.send(b"The end.\r\n.\r\n")
    assert client.getreply()[0] == 250
    assert b"The end." in site.delivered[0]


def test_a_config_that_has_lost_its_mode_still_bounces_nothing(site):
    site.configure(proxy="mode: after-queue")
    daemon = site.start()
    site.configure()
    daemon.wait_for_log("restart spamd to apply the change to proxy.mode$")
    daemon.reload()
    assert "action=tag" in site.send(make_mail(GTUBE))


@pytest.mark.parametrize("name", ["rules.yaml", "blocked.txt", "own.txt"])
def test_a_file_cut_to_nothing_is_refused_and_one_emptied_on_purpose_is_not(site, name):
    (site.folder / "blocked.txt").write_text("a@bad.example")
    (site.folder / "own.txt").write_text("b@bad.example")
    site.rules.write_text("blocklist: {files: blocked.txt}")
    site.configure("recipients: {bob@example.org: {blocklist: {files: own.txt}}}")
    daemon, sender = site.start(), "b@bad.example" if name == "own.txt" else "a@bad.example"
    (site.folder / name).write_text("")
    daemon.wait_for_log(f"{name} has no bytes.*on purpose")
    assert "BLOCKLISTED" in site.send(sender=sender)
    (site.folder / name).write_text("# none")
    wait_until(lambda: "BLOCKLISTED" not in site.send(sender=sender))


def test_the_consoles_entries_go_live_while_the_rules_are_refused(site):
    site.rules.write_text(site.rule("FIRST"))
    daemon = site.start()
    site.rules.write_text("rules: [")
    daemon.wait_for_log("rules not loaded")
    set_entry(load_config(site.config), "alice@example.com", "block")
    site.wait_for_verdict("BLOCKLISTED.*FIRST")
