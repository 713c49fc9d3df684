"""Fixtures for the tests of pages. Import both into the test module."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
BOXES = "all => all.map(each => each.getBoundingClientRect().toJSON())"


# Not for the session: Playwright keeps an event loop running, which other tests would trip over.
@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.getenv("CI") else pytest.skip)("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_OFFLINE)


@pytest.fixture
def page(browser):
    """An error in the page, or a request to another machine, fails the test."""
    tab, faults = browser.new_page(), []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda message: faults.append(message.text))
    local = ("file:", "data:", "blob:", "http://127.0.0.1:")
    tab.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
    yield tab
    tab.close()
    # The browser logs each refusal by our servers, which the tests of those provoke.
    assert [fault for fault in faults if "Failed to load resource" not in str(fault)] == []


def texts(tab, selector):
    return tab.locator(selector).all_text_contents()


def downloaded(tab, selector):
    """The bytes that a click saves."""
    with tab.expect_download() as saving:
        tab.locator(selector).first.click()
    return saving.value.path().read_bytes()


def chosen_word_in_view(tab):
    """The form of the chosen word, or None if any corner of it is covered or out of the window."""
    return tab.locator(".word.chosen").evaluate("""word => {
        const {top, bottom} = word.querySelector("rect").getBoundingClientRect();
        const {left, right} = word.querySelector(".form").getBoundingClientRect();
        const inset = (bottom - top) / 8;
        const isSeen = [left + inset, right - inset].every(x => [top + inset, bottom - inset].every(
            y => document.elementFromPoint(x, y)?.closest("svg") === word.ownerSVGElement));
        return isSeen ? word.querySelector(".form").textContent : null;
    }""")
