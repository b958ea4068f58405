# ruff: noqa: F811
import pytest

from leaderboard import site_files
from leaderboard.reported import reported_row
from tests.support.browser import browser, overflows, visit  # noqa: F401
from tests.support.entries import make_entry

MARKUP = '"><img src=x onerror=alert(1)></script>{{ 7*7 }}'


def build(folder, entries, reported=()):
    for name, text in site_files(entries, reported).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return folder / "index.html"


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    entries = [
        make_entry([1, 1, 1, 1, 0, 0], agent="alpha", rate=900),
        make_entry([1, 1, 1, 0, 0, 0], agent="beta", rate=None, kind="RAG"),
        make_entry([1, 1, 0, 0, 0, 0], agent="gamma", rate=30, estimated=True),
        make_entry([1, 0, 0, 0, 0, 0], agent="alpha", rate=100, memory="raw"),
    ]
    rival = reported_row({"agent": "rival", "qs": "90", "cost_usd": "2"}, "ATM-Bench", "hard")
    return build(tmp_path_factory.mktemp("site"), entries, [rival])


def column(page, key):
    return page.locator(f'tbody tr:visible [data-column="{key}"]').all_inner_texts()


def test_sorting_is_by_value_with_unknown_last_both_ways(visit, board):
    page = visit(board)
    ranked = column(page, "qs")
    assert ranked == ["66.7", "50.0", "33.3", "16.7", "90.0"]
    page.get_by_role("button", name="Answer cost").click()
    assert column(page, "cost") == ["$54.00", "$6.00", "$2.00", "~$1.80", "–"]
    page.get_by_role("button", name="Answer cost").click()
    assert column(page, "cost") == ["~$1.80", "$2.00", "$6.00", "$54.00", "–"]
    page.get_by_role("button", name="Rank").click()
    assert column(page, "qs") == ranked


def test_filters_combine(visit, board):
    page = visit(board)
    page.get_by_label("Filter").fill("ALPHA large")
    assert column(page, "qs") == ["66.7", "16.7"]
    page.locator("[data-filter=memory]").select_option("raw")
    assert column(page, "qs") == ["16.7"]
    assert page.get_by_role("status").inner_text() == "1 of 5 rows"


def test_the_keyboard_filters_and_sorts(visit, board):
    page = visit(board)
    page.keyboard.press("Tab")
    page.keyboard.type("alpha")
    for _ in range(9):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.press("Space")
    assert page.locator("th[aria-sort=ascending]").inner_text() == "Score"
    assert column(page, "qs") == ["16.7", "66.7"]


def test_a_phone_needs_no_sideways_page_scroll(visit, board):
    page = visit(board, width=360)
    page.locator("summary").click()
    assert not overflows(page)
    assert page.locator('tbody [data-column="qs"]').first.bounding_box()["x"] < 320


def test_charts_follow_the_colour_scheme(visit, board):
    def brightness(scheme):
        fill = visit(board, scheme=scheme).locator("svg rect").first.evaluate("e => getComputedStyle(e).fill")
        return int(fill.removeprefix("rgb(").split(",")[0])

    assert brightness("dark") < 60 and brightness("light") > 240


def test_every_link_leads_to_a_file_of_the_site(visit, board):
    links = visit(board).locator("a").evaluate_all("links => links.map(a => a.getAttribute('href'))")
    assert len(links) == 8 and all((board.parent / link).is_file() for link in links)


def test_a_mark_is_on_its_row_or_said_for_every_row(visit, tmp_path):
    entries = [make_entry(agent=name, model="offline/keyword", unasked=1, estimated=name == "a") for name in "abc"]
    page = visit(build(tmp_path, entries))
    assert page.locator("caption .mark").all_inner_texts() == ["subset"]
    assert sorted(page.locator("tbody .mark").all_inner_texts()) == ["estimated cost", *["stand-in model"] * 3]


def test_markup_in_an_entry_stays_text(visit, tmp_path):
    names = dict.fromkeys(["agent", "model", "memory", "benchmark", "split", "judge"], MARKUP)
    entry = make_entry(**names, marks=[MARKUP], groups=lambda _: {MARKUP: MARKUP})
    rival = reported_row({"agent": MARKUP, "qs": "1", "link": f"https://example.org/{MARKUP}"}, MARKUP, MARKUP)
    page = visit(build(tmp_path, [entry], [rival]))
    assert column(page, "memory")[0] == MARKUP
    assert page.locator("img").count() == 0 and page.locator("script").count() == 1
