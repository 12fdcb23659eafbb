"""No slip delivers spam or loses work, and clearing the quarantine is one step. In headless Chromium."""

import os
import signal

import pytest
from playwright.sync_api import expect

from spamd.config import Config
from spamd.console.harm import harm_of
from spamd.rules.console_lists import parse_entry, read_entries
from spamd.rules.loading import load_rules
from tests.support.console import doubtful, press, running_site, sign_in
from tests.support.postfix import Postfix
from tests.support.sink import Sink


@pytest.mark.parametrize("has_script", [True, False])
def test_a_double_click_releases_one_message_at_most(visit, site, has_script):
    names = site.stock(4, f"Twice{has_script}")
    page = visit(site, java_script_enabled=has_script)
    page.goto(f"/quarantine?text=twice{has_script}")
    box = page.locator("td.action button").nth(1).bounding_box()
    spot = box["x"] + 10, box["y"] + 10
    page.mouse.dblclick(*spot)
    if has_script:
        expect(page.locator("#total")).to_contain_text("3 held")
    else:
        expect(page.locator("h1")).to_have_text("Release 1 message?")
    page.mouse.click(*spot)
    page.goto("/quarantine")
    assert [site.is_held(name) for name in names] == [True, True, not has_script, True]


def test_enter_on_a_tick_box_does_nothing_and_deleting_asks_first(page, site):
    kept, gone = site.stock(2, "Ticked")
    delivered = len(site.sink.messages)
    page.goto("/quarantine?text=ticked")
    page.get_by_label("Select Ticked 1").check()
    page.keyboard.press("Enter")
    page.get_by_label("All on this page").press("Enter")
    press(page, "Delete…")
    expect(page.locator("h1")).to_have_text("Delete 1 message?")
    expect(page.get_by_role("button", name="Release")).to_have_count(0)
    assert site.is_held(gone)
    press(page, "Delete")
    assert (site.is_held(kept), site.is_held(gone), len(site.sink.messages)) == (True, False, delivered)


def test_a_page_and_then_all_that_match_are_cleared_with_one_summary(page, site):
    site.stock(72, "Heap")
    [other] = site.stock(1, "Unrelated")
    page.goto("/quarantine?text=heap")
    page.get_by_role("link", name="Older").click()
    page.get_by_label("All on this page").check()
    press(page, "Delete…")
    press(page, "Delete")
    expect(page.get_by_role("status")).to_have_text("Deleted 22 messages.")
    expect(page.locator("#total")).to_contain_text("50 held")
    late = site.hold(doubtful("Heap, after the page was shown"))
    press(page, "Delete all…")
    expect(page.locator("h1")).to_have_text("Delete 50 messages?")
    press(page, "Delete")
    expect(page.get_by_role("status")).to_have_text("Deleted 50 messages.")
    assert site.is_held(other) and site.is_held(late)


def test_release_through_postfix_with_progress_and_while_it_is_down(visit, tmp_path):
    with (
        Sink() as mailbox,
        Postfix(mailbox.port) as postfix,
        running_site(tmp_path, relay=f"127.0.0.1:{postfix.port}") as site,
    ):
        names = site.stock(6, "Wanted")
        page = visit(site)
        page.goto("/quarantine")
        postfix.stop()
        press(page, "Release all")
        press(page, "Release")
        expect(page.get_by_role("alert").last).to_contain_text("Released 0 of 6 messages. Stopped with 3 untouched")
        assert all(map(site.is_held, names))
        postfix.start()
        master = int((postfix.folder / "queue/pid/master.pid").read_text())
        os.killpg(master, signal.SIGSTOP)
        try:
            press(page, "Release all")
            press(page, "Release")
            expect(page.locator("#progress")).to_contain_text("0 of 6 done")
        finally:
            os.killpg(master, signal.SIGCONT)
        expect(page.get_by_role("status")).to_have_text("Released 6 messages.")
        postfix.wait_until_empty()
    assert len({message.data.partition(b"Subject")[2] for message in mailbox.messages}) == len(mailbox.messages) == 6


def test_lists_ask_before_harm_and_keep_what_was_typed(page, site):
    site.stock(1, "Shows our domain", action="accept")
    page.goto("/lists")
    field = page.get_by_label("Address, domain")
    field.fill("spammer@spam.example")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    for entry in ("no such thing", "203.0.113.1-203.0.113.x", "example..com"):
        field.fill(entry)
        press(page, "Block")
        expect(page.get_by_role("alert")).to_contain_text(entry)
        expect(field).to_have_value(entry)
    for entry, button, harm in (("*@*", "Block", "every sender"), ("example.org", "Allow", "own domain")):
        page.goto("/lists")
        field.fill(entry)
        press(page, button)
        expect(page.locator(".question")).to_contain_text(harm)
        assert not read_entries(site.config)
    press(page, "Allow it anyway")
    assert read_entries(site.config) == {"@example.org": "allow"}


@pytest.mark.parametrize(
    ("entry", "is_harmful"),
    [
        *((entry, True) for entry in ("*@*.*", "*@*.com", "*@*.co.uk", "0.0.0.0/0", "::/0", "127.0.0.1", "gmail.com")),
        *((entry, True) for entry in ("boss@example.org", "*@*.example.org", "*@example.*")),
        *((entry, False) for entry in ("*@*.spam.example", "ann@gmail.com", "192.0.2.0/24", "notexample.org")),
    ],
)
def test_which_entries_are_harmful(entry, is_harmful):
    for kind in ("allow", "block"):
        assert bool(harm_of(parse_entry(entry), kind, Config(), ["example.org"])) == is_harmful


def test_a_mistake_in_a_search_or_scan_keeps_the_form(page):
    page.goto("/history?text=invoice&since=yesterday")
    expect(page.get_by_role("alert")).to_contain_text("Expected a date")
    expect(page.get_by_label("Since")).to_have_value("yesterday")
    page.goto("/scan")
    page.get_by_label("Message, with its headers").fill("Subject: Typed")
    page.get_by_label("Client's IP address").fill("nowhere")
    press(page, "Scan")
    expect(page.get_by_role("alert")).to_contain_text("IP address")
    expect(page.get_by_label("Message, with its headers")).to_have_value("Subject: Typed")


def test_an_ended_session_is_told_and_a_second_tab_leaves_the_first_working(page, site):
    [name] = site.stock(1, "Session")
    page.goto("/lists")
    second, third = page.context.new_page(), page.context.new_page()
    second.goto("/quarantine?text=session")
    third.goto("/")
    press(third, "Sign out")
    second.locator("td.action button").click()
    expect(second.get_by_role("alert")).to_contain_text("not carried out")
    sign_in(second, site)
    expect(second.get_by_role("status")).to_contain_text("not carried out")
    assert second.url.endswith("/quarantine?text=session") and site.is_held(name)
    sign_in(third, site)
    page.get_by_label("Address, domain").fill("late@late.example")
    press(page, "Block")
    expect(page.get_by_role("status")).to_contain_text("now on the blocklist")


def test_the_advice_on_lowering_a_rule_can_be_pasted(page, site, tmp_path):
    name = site.hold(doubtful("Lowered"))
    page.goto(f"/messages/{name}")
    advice = tmp_path / "advice.yaml"
    advice.write_text(page.locator("details", has_text="Lower the rules").locator("pre").text_content())
    assert load_rules(site.config, [advice]).rules["DOUBTFUL"].score == 4.5
