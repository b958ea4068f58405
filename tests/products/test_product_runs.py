"""Whole runs with a product whose ingestion is a command, or whose agent is one."""

import json
import re
import signal
import time

import pytest

from harness.offline.policy import shell_call
from harness.systems.products.store import blank_out
from harness.wire.messages import Message
from tests.products.support import ASK, ASKS_ABOUT_EACH_ITEM, ProductRun, days_taught
from tests.support.cli import report, run_cli
from tests.support.memory_model import day_taught, remembering
from tests.support.provider import Provider, Stall, Stopped, says
from tests.support.runs import MODEL, calling_agent, eventually

COPY = 'ingest = "cp memory/items.jsonl ~/kept"'
EMPTY_TABLE = "import sqlite3; sqlite3.connect('$HOME/a').execute('create table t(a)')"
EMBED = """
import json, os, urllib.request
body = json.dumps({"model": os.environ["ATM_EMBEDDER"], "input": ["a note"]}).encode()
headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "Content-Type": "application/json"}
request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/embeddings", body, headers)
print(json.load(urllib.request.urlopen(request)))
"""


@pytest.fixture(scope="module")
def copying_run(tmp_path_factory):
    """Its agent adds to the store, and says what it finds. Its config file names the product beside it."""
    folder = tmp_path_factory.mktemp("copying")
    agent = "echo taught >> ~/kept; echo $(grep -c Pistachio ~/kept) $(grep -c taught ~/kept) $(ls memory/ | wc -l)"
    run = ProductRun(folder, COPY, agent_command=agent)
    (folder / "run.toml").write_text('memory = "mine.toml"')
    run.run(memory=None, config=folder / "run.toml", jobs=1, repeats=2)
    return run


def test_each_trial_has_its_own_copy_of_the_store_and_no_archive(copying_run):
    assert copying_run.answers() == ["1 1 0"] * 4
    assert copying_run.arm()["survival"]["stored"] == 1


def test_a_config_file_finds_the_product_beside_it(copying_run):
    assert copying_run.arm()["memory"] == "mine"


def test_the_shell_command_opens_a_copy_of_the_store(copying_run):
    assert run_cli("shell", copying_run.out, "c-0", "--", "bash", "-c", "grep -c Crumbtown ~/kept").stdout == "1\n"


@pytest.mark.parametrize("ingest", ["agent", "cat memory/* * > ~/seen; env >> ~/seen; ls >> ~/seen; true"])
def test_ingestion_sees_the_history_and_no_question(tmp_path, ingest):
    agent = "if [ -f question.json ]; then cat ~/seen; else cat prompt.txt >> ~/seen; ls >> ~/seen; fi"
    run = ProductRun(tmp_path, f"ingest = '{ingest}'", agent_command=agent)
    run.run(limit=1)
    (seen,) = run.answers()
    assert "Crumbtown" in seen
    assert "What is the name" not in seen
    assert "question.json" not in seen


def test_a_store_is_built_once_and_again_when_its_product_changes(tmp_path):
    run = ProductRun(tmp_path, 'ingest = "echo $RANDOM$RANDOM > ~/kept"', agent_command="cat ~/kept", limit=1)
    run.run()
    first = run.answers()
    run.run(out=tmp_path / "second")
    assert [trial["answer"] for trial in report(tmp_path / "second")["arms"][0]["trials"]] == first
    run.describe('ingest = "echo changed > ~/kept"')
    run.run(out=tmp_path / "third")
    assert report(tmp_path / "third")["arms"][0]["trials"][0]["answer"] == "changed"


def test_work_that_a_command_leaves_in_the_background_is_waited_for(tmp_path):
    product = """ingest = "setsid sh -c 'sleep 0.3; echo late > ~/kept' >/dev/null 2>&1 & sleep 0.1" """
    run = ProductRun(tmp_path, product, agent_command="cat ~/kept", limit=1)
    run.run()
    assert run.answers() == ["late"]


