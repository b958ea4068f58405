"""A real scheduler and two workers, on loopback."""

import os
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from datetime import datetime

import pytest

from harness.demo import write_demo
from tests.runs.test_pauses import right, with_two_models
from tests.support.cli import report
from tests.support.provider import KEYS, Provider, plans, says
from tests.support.runs import Experiment, eventually, number_asked
from tests.support.sandboxing import containers_of, ready_sandbox

pytestmark = pytest.mark.slow


@contextmanager
def cluster(*worker_environments, threads=2):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def start(*words, env):
        command = [sys.executable, "-m", "dask", *words, *quiet]
        return subprocess.Popen(command, env=os.environ | env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    scheduler = start("scheduler", "--port", str(port), env={})
    worker = ["worker", address, "--no-nanny", "--nthreads", str(threads)]
    workers = [start(*worker, env=env) for env in worker_environments]
    try:
        from distributed import Client

        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(len(workers), timeout=120)
        yield address, workers
    finally:
        for process in (*workers, scheduler):
            process.kill()
            process.wait()


def slowly_right_on_even_questions(received):
    time.sleep(0.3)
    number = number_asked(received)
    return says(str(number if number % 2 == 0 else 999))


def test_losing_a_worker_changes_no_score_and_forgets_no_spend(tmp_path, demo_archive):
    ready_sandbox("docker")
    experiment = Experiment(tmp_path, demo_archive, questions=12, sandbox="docker")
    keys = [{"OPENAI_API_KEY": "first-workers-key"}, {"OPENAI_API_KEY": "second-workers-key"}]

    def by_first_worker():
        return [received for received in provider.calls if "first" in received.headers["Authorization"]]

    def script(received):
        if len(by_first_worker()) == 4:
            workers[0].kill()
        return slowly_right_on_even_questions(received)

    with Provider(script) as provider, cluster(*keys) as (address, workers):
        experiment.using(provider, calls=2).run(cluster=address, keys={})
        assert workers[0].poll() == -9
    arm = experiment.arm()
    calls = [call for call in experiment.folder.calls() if call.purpose == "answer"]
    assert Counter(f"q{number_asked(r)}#0" for r in provider.calls) <= Counter(call.trial for call in calls)
    assert arm["wasted_cost_usd"] > 0
    assert any(call.state == "unsettled" for call in calls)
    eventually(lambda: not containers_of(workers[0].pid), 30)

    (tmp_path / "local").mkdir()
    local = Experiment(tmp_path / "local", demo_archive, questions=12)
    with Provider(slowly_right_on_even_questions) as provider:
        local.using(provider).run()
    assert [trial["score"] for trial in arm["trials"]] == [trial["score"] for trial in local.arm()["trials"]]


def test_the_coordinator_holds_the_budget_and_its_death_ends_the_trials(tmp_path, demo_archive):
    experiment = Experiment(tmp_path, demo_archive, questions=12)
    with Provider(slowly_right_on_even_questions) as provider, cluster(KEYS, KEYS) as (address, _):
        experiment.using(provider).run(cluster=address, max_cost=4.5, keys={}, expect=1)
        assert len(provider.received) == 5  # Four calls fit.
        assert "pending" in experiment.statuses()

        beats = tmp_path / "beats"
        beating = f"while true; do echo >> {beats}; sleep 0.1; done"
        process = experiment.start(cluster=address, agent_command=beating, out=tmp_path / "other")
        eventually(beats.exists)
        process.kill()
        process.communicate()
        eventually(lambda: time.time() - beats.stat().st_mtime > 2, 30)


def test_near_the_cap_no_call_waits_for_a_lost_workers(tmp_path, demo_archive):
    experiment = Experiment(tmp_path, demo_archive, questions=12)
    keys = [{"OPENAI_API_KEY": "first"}, {"OPENAI_API_KEY": "second"}]

    def script(received):
        if len(provider.calls) == 1:
            time.sleep(1)  # Until every other thread is waiting for this call.
            workers["second" in received.headers["Authorization"]].kill()
        return says("1")

    with Provider(script) as provider, cluster(*keys) as (address, workers):
        experiment.using(provider).run(cluster=address, max_cost=6.5, keys={}, expect=1)
    assert "answered" in experiment.statuses()


def test_a_worker_with_other_data_is_refused(tmp_path, demo_archive):
    write_demo(tmp_path / "other", seed=1)
    with cluster({"ATM_HARNESS_DATA": str(tmp_path / "other")}) as (address, _):
        done = Experiment(tmp_path, demo_archive).run(cluster=address, expect=2)
    assert "the archive's content" in done.stderr


@pytest.mark.opt_in
def test_a_worker_runs_an_arms_next_version(tmp_path, demo_archive):
    (tmp_path / "idea").mkdir()
    experiment = Experiment(tmp_path, demo_archive, questions=1, agent_command="cat say.txt", files=tmp_path / "idea")
    with cluster(KEYS) as (address, _):
        for answer in ("7", "0"):
            (tmp_path / "idea/say.txt").write_text(answer)
            experiment.run(cluster=address)
    assert [(arm["version_number"], arm["qs"]) for arm in report(experiment.out)["arms"]] == [(2, 1), (1, 0)]


@pytest.fixture(scope="module")
def cluster_on_a_plan():
    with cluster({"OPENAI_API_KEY": "sk-cp-invented-0123456789"}, threads=1) as (address, _):
        yield address


def test_other_models_go_on_while_the_only_thread_waits_for_a_plan(tmp_path, demo_archive, cluster_on_a_plan):
    plan = plans.Plan(plans.minimax, right, calls=0, seconds=4)
    experiment = Experiment(tmp_path, demo_archive, questions=2)
    with Provider(lambda received: (right if received.model == "other" else plan)(received)) as provider:
        done = with_two_models(experiment, provider).run(cluster=cluster_on_a_plan, timeout=3)
    arms = report(experiment.out)["arms"]
    assert [call.model for call in provider.calls[:2]] == ["scripted", "other"]
    assert plan.refused == 1
    assert "Waiting 0:00:0" in done.stderr
    assert [arm["qs"] for arm in arms] == [1, 1]
    assert sum(arm["cost_usd"] for arm in arms) == pytest.approx(provider.billed["input"] / 1000)
    assert [arm["wasted_cost_usd"] for arm in arms] == [0, 0]
    assert all("cost at API prices" in arm["marks"] for arm in arms)  # Only the worker has the key that shows it.


@pytest.mark.opt_in
def test_a_plan_that_is_spent_for_over_six_hours_stops_its_own_arm(tmp_path, demo_archive, cluster_on_a_plan):
    plan = plans.Plan(plans.volcano, right, calls=1, seconds=6 * 3600 + 60)
    experiment = Experiment(tmp_path, demo_archive)
    with Provider(lambda received: (right if received.model == "other" else plan)(received)) as provider:
        done = with_two_models(experiment, provider).run(cluster=cluster_on_a_plan, expect=1)
    stopped, other = report(experiment.out)["arms"]
    assert plan.refused == 1
    assert f"resets at {datetime.fromtimestamp(plan.reset):%Y-%m-%d %H:%M:%S}" in done.stderr
    assert "To resume, run:" in done.stderr
    assert [trial["score"] for trial in stopped["trials"]] == [1, None, None]
    assert other["qs"] == 1
