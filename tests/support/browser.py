"""Pages in headless Chromium, opened from disk. Import the two fixtures into a test module."""

import shutil

import pytest

from tests.support.needs import require

PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")  # The first opens a page twice as fast.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    require(program, "Chromium is not on PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails on a logged error, a dialog or a request for anything not on disk."""
    faults = []
    pages = []

    def open_page(path, width=1280, scheme="light", fragment="", errors_expected=False, touch=False):
        page = browser.new_page(
            viewport={"width": width, "height": 900}, color_scheme=scheme, offline=True, has_touch=touch
        )
        page.set_default_timeout(15_000)
        pages.append(page)
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        if not errors_expected:
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(path.as_uri() + fragment)
        return page

    yield open_page
    for page in pages:
        faults += [url for url in page.requested if not url.startswith(("file:", "data:", "blob:"))]
        page.close()
    assert faults == []


def printed(page):
    """Give the text of the page as it prints on A4."""
    import pymupdf

    return " ".join(" ".join(sheet.get_text().split()) for sheet in pymupdf.open(stream=page.pdf(format="A4")))


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
