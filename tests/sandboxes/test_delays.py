"""Time lost to other programs is reported, and a command's own is not. The loads share one core."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import anyio
import pytest

from sandboxes import Command, Spec
from sandboxes.inside import starvation

pytestmark = [pytest.mark.anyio, pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and taskset")]

CORE = max(os.sched_getaffinity(0)) if sys.platform == "linux" else 0
SPIN = "while :; do :; done"
ONE_PROCESS = "python3 -Sc 'import time\nwhile time.process_time() < 0.6: pass'"
SHORT_PROCESSES = "for n in {1..40}; do (for m in {1..6000}; do :; done); done"
MANY_AT_ONCE = f"for n in {{1..6}}; do timeout 1.5 bash -c '{SPIN}' & done; wait"


@contextmanager
def rivals(count):
    with ExitStack() as stack:
        for _ in range(count):
            words = ["timeout", "60", "taskset", "-c", str(CORE), "bash", "-c", SPIN]
            rival = stack.enter_context(subprocess.Popen(words, start_new_session=True))
            stack.callback(rival.terminate)
        yield


async def measure(sandbox, view, shell):
    """Give the time that would count against a timeout, the CPU time that the shell used, and the reports."""
    delays = []
    timed = f"taskset -cp {CORE} $$ >/dev/null; TIMEFORMAT='%U %S'; time {{ {shell}; }}"
    async with sandbox.open(Spec(view, on_delay=delays.append)) as session:
        started = time.monotonic()
        result = await session.run(Command(timed))
        counted = time.monotonic() - started - sum(delays)
    return counted, sum(map(float, result.stderr.split()[-2:])), delays


@pytest.mark.parametrize("shell", [ONE_PROCESS, SHORT_PROCESSES], ids=["one", "short"])
@pytest.mark.slow
async def test_waiting_for_a_core_that_others_hold_is_reported_as_it_passes(sandbox, view, shell):
    with rivals(3):
        counted, used, delays = await measure(sandbox, view, shell)
    assert counted == pytest.approx(used, abs=0.3 * (counted + sum(delays)))
    assert max(delays) < sum(delays) / 2


@pytest.mark.slow
async def test_processes_that_wait_for_each_other_are_charged_the_cpu_that_they_used(sandbox, view):
    counted, used, _ = await measure(sandbox, view, MANY_AT_ONCE)
    assert counted > 0.75 * used


@pytest.mark.slow
async def test_sleep_on_a_busy_machine_counts(sandbox, view):
    with rivals(3):
        counted, _, _ = await measure(sandbox, view, "sleep 1.5")
    assert counted > 1


async def test_the_grace_after_a_last_line_does_not_count(sandbox, view):
    delays = []
    async with sandbox.open(Spec(view, on_delay=delays.append)) as session:
        with anyio.fail_after(60):
            await session.run(Command("echo end; sleep 600", is_last_line=lambda line: line == "end"))
    assert sum(delays) >= 2


@pytest.mark.parametrize(
    ("wanted", "got", "machine", "lost"),
    [
        pytest.param(1, 0.25, 1, 0.75, id="a quarter of a core"),
        pytest.param(8, 8, 8, 0, id="every core"),
        pytest.param(8, 2, 8, 0.75, id="a quarter of the cores"),
        pytest.param(64, 2, 2, 0, id="a quota that it uses up alone"),
        pytest.param(0, 0, 8, 0, id="asleep"),
    ],
)
def test_one_second_on_a_larger_machine(monkeypatch, wanted, got, machine, lost):
    monkeypatch.setattr(starvation, "cpus_wanted", lambda pids: wanted)
    monkeypatch.setattr(starvation, "machine_seconds", iter([0, machine]).__next__)
    used = iter([0, got])
    sampler = starvation.Starvation(list, lambda pids: next(used))
    sampler.sampled_at -= 1
    assert sampler.sample() == pytest.approx(lost, abs=0.01)
