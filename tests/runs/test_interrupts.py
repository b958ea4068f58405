"""However often Ctrl-C is pressed, the program exits with 130 and says how to resume."""

import signal
import subprocess
import sys
import time

import pytest

from harness.store.records import Trial
from tests.support.runs import Experiment, eventually
from tests.support.sandboxing import containers_of, ready_sandbox

STUCK = """
import anyio, sys, threading, time
from harness.cli import main
async def never_cleans_up():
    with anyio.CancelScope(shield=True):
        print(flush=True)
        threading.Event().wait()
@main.result_callback()
def stuck(*_):
    if sys.stdin.read() == "loop":
        anyio.run(never_cleans_up)
    threading.Thread(target=threading.Event().wait).start()
    print(flush=True)
    time.sleep(600)
main.invoke_without_command, main.no_args_is_help = True, False
main([])
"""


def interrupt(process, times, gap):
    try:
        for _ in range(times):
            process.send_signal(signal.SIGINT)
            time.sleep(gap)
        process.wait(30)
    finally:
        process.kill()
    stderr = process.stderr.read()
    assert process.returncode == 130, stderr
    assert stderr.count("To resume") == 1, stderr
    assert "Traceback" not in stderr, stderr


@pytest.mark.parametrize("gap", [0.001, 0.005, 0.05])
@pytest.mark.slow
def test_three_quick_interrupts_leave_no_container_and_keep_finished_work(tmp_path, demo_archive, gap):
    ready_sandbox("docker")
    command = "grep -q q0 question.json || sleep 600; echo 0"
    experiment = Experiment(tmp_path, demo_archive, sandbox="docker", agent_command=command)
    with experiment.start() as process:
        eventually(lambda: any(experiment.folder.rows(Trial)))
        interrupt(process, 3, gap)
    eventually(lambda: not containers_of(process.pid), 30)
    assert experiment.statuses() == ["answered", "pending", "pending"]


@pytest.mark.parametrize(("where", "times"), [("loop", 2), ("thread", 1)])
def test_work_that_never_ends_does_not_hold_up_the_exit(where, times):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", STUCK], text=True, **pipes) as process:
        process.stdin.write(where)
        process.stdin.close()
        process.stdout.readline()
        interrupt(process, times, 0.5)