@pytest.fixture
def little_patience(monkeypatch):
    monkeypatch.setattr("harness.systems.products.lingering.TICK_SECONDS", 0.05)
    monkeypatch.setattr("harness.systems.products.lingering.IDLE_SECONDS", 0.2)
    monkeypatch.setattr("sandboxes.output.GRACE_SECONDS", 0)


def test_a_busy_process_is_waited_for_and_an_idle_server_is_not(tmp_path, little_patience):
    busy = "(timeout 0.6 sh -c 'while :; do :; done'; echo late > ~/kept)"
    run = ProductRun(tmp_path, f'ingest = "sleep 600 & {busy} &"', agent_command="cat ~/kept", limit=1)
    run.run()
    assert run.answers() == ["late"]


def test_a_process_that_waits_for_the_model_is_not_taken_for_idle(tmp_path, little_patience):
    def slowly(received):
        time.sleep(0.6)
        return says("A note")

    product = f"ingest = '''python3 -IS - > ~/kept <<'PROGRAM' &{ASK}print(ask('Note this'))\nPROGRAM'''"
    with Provider(slowly) as provider:
        run = ProductRun(tmp_path, product).using(provider)
        run.run(agent_command="cat ~/kept", limit=1)
    assert run.answers() == ["A note"]


def test_the_key_of_ingestion_is_not_stored_for_a_trial_to_spend_with(tmp_path):
    run = ProductRun(tmp_path, 'ingest = "echo key=$OPENAI_API_KEY > ~/kept"', agent_command="cat ~/kept", limit=1)
    run.run()
    assert run.answers()[0].rstrip("*") == "key="


def test_a_login_that_a_hook_logged_is_not_stored(tmp_path):
    with (tmp_path / "archive").open("w+b") as archive:
        archive.write(b"a=invented-login-0123456789 b=invented-login-0123456789")
        blank_out(archive, ["invented-login-0123456789", "a="])
    assert (tmp_path / "archive").read_text() == f"a={'*' * 25} b={'*' * 25}"


def test_a_command_in_batches_is_given_every_day_once_and_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr("harness.systems.products.history.COMMAND_BATCH", 4)
    product = 'ingest = "echo $(ls memory/) >> ~/kept"\nin_batches = true'
    run = ProductRun(tmp_path, product, agent_command="cat ~/kept", limit=1)
    run.run()
    assert run.answers() == ["00001-2023-05-01.md 00002-2023-05-02.md\n00003-2023-05-03.md"]


FAILURES = {
    "exits": ('ingest = "echo no licence >&2; exit 3"', "exited with status 3. no licence"),
    "stops-itself": ('ingest = "set -e; false; echo half > ~/kept"', "exited with status 1"),
    "empty-file": ('ingest = "mkdir ~/notes; touch ~/notes/a"', "Nothing was stored"),
    "empty-table": (f"ingest = '''python3 -IS -c \"{EMPTY_TABLE}\" '''", "Nothing was stored"),
    "only-settings": ('setup = "echo settings > ~/config"\ningest = "true"', "Nothing was stored"),
    "only-a-heading": ('ingest = "echo started > ~/log"\nexport = "echo All your memories:"', "Nothing was stored"),
    "too-slow": ('ingest = "sleep 30"\ntimeout = 0.1', "Raise `timeout`"),
}


@pytest.fixture(scope="module")
def failed_arms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("failures")
    for name, (product, _) in FAILURES.items():
        (folder / f"{name}.toml").write_text(f"format = 1\n{product}")
    run = ProductRun(folder, limit=1)
    run.run(memory=",".join(str(folder / f"{name}.toml") for name in FAILURES), expect=1)
    return {arm["memory"]: arm for arm in report(run.out)["arms"]}


@pytest.mark.parametrize("name", FAILURES)
def test_a_product_that_stored_nothing_leaves_no_score_and_a_cause(failed_arms, name):
    (trial,) = failed_arms[name]["trials"]
    assert trial["status"] == "infra_error"
    assert FAILURES[name][1] in trial["reason"]


