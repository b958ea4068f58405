"""`kill -9` during ingestion in Docker: the store, the ledger and the containers afterwards."""

import json
import signal

import pytest

from harness.cache import cache_root
from harness.gateway.ledger import read_calls
from sandboxes.docker.sandbox import LARGE_HOME_BYTES
from tests.products.support import ASKS_ABOUT_EACH_ITEM, ProductRun, days_taught
from tests.support.agents import CLAUDE, require_agent
from tests.support.memory_model import day_taught, remembering
from tests.support.provider import Provider, Stall, says
from tests.support.runs import eventually
from tests.support.sandboxing import containers_of, docker, ready_sandbox

pytestmark = pytest.mark.opt_in


def kill_at_the_stall(run, stalls):
    with run.start() as process:
        eventually(lambda: not stalls, seconds=300)
        assert containers_of(process.pid)
        process.send_signal(signal.SIGKILL)
    eventually(lambda: not containers_of(process.pid))


def index_calls(run, state):
    calls = read_calls(run.folder.ledger_path)
    return [call for call in calls if call.purpose == "index" and call.state == state]


@pytest.mark.parametrize("memory", ["native", "mcp-memory"])
def test_claude_code_reads_again_only_the_day_that_it_was_killed_in(tmp_path, memory):
    require_agent("claude-code")
    stalls = [Stall()]

    def script(received):
        has_saved = any(message.role == "tool" for message in received.conversation.messages)
        if stalls and day_taught(received) == "2023-05-02" and has_saved:
            return stalls.pop()
        return remembering(received)

    with Provider(script) as provider:
        flags = {"agent": "claude-code", "agent_command": None, "sandbox": "docker", "memory": memory}
        run = ProductRun(tmp_path)
        run.flags |= flags | {"model": CLAUDE, "base_url": provider.base_url(CLAUDE), "prices": None}
        kill_at_the_stall(run, stalls)
        run.run()

    assert days_taught(provider) == ["2023-05-01", "2023-05-02", "2023-05-02", "2023-05-03"]
    (home,) = cache_root().glob("indexes/*/index/home-*")
    (copies,) = {path.read_text().count("Crumbtown") for path in home.rglob("*.*") if path.is_file()} - {0}
    assert copies == 1, "the day that was read twice is stored twice"
    assert "Crumbtown" in run.answers()[1]
    assert len(index_calls(run, "unsettled")) == 1
    assert len(index_calls(run, "settled")) == len([call for call in provider.calls if day_taught(call)]) - 1


def test_a_command_that_was_killed_pays_only_for_what_was_left(tmp_path):
    ready_sandbox("docker")
    stalls = [Stall()]

    def script(received):
        item = json.loads(received.conversation.messages[-1].text)["id"]
        return stalls.pop() if stalls and item == "D3:1" else says(f"About {item}")

    with Provider(script) as provider:
        run = ProductRun(tmp_path, ASKS_ABOUT_EACH_ITEM).using(provider)
        run.flags |= {"sandbox": "docker", "agent_command": "cat ~/kept", "limit": 1}
        kill_at_the_stall(run, stalls)
        run.run()

    assert run.answers() == ["\n".join(f"About D{day}:{turn}" for day in (1, 2, 3) for turn in (1, 2))]
    assert len(provider.calls) == 7
    assert len(index_calls(run, "settled")) == 6
    (killed,) = index_calls(run, "unsettled")
    settled = sum(call.cost_usd for call in index_calls(run, "settled"))
    assert run.arm()["index_cost_usd"] + run.arm()["wasted_cost_usd"] == pytest.approx(settled + killed.cost_usd)


def test_no_copy_of_a_large_store_is_left_in_docker(tmp_path):
    ready_sandbox("docker")
    stalls = [Stall()]
    with Provider(lambda received: stalls.pop()) as provider:
        run = ProductRun(tmp_path, f'ingest = "head -c {LARGE_HOME_BYTES} /dev/zero > ~/kept"').using(provider)
        with run.start(sandbox="docker", limit=1) as process:
            eventually(lambda: not stalls, seconds=300)
            volumes = docker("inspect", "--format={{range .Mounts}}{{.Name}} {{end}}", *containers_of(process.pid))
            process.send_signal(signal.SIGKILL)
    assert len(volumes.split()) >= 2, "the store's copy, and the trial's overlay"
    eventually(lambda: not containers_of(process.pid))
    eventually(lambda: not set(volumes.split()) & set(docker("volume", "ls", "--quiet").split()))
