"""Runs that are interrupted, killed, starved of disk or crowded."""

import os
import random
import resource
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from harness.store.records import Trial
from tests.support.cli import command_line
from tests.support.provider import HANG_UP, KEYS, Error, Provider, says
from tests.support.runs import Experiment, eventually, number_asked
from tests.support.sandboxing import containers_of, processes_with, ready_sandbox


def right_on_even_questions(received):
    number = number_asked(received)
    return says(str(number if number % 2 == 0 else 999))


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_leaves_nothing_behind(tmp_path, demo_archive, stop, status):
    ready_sandbox("docker")
    marker = f"sleep 9{os.getpid()}{int(stop)}"
    experiment = Experiment(
        tmp_path, demo_archive, sandbox="docker", agent_command=f"N=9{os.getpid()}; sleep ${{N}}{int(stop)}"
    )
    process = experiment.start()
    eventually(lambda: len(processes_with(marker.replace(" ", "\0"))) == 3)
    process.send_signal(stop)
    stderr = process.communicate(timeout=30)[1]
    assert process.returncode == status
    assert ("atm-harness run --data" in stderr) == (status == 130)
    assert "Traceback" not in stderr
    eventually(lambda: not containers_of(process.pid) and not processes_with(marker.replace(" ", "\0")), 30)
    assert experiment.statuses() == ["pending"] * 3


@pytest.mark.parametrize("kills", [8, pytest.param(20, marks=pytest.mark.opt_in)])
@pytest.mark.slow
def test_kills_against_a_failing_provider_lose_nothing(tmp_path, demo_archive, kills):
    ready_sandbox("docker")
    faults = random.Random(1)
    moments = random.Random(2)
    killed = []
    questions = 5 * kills

    def script(received):
        time.sleep(0.05)  # So that kills land inside calls too.
        if faults.random() < 0.2:
            return faults.choice([Error(429), Error(500), Error(503), HANG_UP])
        return right_on_even_questions(received)

    experiment = Experiment(tmp_path, demo_archive, questions=questions, sandbox="docker")
    with Provider(script) as provider:
        experiment.using(provider, calls=2)
        for turn in range(kills):
            process = experiment.start()
            before = len(provider.calls)
            if turn % 4:  # The other kills land in the start-up.
                wanted = before + moments.randint(1, 8)
                eventually(lambda wanted=wanted: len(provider.calls) >= wanted)
            time.sleep(moments.uniform(0, 0.1 if turn % 4 else 1.5))
            process.kill()
            process.communicate()
            assert process.returncode == -9
            killed.append(process.pid)
        experiment.run()

    finished = Counter(trial.question for trial in experiment.folder.rows(Trial) if trial.is_done)
    assert finished == {f"q{n}": 1 for n in range(questions)}
    assert [trial["score"] for trial in experiment.arm()["trials"]] == [1, 0] * (questions // 2)
    calls = list(experiment.folder.calls())
    recorded = Counter(call.trial for call in calls if call.purpose == "answer")
    assert Counter(f"q{number_asked(received)}#0" for received in provider.calls) <= recorded
    billed = Counter(received.usage.total for received in provider.received if received.usage)
    settled = Counter(call.usage.total for call in calls if call.state == "settled")
    unsettled = [call for call in calls if call.state == "unsettled"]
    assert settled <= billed
    assert (billed - settled).total() <= len(unsettled)
    assert any(not call.ended for call in unsettled)
    assert all(call.estimated and call.usage.total for call in unsettled)
    eventually(lambda: not any(map(containers_of, killed)), 30)


@pytest.mark.parametrize(
    ("sandbox", "trials"),
    [("bubblewrap", 200), *(pytest.param(name, 500, marks=pytest.mark.opt_in) for name in ("bubblewrap", "docker"))],
)
@pytest.mark.slow
def test_many_trials_at_32_jobs_leak_no_descriptor(tmp_path, demo_archive, sandbox, trials):
    ready_sandbox(sandbox)
    experiment = Experiment(tmp_path, demo_archive, questions=trials, sandbox=sandbox, jobs=32)
    open_files = []

    def script(received):
        open_files.append(len(list(Path(f"/proc/{process.pid}/fd").iterdir())))
        return right_on_even_questions(received)

    with Provider(script) as provider:
        process = experiment.using(provider).start()
        process.communicate(timeout=900)
    assert process.returncode == 0
    assert experiment.arm()["qs"] == 0.5
    assert len(provider.calls) == trials
    assert open_files[-1] <= max(open_files[:100])


def test_a_full_disk_gives_one_message_and_a_run_that_resumes(tmp_path, demo_archive):
    experiment = Experiment(tmp_path, demo_archive, questions=30)
    experiment.run(limit=1, out=tmp_path / "builds-the-view")

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (16_000, 16_000))

    with Provider(right_on_even_questions) as provider:
        words = command_line("run", **experiment.using(provider).flags)
        env = os.environ | KEYS | {"PYTHONDONTWRITEBYTECODE": "1"}  # The limit would cut a compiled module short.
        done = subprocess.run(words, env=env, capture_output=True, text=True, preexec_fn=limit_files)
        assert done.returncode == 1, done.stderr
        assert done.stderr.count("Make room on the disk") == 1, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        assert 0 < experiment.statuses().count("answered") < 30
        experiment.run()
    assert experiment.arm()["qs"] == 0.5
    assert len(provider.received) <= len(list(experiment.folder.calls()))
