"""Whole runs that meet a spent plan."""

import json
from datetime import datetime

import pytest

from harness.store.records import Trial
from tests.support.cli import report
from tests.support.provider import Provider, plans, says
from tests.support.runs import MODEL, PRICES, Experiment, calling_agent, number_asked

OTHER = "openai/other"


def with_two_models(experiment, provider):
    experiment.flags["prices"].write_text(json.dumps(PRICES | {OTHER: PRICES[MODEL]}))
    experiment.using(provider).flags["model"] = f"{MODEL},{OTHER}"
    return experiment


def right(received):
    return says(str(number_asked(received)))


@pytest.mark.parametrize(
    "form", [plans.TIMED[0], *(pytest.param(form, marks=pytest.mark.opt_in) for form in plans.TIMED[1:])]
)
def test_a_run_outlasts_a_spent_plan_outside_every_clock(tmp_path, demo_archive, form):
    plan = plans.Plan(form, right, calls=1, seconds=4)
    experiment = Experiment(tmp_path, demo_archive, questions=4)
    with Provider(plan) as provider:
        done = experiment.using(provider, calls=2).run(jobs=2, timeout=3)
    arm = experiment.arm()
    assert arm["qs"] == 1
    assert arm["tokens"] == provider.billed
    assert arm["cost_usd"] == pytest.approx(provider.billed["input"] / 1000)
    assert arm["wasted_cost_usd"] == 0
    assert 1 <= plan.refused <= 2
    assert "Waiting 0:00:0" in done.stderr
    waited = provider.calls[-1].time - provider.calls[0].time
    assert all(trial.seconds < waited - 1 for trial in experiment.folder.rows(Trial))


def test_other_models_go_on_during_a_pause(tmp_path, demo_archive):
    plan = plans.Plan(plans.volcano, right, calls=0, seconds=3)
    experiment = Experiment(tmp_path, demo_archive, questions=2)
    with Provider(lambda received: (right if received.model == "other" else plan)(received)) as provider:
        with_two_models(experiment, provider).run(jobs=1)
    assert [call.model for call in provider.calls[:2]] == ["scripted", "other"]
    assert [arm["qs"] for arm in report(experiment.out)["arms"]] == [1, 1]


@pytest.mark.opt_in
def test_answers_go_on_while_the_judges_plan_is_spent(tmp_path, demo_archive):
    rows = [{"id": f"q{n}", "question": f"Say {n}.", "answer": f"The word {n}", "qtype": "open_end"} for n in range(3)]
    experiment = Experiment(tmp_path, demo_archive)
    (tmp_path / "questions.json").write_text(json.dumps(rows))
    plan = plans.Plan(plans.glm, lambda received: None, calls=0, seconds=4)
    with Provider(right) as provider, Provider(plan) as judge:
        experiment.using(provider).run(jobs=1, judge=OTHER, judge_base_url=judge.base_url(OTHER))
    first_verdict = next(call for call in judge.calls if call.whole)
    assert provider.calls[-1].time < first_verdict.time
    assert plan.refused == 1
    assert experiment.arm()["qs"] is not None


def test_a_long_wait_stops_one_model_and_says_how_to_resume(tmp_path, demo_archive):
    plan = plans.Plan(plans.glm_weekly, right, calls=0, seconds=3 * 86_400)

    def script(received):
        if received.model == "scripted" and plan.seconds:
            return plan(received)
        return None if received.is_preflight else right(received)

    experiment = Experiment(tmp_path, demo_archive)
    with Provider(script, preflight=True) as provider:
        done = with_two_models(experiment, provider).run(expect=1)
        stopped, other = report(experiment.out)["arms"]
        plan.seconds = 0
        experiment.run()
    assert plan.refused == 1
    assert f"resets at {datetime.fromtimestamp(plan.reset):%Y-%m-%d %H:%M:%S}" in done.stderr
    assert "To resume, run:" in done.stderr
    assert [trial["status"] for trial in stopped["trials"]] == ["pending"] * 3
    assert other["qs"] == 1
    assert [arm["qs"] for arm in report(experiment.out)["arms"]] == [1, 1]


def test_an_agent_that_gives_up_during_a_pause_is_not_scored_for_it(tmp_path, demo_archive):
    impatient = calling_agent().replace("    key =", "    line.settimeout(1)\n    key =")
    experiment = Experiment(tmp_path, demo_archive, questions=1)
    with Provider(plans.Plan(plans.minimax, right, calls=0, seconds=3)) as provider:
        experiment.using(provider).run(agent_command=impatient)
    assert [trial.status for trial in experiment.folder.rows(Trial)] == ["infra_error", "answered"]
    assert experiment.arm()["qs"] == 1
