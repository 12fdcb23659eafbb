"""The admin's main flows, in headless Chromium."""

from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.console import CHROMIUM_FLAGS, RULES, doubtful
from tests.support.tools import CORPORA, make_mail, require, wait_until

PAGES = ["/", "/?span=month", "/history", "/quarantine", "/scan", "/rules", "/lists", "/model"]
MARKUP = '"><img src=/seen onerror=alert(1)><script>alert(1)</script>{{7*7}}'


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        yield playwright.chromium.launch(executable_path=require("chromium"), args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser, site):
    """Signed in. No page may break the content security policy, fail, or load anything but our own two files."""
    page, problems, loaded = browser.new_page(base_url=site.url), [], set()
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or loaded.add(request.url))
    page.goto("/")
    page.get_by_label("Token").fill(site.token)
    press(page, "Sign in")
    yield page
    page.close()
    assert not problems
    assert loaded <= {f"{site.url}/console.css", f"{site.url}/icon.svg"}


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).first.click()


def open_message(page, site, subject):
    page.goto(f"/messages/{site.recorded(subject=subject)[0]['id']}")


def test_find_explain_and_release(page, site):
    site.hold(doubtful("季度报告 draft"))
    site.recorded(subject="draft")
    page.get_by_label("Find a message").fill("报告")
    page.keyboard.press("Enter")
    page.wait_for_url("**/history?*")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert "季度报告 draft" in Path(download.value.path()).read_text()
    page.get_by_role("link", name="季度报告 draft").click()
    expect(page.locator(".findings")).to_contain_text("Makes a doubtful offer")
    press(page, "Release and learn as ham")
    expect(page.get_by_role("status")).to_contain_text(["Released to bob@example.org", "Learned as ham"])
    assert site.sink.messages[-1].data == doubtful("季度报告 draft")


def test_delete_selected_mail_after_confirming(page, site):
    gone, kept = site.hold(doubtful("Unwanted")), site.hold(doubtful("Undecided"))
    page.goto("/quarantine")
    page.get_by_label("Select Unwanted").check()
    page.get_by_role("button", name="Delete…").click()
    press(page, "Delete")
    assert [site.api("GET", f"/quarantine/{name}").status for name in (gone, kept)] == [404, 200]


def test_block_a_sender_and_take_it_back(page, site):
    raw = make_mail(subject="Pestering", author="pest@pests.example")
    site.send(raw)
    open_message(page, site, "Pestering")
    press(page, "Block pest@pests.example")
    wait_until(lambda: site.send(raw).startswith("550"))
    assert "BLOCKLISTED" in site.run("check", stdin=raw).stdout
    page.goto("/lists")
    press(page, "Remove pest@pests.example")
    wait_until(lambda: site.send(raw).startswith("250"))
    page.get_by_label("Address, domain").fill("no such thing")
    press(page, "Allow")
    expect(page.get_by_role("alert")).to_contain_text("is not an address")


def test_hostile_mail_stays_text_and_fits_a_phone(page, site):
    body = f'A doubtful offer <img src="{site.url}/seen"><a href="javascript:alert(1)">&lt;script&gt;{"W" * 300}</a>'
    site.hold(make_mail(body, f"{MARKUP}\u202e{'W' * 200}", "<*@*>", content_type="text/html"))
    open_message(page, site, "onerror")
    expect(page.locator("h1")).to_contain_text(f"{MARKUP}\\u202e")
    expect(page.get_by_role("button", name="Block")).to_have_count(0)
    page.set_viewport_size({"width": 360, "height": 700})
    for path in [page.url, *PAGES, f"/history?text={MARKUP}"]:
        assert page.goto(path).ok
        assert page.locator("script, main img, [style], a[href^=javascript]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path


def test_paste_shows_telling_words_and_the_model_rolls_back(page, site):
    before = site.api("POST", "/learn?label=ham", make_mail(subject="Earlier")).json["model"]
    site.run("retrain", "--force", "--index", CORPORA / "index")
    wait_until(lambda: (site.api("POST", "/scan", make_mail()).json["model"] or 0) > before)
    page.goto("/scan")
    page.get_by_label("Message, with its headers").fill("\n" + min((CORPORA / "spam").glob("*.eml")).read_text())
    press(page, "Scan")
    assert page.locator("mark.spam").count() > 0
    page.goto("/model")
    page.get_by_role("button", name="Roll back…").first.click()
    press(page, "Roll back")
    expect(page.get_by_role("status")).to_contain_text(f"Version {before} is live again")


def test_scan_a_file_saved_on_windows(page):
    saved = make_mail(subject="Act now").decode().encode("utf-16")
    page.goto("/scan")
    page.get_by_label("Or a file").set_input_files({"name": "a.eml", "mimeType": "message/rfc822", "buffer": saved})
    press(page, "Scan")
    expect(page.locator(".findings")).to_contain_text("PUSHY")


def test_overview_shows_a_failed_reload(page, site):
    site.path.with_name("rules.yaml").write_text("rules: [{name: BROKEN, regex: '(', score: 1}]")
    wait_until(lambda: page.reload() and page.get_by_role("alert").count())
    expect(page.get_by_role("alert")).to_contain_text("rules.yaml:1")
    site.path.with_name("rules.yaml").write_text(RULES)
