"""The web console, in Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from serving import ENDLESS, wait_for

pytestmark = pytest.mark.services
MARKUP = "<img src=x onerror=alert(1)><b>"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    quiet = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def page(browser, server):
    """It may load nothing from elsewhere, and neither throw nor get an element from the data."""
    with browser.new_page() as page:
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request",
            lambda sent: sent.url.startswith((server.url, "data:")) or faults.append(sent),
        )
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line))
        yield page
        assert (faults, page.locator("img[src=x], b").count()) == ([], 0)


def run(page, sql):
    expect(page.locator("#run")).to_be_enabled()
    page.locator(".cm-content").fill(sql)
    page.keyboard.press("Control+Enter")


def test_a_result_its_chart_and_its_plan(server, page):
    page.goto(f"{server.url}/play")
    run(
        page,
        f"""CREATE TABLE `{MARKUP}` (`{MARKUP}` String, n Nullable(UInt64)); -- one; two
        INSERT INTO `{MARKUP}` VALUES ('{MARKUP};\\t', 18446744073709551615), ('b', NULL);
        SELECT * FROM `{MARKUP}` ORDER BY n;""",
    )
    expect(page.locator("#result td")).to_have_text(
        [f"{MARKUP};\t", "18446744073709551615", "b", "NULL"]
    )
    expect(page.locator("#status")).to_contain_text("2 rows")
    expect(page.locator("#tables summary button").first).to_have_text(MARKUP)
    page.click("#chart-tab")
    expect(page.locator(".u-legend .u-label")).to_have_text([MARKUP, "n"])
    expect(page.locator("#result canvas")).to_be_visible()
    page.click("#plan-tab")
    expect(page.locator(".plan tbody tr").first).to_contain_text("Read")
    expect(page.locator(".plan tbody td").nth(2)).to_contain_text(" s")

    run(page, f"SELECT `{MARKUP}`")
    expect(page.locator("#error")).to_contain_text(MARKUP)
    run(page, f"SELECT '{MARKUP}' FORMAT CSV")
    expect(page.locator("#result pre")).to_have_text(f'"{MARKUP}"')
    run(page, "SELECT * FROM system.numbers")
    expect(page.locator("#status")).to_contain_text("The first 10,000 rows")


def test_progress_and_cancel(server, page):
    page.goto(f"{server.url}/play")
    run(page, ENDLESS)
    expect(page.locator("#status")).to_contain_text("Read")
    page.click("#cancel")
    expect(page.locator("#status")).to_have_text("Cancelled.")
    wait_for(lambda: (ENDLESS,) not in server.rows("SELECT query FROM system.processes"))


def test_logging_in_and_the_dashboard(server, page):
    running = server.begin(f"{ENDLESS} WHERE '{MARKUP}' != ''")
    server.run("ALTER USER default IDENTIFIED BY 'é'")
    page.goto(f"{server.url}/dashboard")
    expect(page.locator("#dashboard-error")).to_contain_text("Authentication failed")
    page.fill("#password", "é")
    page.keyboard.press("Enter")
    expect(page.locator("#running")).to_contain_text(MARKUP)
    expect(page.locator("#panels canvas")).to_have_count(12)
    rows_read = page.locator("section", has_text="Rows read").locator(".u-value").last
    expect(rows_read).to_contain_text(re.compile(r"\d[KMB]"))
    running.close()


def test_a_page_of_another_origin_changes_nothing(server, browser):
    with browser.new_page() as page:
        # To a browser, the same server under another name is another origin.
        page.goto(f"http://localhost:{server.port}/ping")
        request = "url => fetch(url, {method: 'POST', mode: 'no-cors', body: 'CREATE DATABASE d'})"
        page.evaluate(request, server.url)
    assert "another origin" in server.log()
    assert ("d",) not in server.rows("SHOW DATABASES")


def test_a_second_key_of_numbers_makes_series(server, page):
    page.goto(f"{server.url}/play")
    run(page, "SELECT number % 3 AS day, number % 2 AS id, count() FROM numbers(9) GROUP BY 1, 2")
    expect(page.locator("#status")).to_contain_text("6 rows")
    page.click("#chart-tab")
    expect(page.locator(".u-legend .u-label")).to_have_text(["day", "0", "1"])
