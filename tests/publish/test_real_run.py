# ruff: noqa: F811
"""From a real run, through the gateway and a scripted provider, to everything that is published."""

import hashlib
import json
import shutil

import jsonschema
import pytest

from harness.publish.page import write_page
from harness.results.load import benchmark_of
from harness.store.folder import RunFolder
from tests.support.browser import browser, visit  # noqa: F401
from tests.support.cli import report, run_cli
from tests.support.provider import KEY, Provider
from tests.support.published import export, invoke

MODEL = "hosted_vllm/scripted"


@pytest.fixture(scope="module")
def run(tmp_path_factory, demo_archive):
    folder = tmp_path_factory.mktemp("real")
    (folder / "prices.json").write_text(json.dumps({MODEL: {"input": 1, "output": 4, "cache_read": 0.1}}))
    with Provider() as provider:
        flags = {"model": MODEL, "base_url": provider.base_url(MODEL), "prices": folder / "prices.json"}
        run_cli("run", data=demo_archive, out=folder / "run", agent="bm25,oracle", judge="offline/keyword", **flags)
    return folder / "run"


def test_entries_say_what_the_report_says_and_verify(run):
    for path, arm in zip(export(run, "entry"), report(run)["arms"], strict=True):
        entry = json.loads(path.read_text())
        summary = entry["summary"]
        recall = summary["recall_at"].get("10", {})
        for key in ("qs", "qs_strict", "qs_ci", "cost_usd", "tokens"):
            assert summary[key] == pytest.approx(arm[key])
        assert summary["cost_usd"] > 0 and entry["system"]["kind"] == arm["type"]
        assert [recall.get(key) for key in ("share", "any", "all")] == pytest.approx(
            [arm["recall_at_10"], arm["recall_any_at_10"], arm["recall_all_at_10"]]
        )
        assert summary["evidence"]["seen"] == pytest.approx(arm["evidence"]["seen"])
        assert (entry["index"] or {}).get("seconds") == arm["index_seconds"]
        run_cli("verify", path, run=run)


def test_the_site_holds_valid_entries_and_nothing_private(run, tmp_path):
    invoke("board", run, "--out", tmp_path)
    schema = json.loads((tmp_path / "entry.schema.json").read_text())
    for path in (tmp_path / "entries").iterdir():
        jsonschema.validate(json.loads(path.read_text()), schema)
    site = "".join(path.read_text() for path in tmp_path.rglob("*") if path.is_file())
    tasks = json.loads((run / "run.json").read_text())["tasks"]
    private = [KEY, "127.0.0.1", *(part for task in tasks for part in (task["question"]["text"], *task["evidence"]))]
    assert "Ceiling" in site and "Recall@10" in site
    assert [part for part in private if part in site] == []


def test_a_submission_names_the_question_file_by_its_hash(run, demo_archive):
    questions = (demo_archive / "data/atm-bench/atm-bench-hard.json").read_bytes()
    protocol = json.loads(export(run, "atm")[2].read_text())["protocol"]
    assert protocol["questions_sha256"] == hashlib.sha256(questions).hexdigest()


def test_the_page_shows_thumbnails_highlights_and_the_judges_reason(visit, run):
    page = visit(write_page(run))
    page.locator(".grid tr", has_text="list_recall").first.locator("button").last.click()
    page.wait_for_function("document.querySelector('.item img')?.naturalWidth > 0")
    assert any(" " in text for text in page.locator(".box:not(.item) pre mark").all_inner_texts())
    small = page.locator(".item img").first.bounding_box()["width"]
    page.locator(".item img").first.click()
    page.wait_for_function(f"document.querySelector('#picture img').width > {2 * small}")
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Close").click()
    page.wait_for_function("!location.search")
    page.locator(".grid tr", has_text="open_end").first.locator("button").last.click()
    assert "offline/keyword" in page.locator("dt:text-is('Judge') + dd").inner_text()


def test_gold_items_are_whole_and_come_back_with_the_data(visit, run, demo_archive, tmp_path):
    folder = RunFolder(shutil.copytree(run, tmp_path / "run"))
    data = tmp_path / "data"
    manifest = folder.manifest()
    folder.write_manifest(manifest.model_copy(update={"data_path": str(data)}))
    suite = benchmark_of(folder, manifest).load(demo_archive, manifest.split, None)
    items = suite.corpus(manifest.tasks[0].corpus).items
    task, item = max(((t, items[name]) for t in manifest.tasks for name in t.evidence), key=lambda p: len(p[1].fields))

    def shown():
        page = visit(write_page(folder.path), fragment=f"?question={task.question.id}&arm={manifest.arms[0].id}")
        return page.locator(".item", has_text=f"{item.id} ·").text_content()

    data.mkdir()
    assert "has moved or changed" in shown()
    shutil.copytree(demo_archive, data, dirs_exist_ok=True)
    assert len(item.fields) > 400 and item.fields in shown()


def test_the_page_follows_a_resume_and_a_judge(visit, demo_archive, tmp_path):
    flags = {"data": demo_archive, "out": tmp_path / "run", "model": "offline/keyword", "judge": "none"}
    run_cli("run", agent="no-memory", **flags)
    page = visit(write_page(flags["out"]))
    run_cli("run", agent="no-memory,oracle", **flags)
    page.reload()
    assert page.locator("td.score").count() == 2 and page.locator(".unscored").count() > 0
    run_cli("judge", flags["out"], judge="offline/keyword", env={})  # Apart from the browser's event loop.
    page.reload()
    assert page.locator(".unscored").count() == 0
