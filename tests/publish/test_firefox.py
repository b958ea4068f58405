"""Both pages in Firefox. Playwright drives only its own build of that, so Mozilla's Marionette does it here."""

import shutil
import sys

import pytest

from harness.gateway.transcript import Step
from harness.publish.page import write_page
from harness.wire.messages import Message
from tests.support.boards import build
from tests.support.entries import make_entry
from tests.support.needs import require
from tests.support.published import arm, right, write_run
from tests.support.runs import eventually

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:'telnetlib' is deprecated"),  # Marionette's, for Android.
]

NO_NETWORK = {"network.dns.disabled": True, "network.proxy.type": 0}


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def firefox(tmp_path_factory, downloads):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    require(program and sys.platform == "linux", "Firefox is not on PATH, or this is not Linux")
    from marionette_driver.marionette import Marionette

    home = tmp_path_factory.mktemp("firefox")
    preferences = NO_NETWORK | {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        driver = Marionette(
            bin=program, port=0, headless=True, prefs=preferences, workspace=str(home), gecko_log=str(home / "log")
        )
    try:
        driver.start_session()
        driver.timeout.implicit = 15
        yield driver
    finally:
        driver.cleanup()


def find(firefox, selector):
    return firefox.find_element("css selector", selector)


def test_the_board_filters_sorts_compares_and_saves_a_png(firefox, downloads, tmp_path):
    entries = [make_entry([1] * count + [0] * (12 - count), agent=f"a{count}", rate=count) for count in (1, 4, 12)]
    firefox.navigate(build(tmp_path, entries).as_uri())
    find(firefox, "[name=min]").send_keys("20")
    find(firefox, "thead [data-column=cost] button").click()
    assert find(firefox, "tbody tr:not([hidden]) th a").text == "a4"
    for tick in firefox.find_elements("css selector", "tr:not([hidden]) .tick input"):
        tick.click()
    firefox.refresh()
    assert find(firefox, "#matchup .verdict").text.startswith("Separated: a12")
    find(firefox, "#matchup button").click()
    find(firefox, ".as-png").click()
    picture = downloads / "atm-bench-hard-cost-filtered.png"
    eventually(lambda: picture.exists() and picture.read_bytes().startswith(b"\x89PNG"))


def test_the_report_opens_steps_through_and_closes_a_trial(firefox, tmp_path):
    run = write_run(tmp_path, (arm(), right(10)), (arm("raw"), right(3)), steps=[Step(Message("user", "Look it up."))])
    firefox.navigate(write_page(run).as_uri() + "?show=lost&in=scout_sgm")
    find(firefox, "nav a").click()
    find(firefox, ".grid button").click()
    assert find(firefox, "#trial pre").text == "Look it up."
    find(firefox, "#next").click()
    assert find(firefox, "#trial-title").text == "q11 · scout, sgm"
    find(firefox, "#close").click()
    # Not :focus, which matches only while the window itself has the focus.
    focused_row = "return document.activeElement.closest('.grid tr')?.querySelector('th').textContent ?? ''"
    eventually(lambda: "q11" in firefox.execute_script(focused_row), seconds=15)
