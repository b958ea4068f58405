"""Trials that share one core end as they would have alone."""

import os
import sys

import pytest

from harness.offline.policy import shell_call
from harness.wire.messages import Message
from tests.support.agents import CLAUDE, VLLM, require_agent
from tests.support.cli import report, run_cli
from tests.support.provider import Provider, says
from tests.support.sandboxing import ready_sandbox

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and taskset")]

CORE = max(os.sched_getaffinity(0)) if sys.platform == "linux" else 0
WORK = f"taskset -c {CORE} python3 -Sc 'import time\nwhile time.process_time() < 1: pass'; echo Porto"
SPIN = f"for n in {{1..4}}; do taskset -c {CORE} timeout 100 bash -c 'while :; do :; done' & done; wait; echo Porto"


def statuses(demo_archive, folder, sandbox, jobs, **flags):
    ready_sandbox(sandbox)
    run_cli("run", data=demo_archive, out=folder, sandbox=sandbox, jobs=jobs, limit=jobs, judge="none", **flags)
    return report(folder)["arms"][0]["statuses"]


def work_then_answer(received):
    if any(message.calls for message in received.conversation.messages):
        return says("Porto")
    return Message("assistant", calls=(shell_call(received.conversation.tools, WORK),))


def test_commands_that_need_one_second_each_do_not_time_out_at_three(demo_archive, tmp_path):
    assert statuses(demo_archive, tmp_path / "run", "docker", 6, agent_command=WORK, timeout=3) == {"answered": 6}


@pytest.mark.parametrize("agent", ["shell", pytest.param("claude-code", marks=pytest.mark.opt_in)])
def test_nor_do_agents(demo_archive, tmp_path, agent):
    model = VLLM
    if agent != "shell":
        require_agent(agent)
        model = CLAUDE
    with Provider(work_then_answer) as provider:
        flags = {"agent": agent, "model": model, "base_url": provider.base_url(model), "context_window": 100_000}
        assert statuses(demo_archive, tmp_path / "run", "bubblewrap", 7, timeout=4, **flags) == {"answered": 7}


@pytest.mark.parametrize("shell", [SPIN, "sleep 100; echo Porto"], ids=["spins", "sleeps"])
def test_a_command_that_takes_its_own_time_still_does(demo_archive, tmp_path, shell):
    assert statuses(demo_archive, tmp_path / "run", "docker", 2, agent_command=shell, timeout=1) == {"timeout": 2}