def test_what_a_store_keeps_is_unknown_if_it_cannot_be_read(tmp_path):
    run = ProductRun(tmp_path, 'ingest = "gzip < memory/items.jsonl > ~/kept.gz; echo done > ~/log"', limit=1)
    run.run()
    assert run.arm()["survival"]["stored"] is None


def test_ingestion_is_billed_as_the_index(tmp_path):
    with Provider(lambda received: says("A note")) as provider:
        product = f"ingest = '''echo Note this > prompt.txt; exec > ~/kept\n{calling_agent(2)}'''"
        run = ProductRun(tmp_path, product).using(provider)
        run.run(agent_command="cat ~/kept")
    assert len(provider.calls) == 2
    assert run.arm()["index_cost_usd"] == pytest.approx(provider.billed["input"] / 1000)


def test_a_command_that_was_stopped_starts_again_and_pays_for_no_reply_twice(tmp_path):
    with Provider(lambda received: says(f"About {len(provider.calls)}")) as provider:
        run = ProductRun(tmp_path, ASKS_ABOUT_EACH_ITEM).using(provider)
        run.flags |= {"agent_command": "echo $(cat ~/kept)", "limit": 1}
        run.run(max_cost=4.5, expect=1)
        assert 0 < len(provider.calls) < 6
        run.run(max_cost=100)
    assert run.answers() == ["About 1 About 2 About 3 About 4 About 5 About 6"]
    assert run.arm()["index_cost_usd"] == pytest.approx(provider.billed["input"] / 1000)


def test_a_reply_that_a_command_could_not_read_is_asked_for_again(tmp_path):
    with Provider(lambda received: says("Garbled" if len(provider.calls) == 3 else "About it")) as provider:
        run = ProductRun(tmp_path, ASKS_ABOUT_EACH_ITEM).using(provider)
        run.flags |= {"agent_command": "grep -c About ~/kept", "limit": 1}
        run.run(expect=1)
        run.run()
    assert run.answers() == ["6"]
    assert len(provider.calls) == 7


def run_with_refusals(folder, pattern):
    """Run a command that goes on without the items that the provider refuses."""

    def script(received):
        is_refused = re.search(pattern, received.conversation.messages[-1].text)
        return Stopped("refusal") if is_refused else says("About it")

    goes_on = ASKS_ABOUT_EACH_ITEM.replace("raise SystemExit(reply)", "continue").replace("ask(item)", "str(ask(item))")
    with Provider(script) as provider:
        run = ProductRun(folder, goes_on).using(provider)
        run.run(agent_command="cat ~/kept", limit=1, expect=None)
    return run


@pytest.mark.parametrize("item", ["D1:2", "D3:2"], ids=["early", "last"])
def test_a_record_that_a_command_did_without_is_counted(tmp_path, item):
    assert run_with_refusals(tmp_path, item).arm()["records_left_out"] == 1


def test_a_command_that_did_without_many_records_leaves_no_score(tmp_path):
    assert "4 of 6 records, which is too many" in run_with_refusals(tmp_path, "D[12]:").reason()


def test_a_mended_export_and_a_new_guide_keep_the_paid_store(tmp_path):
    with Provider(lambda received: says("About it")) as provider:
        run = ProductRun(tmp_path, f'{ASKS_ABOUT_EACH_ITEM}\nexport = "true"').using(provider)
        run.flags |= {"agent_command": "grep -c About ~/kept", "limit": 1, "out": tmp_path / "first"}
        run.run(expect=1)
        run.describe(f'{ASKS_ABOUT_EACH_ITEM}\nexport = "cat ~/kept"\nguide = "Look in ~/kept."')
        run.run(out=run.out)
    assert run.answers() == ["6"]
    assert len(provider.calls) == 6


