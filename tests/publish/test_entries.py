import json

import pytest

from harness.gateway.prices import Price
from harness.wire.reply import Usage
from tests.support.published import MODEL, arm, export, invoke, right, task, write_run


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path / "run", (arm(), [*right(5, of=11), "timeout"]))


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_an_exported_entry_verifies_however_it_is_saved_again(run):
    (entry,) = export(run, "entry")
    assert json.loads(entry.read_text())["summary"]["qs"] == pytest.approx(5 / 12)
    entry.write_text(json.dumps(json.loads(entry.read_text()), sort_keys=True), "utf-16")
    assert "follows from" in invoke("verify", entry, "--run", run).stdout


def test_exit_statuses_tell_a_failed_check_from_bad_input(run):
    (entry,) = export(run, "entry")
    edit(entry, '"score": 0.0', '"score": 1.0')
    assert "summary.qs" in invoke("verify", entry, expect=1).stdout
    edit(entry, '"score": 1.0', '"score": 7')
    assert "schema" in invoke("verify", entry, expect=1).stdout
    assert "not an entry" in invoke("verify", run / "run.json", expect=2).stderr
    assert "does not exist" in invoke("verify", run / "absent.json", expect=2).stderr


@pytest.mark.parametrize(
    ("file", "old", "new", "complaint"),
    [
        ("trials.jsonl", "£99", "£98", "hashes.answers"),
        ("ledger.jsonl", '"input":1000', '"input":900', "cost_usd"),
        ("run.json", '"scout_sgm"', '"renamed"', "no arm scout_sgm"),
        ("run.json", '"repeats": 1', '"repeats": 2', "incomplete"),
    ],
)
def test_an_entry_that_does_not_follow_from_the_run_fails_only_with_it(run, file, old, new, complaint):
    (entry,) = export(run, "entry")
    edit(run / file, old, new)
    invoke("verify", entry)
    assert complaint in invoke("verify", entry, "--run", run, expect=1).stdout


def test_charges_state_the_rates_of_each_tier(tmp_path):
    price = Price(input=2, output=10, tiers=[{"above": 5000, "input": 4, "output": 15}], multipliers={"us": 1.1})
    long = Usage(input=4000, cache_write=3000, cache_write_1h=1000, output=10)
    calls = [{}, {"usage": long, "region": "us"}, {"retried": True}]
    (path,) = export(write_run(tmp_path / "run", (arm(), ["£17"]), calls=calls, prices={MODEL: price}), "entry")
    entry = json.loads(path.read_text())
    assert [charge["rates"]["output"] for charge in entry["charges"]] == pytest.approx([10, 16.5])
    assert entry["summary"]["cost_usd"] == pytest.approx(0.003 + 1.1 * (6000 * 4 + 1000 * 8 + 150) / 1e6)
    assert entry["wasted_cost_usd"] == pytest.approx(0.003)
    invoke("verify", path)


def test_an_entry_holds_no_question_gold_answer_or_secret(tmp_path):
    options = {"command": "tool --key hunter2", "server": "http://me:hunter2@host", "api_key": "hunter2", "top_k": 5}
    tasks = [task(0, gold="£4711.25", evidence=("email2001",))]
    run = write_run(tmp_path / "run", (arm(options=options), ["my guess"]), tasks=tasks, data_path="/home/someone")
    text = export(run, "entry")[0].read_text()
    assert [word for word in ("receipt", "4711.25", "email2001", "guess", "hunter2", "someone") if word in text] == []
    assert json.loads(text)["system"]["options"]["top_k"] == 5


@pytest.mark.parametrize("status", ["pending", "infra_error", "over_limit"])
def test_an_incomplete_arm_is_refused_and_the_others_are_written(tmp_path, status):
    run = write_run(tmp_path / "run", (arm(), right(1, of=2)), (arm("raw"), ["£17", status]))
    assert [path.name for path in export(run, "entry", expect=1)] == ["atm-bench-hard-scout-sgm.json"]


def test_an_unjudged_arm_is_refused_with_the_command_that_judges_it(tmp_path):
    run = write_run(tmp_path / "run", (arm(), ["Blue"]), tasks=[task(0, "Red", "open_end")])
    assert "atm-harness judge" in invoke("board", run, "--out", tmp_path / "site", expect=1).stderr
    assert not (tmp_path / "site").exists()


def test_marks_reach_the_entry(tmp_path):
    record = arm(sandbox="local", effort="high", marks=["our implementation"])
    run = write_run(tmp_path / "run", (record, ["£17"]), calls=[{"estimated": True}], split_size=31)
    marks = json.loads(export(run, "entry")[0].read_text())["marks"]
    assert set(marks) == {"our implementation", "subset", "estimated cost", "no isolation", "effort not sent as asked"}
