# ruff: noqa: F811
import shutil

import pytest

from harness.gateway.transcript import Step
from harness.publish.highlight import highlighted, sentences, spellings
from harness.publish.page import write_page
from harness.wire.messages import Message, ToolCall
from tests.support.browser import browser, overflows, visit  # noqa: F401
from tests.support.published import arm, export, right, task, write_run

MARKUP = "'\"</script><img src=x onerror=alert(1)>\\\u2028"
STEPS = [
    Step(Message("assistant", calls=(ToolCall("a", "sh", MARKUP),), reasoning=MARKUP), "call0"),
    Step(Message("tool", f"{MARKUP} email2001 email20019", call_id="a")),
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    tasks = [task(number, evidence=("email2001",)) for number in range(3)]
    arms = (arm(), ["£17", "£17", MARKUP]), (arm("raw", agent=MARKUP), ["timeout", "£17", "pending"])
    return write_run(tmp_path_factory.mktemp("run"), *arms, tasks=tasks, steps=STEPS)


@pytest.fixture(scope="module")
def index(run):
    return write_page(run)


def opened(page):
    page.get_by_role("heading", name="Transcript").wait_for()
    return page.locator("dialog").inner_text()


def test_the_grid_shows_each_outcome_and_no_mean_over_survivors(visit, index):
    page = visit(index)
    assert page.locator(".grid button").all_inner_texts() == ["100%", "timeout", "100%", "100%", "0%", "pending"]
    assert page.locator("td.score").all_inner_texts() == ["66.7", "–\npartial mean 50.0"]


def test_a_trial_shows_answer_gold_diagnosis_highlights_and_cost_all_as_text(visit, index):
    page = visit(index)
    page.locator(".grid button.wrong").click()
    text = opened(page)
    assert all(part in text for part in ("£17", "Never found the evidence", "call 1 · $0.0030", "onerror=alert(1)"))
    assert page.locator("dialog mark").all_inner_texts() == ["email2001"]
    assert page.locator("img").count() == 0


def test_the_keyboard_reaches_opens_and_leaves_a_trial(visit, index):
    page = visit(index)
    page.locator("#outcome").focus()
    for key in ("Tab", "ArrowDown", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert "receipt 1 " in opened(page) and "raw" in page.locator("dialog h2").inner_text()
    page.keyboard.press("Escape")
    page.keyboard.press("ArrowUp")
    assert page.locator(":focus").inner_text() == "timeout"


def test_questions_can_be_filtered(visit, index):
    page = visit(index)
    page.locator("#outcome").select_option("differ")
    assert page.locator(".grid tbody tr:visible").count() == 2
    page.get_by_label("Filter").fill("Q2")
    assert page.locator(".grid button:visible").all_inner_texts() == ["0%", "pending"]


def test_a_phone_needs_no_sideways_scroll(visit, index):
    page = visit(index, width=360, scheme="dark")
    page.locator(".grid button").first.click()
    opened(page)
    assert not overflows(page) and page.locator("dialog").evaluate("d => d.scrollWidth <= d.clientWidth")


def test_a_large_run_loads_only_the_trial_that_is_opened(visit, tmp_path):
    run = write_run(tmp_path / "run", (arm(), right(500, of=1013)), steps=STEPS)
    write_page(run)
    index = shutil.move(run / "report", tmp_path / "moved") / "index.html"
    assert "email20019" not in index.read_text()
    page = visit(index)
    page.locator(".grid button").last.click()
    assert "receipt 1012" in opened(page) and len(page.requested) == 2


def test_a_missing_trial_file_is_explained(visit, tmp_path):
    index = write_page(write_run(tmp_path, (arm(), ["£17"])))
    shutil.rmtree(index.parent / "trials")
    page = visit(index, errors_expected=True)
    page.locator(".grid button").click()
    assert "report again" in page.get_by_text("is missing").inner_text()


def test_a_second_report_follows_the_run(tmp_path):
    write_page(write_run(tmp_path, (arm(), ["old answer"])))
    index = write_page(write_run(tmp_path, (arm(), ["new answer"])))
    (script,) = (index.parent / "trials").iterdir()
    assert "new answer" in script.read_text()


def test_the_leaderboard_row_reads_back_in_javascript(visit, index, tmp_path):
    row = export(write_run(tmp_path / "run", (arm(agent=MARKUP), ["£17"])), "atm")[1].read_text()
    assert "<" not in row and visit(index).evaluate(f"({row})")["harness"] == MARKUP


def test_a_caption_is_highlighted_even_cut_short_or_escaped():
    phrases = spellings(sentences(['A cat in the "café" window. It looks at the rain.']))
    pieces = highlighted(r'"caption": "A cat in the \"caf\u00e9\" window. It lo', (), phrases)
    assert pieces[1::2] == [r"A cat in the \"caf\u00e9\" window"]


def test_a_long_result_is_abridged_round_its_highlights():
    pieces = highlighted("x " * 50_000 + "email2001" + " y" * 50_000, ["email2001"], ())
    assert pieces[1] == "email2001" and "80,000 characters are not shown" in pieces[0]