def test_a_store_that_was_found_empty_is_built_afresh(tmp_path):
    switch = tmp_path / "works"
    run = ProductRun(tmp_path, f'ingest = "cat {switch} > ~/kept; true"', agent_command="cat ~/kept", limit=1)
    run.run(expect=1)
    switch.write_text("a memory")
    run.run()
    assert run.answers() == ["a memory"]


def test_a_products_embedder_is_served_by_the_gateway(tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files/embed.py").write_text(EMBED)
    product = 'embedder = "openai/text-embedding-3-small"\nfiles = "files"\ningest = "python3 embed.py > ~/kept"'
    with Provider() as provider:
        run = ProductRun(tmp_path, product).using(provider)
        run.run(agent_command="grep -c embedding ~/kept", limit=1)
    assert run.answers() == ["1"]
    assert run.arm()["index_cost_usd"] > 0


def test_an_agent_that_saves_nothing_is_not_paid_to_read_on(tmp_path):
    with Provider(lambda received: says("Done")) as provider:
        run = ProductRun(tmp_path, days=9).with_shell_agent(provider)
        run.run(expect=1)
    assert len(provider.calls) == 5
    assert "Nothing was stored" in run.reason()


def test_a_kill_costs_at_most_one_batch(tmp_path):
    stalls = [Stall()]

    def script(received):
        has_saved = any(message.role == "tool" for message in received.conversation.messages)
        if stalls and day_taught(received) == "2023-05-02" and has_saved:
            return stalls.pop()
        if day_taught(received) or has_saved:
            return remembering(received)
        return Message("assistant", calls=(shell_call(received.conversation.tools, "cat AGENTS.md"),))

    with Provider(script) as provider:
        run = ProductRun(tmp_path).with_shell_agent(provider)
        with run.start() as process:
            eventually(lambda: not stalls)
            process.send_signal(signal.SIGKILL)
        run.run()
    assert days_taught(provider) == ["2023-05-01", "2023-05-02", "2023-05-02", "2023-05-03"]
    assert run.answers()[1].count("Crumbtown") == 1
    assert run.arm()["product"]["memory"] == "the instruction file AGENTS.md"


def test_max_cost_stops_ingestion_and_a_resume_goes_on(tmp_path):
    with Provider(remembering) as provider:
        run = ProductRun(tmp_path, days=4).with_shell_agent(provider)
        run.run(max_cost=5.5, expect=1)
        assert len(days_taught(provider)) < 4
        assert set(run.statuses()) == {"pending"}
        run.run(max_cost=100)
    assert days_taught(provider).count("2023-05-01") == 1
    assert run.arm()["product"]["batches"] == 4


def test_a_day_that_the_provider_refuses_is_left_out_and_counted(tmp_path):
    def script(received):
        if "greeting" in json.dumps(received.body) or "Good morning" in json.dumps(received.body):
            return says("Hello")
        return Stopped("refusal") if day_taught(received) == "2023-05-04" else remembering(received)

    with Provider(script) as provider:
        run = ProductRun(tmp_path, days=10).with_shell_agent(provider)
        run.run()
    assert run.arm()["records_left_out"] == 2


def test_a_dry_run_estimates_ingestion_and_builds_nothing(tmp_path):
    with Provider(remembering) as provider:
        done = ProductRun(tmp_path).with_shell_agent(provider).run(dry_run=True)
    assert "ingestion: about 9 calls" in done.stdout
    assert not provider.calls


@pytest.mark.parametrize(
    ("product", "flags", "cause"),
    [
        (COPY, {"agent": "bm25", "agent_command": None, "model": MODEL}, "is a memory for an agent"),
        ('[mcp.notes]\ncommand = "notes"', {}, "needs `mcp`"),
        ('pip = ["six==1.16.0"]', {}, "must not run on this machine"),
    ],
)
def test_an_arm_that_cannot_have_the_product_is_refused(tmp_path, product, flags, cause):
    assert cause in ProductRun(tmp_path, product).run(expect=2, **flags).stderr
