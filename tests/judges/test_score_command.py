"""`score` and the judging stage, through the command line."""

import json
import re

import pytest

from tests.support.cli import report, run_cli
from tests.support.needs import shared_data
from tests.support.provider import Error, Provider, says

JUDGE = "openai/gpt-6.1-terra"
QUESTIONS = [
    {"id": "price", "question": "How much?", "answer": "£500"},
    {"id": "time", "question": "When?", "answer": "9:15"},
    {"id": "list", "question": "Which?", "answer": "20190304_101112, 20190305_090000"},
    {"id": "place", "question": "Where?", "answer": "The old mill"},
    {"id": "bird", "question": "What bird?", "answer": "A heron"},
]
ANSWERS = {"price": "£500", "time": "9:15", "list": ["20190304_101112"], "place": "The mill", "bird": "A swan"}
EMPTY = dict.fromkeys(ANSWERS, "") | {"time": "1:00"}


@pytest.fixture
def score(tmp_path):
    """Runs the command on a table of answers or a file's text, and gives its one arm and its messages."""
    questions = tmp_path / "questions.json"
    questions.write_text(json.dumps(QUESTIONS))

    def score(answers=ANSWERS, provider=None, **flags):
        if isinstance(answers, dict):
            answers = "\n".join(json.dumps({"id": id_, "answer": answer}) for id_, answer in answers.items())
        file = tmp_path / "mine.txt"
        file.write_bytes(answers.encode())
        judging = (
            {"judge": JUDGE, "judge_base_url": provider.base_url(JUDGE), "retry_wait": 0.01}
            if provider
            else {"judge": "none"}
        )
        done = run_cli("score", "--json", questions=questions, answers=file, **judging | flags)
        return json.loads(done.stdout)["arms"][0] if done.stdout else None, done.stderr

    return score


def scores(arm, key="score"):
    return {trial["question"]: trial[key] for trial in arm["trials"]}


def verdict(value):
    return says(json.dumps({"reason": "Scripted.", "verdict": value}))


def candidate(received):
    return json.loads(received.conversation.messages[-1].text.partition("\n")[2])["candidate_answer"]


def knows_the_mill(received):
    return verdict("mill" in candidate(received))


def test_a_spreadsheet_is_scored_without_a_judge(score):
    arm, _ = score("\ufeffID;Prediction\r\nprice;£5000\r\n\r\ntime;\r\nlist;20190304_101112\r\nplace;x\r\nbird;\r\n")
    assert scores(arm) == {"price": 1, "time": 1, "list": 0.5, "place": None, "bird": 0}
    assert scores(arm, "score_strict") == {"price": 0, "time": 0, "list": 0.5, "place": None, "bird": 0}
    assert arm["scores_differ"] == ["price", "time"]
    assert arm["complete"] is True
    assert arm["qs"] is None
    assert arm["cost_usd"] is None
    assert arm["tokens"]["total"] is None
    assert scores(arm, "evidence_cited")["list"] == ["20190304_101112"]


def test_missing_answers_get_no_score_and_empty_ones_get_0(score, tmp_path):
    arm, messages = score({"price": "£500", "stray": 1, "list": None, "bird": ""}, out=tmp_path / "run", expect=1)
    assert scores(arm) == {"price": 1, "time": None, "list": None, "place": None, "bird": 0}
    assert arm["qs"] is None
    assert not arm["complete"]
    assert re.search(r"Missing answers \(3\): time, list, place.*add them.*\n.*Unknown.*: stray\n", messages)
    assert "Add the missing answers" in " ".join(run_cli("report", tmp_path / "run", expect=None).stdout.split())


def test_the_fuller_file_completes_a_run_and_no_verdict_is_paid_twice(score, tmp_path):
    with Provider(knows_the_mill) as provider:
        score({"place": "The mill"}, provider, out=tmp_path / "run", expect=1)
        arm, _ = score(ANSWERS, provider, out=tmp_path / "run")
    assert arm["qs"] == 0.7
    assert list(map(candidate, provider.calls)) == ["The mill", "A swan"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("id,answer\nq-price,£500", "no question has the id 'q-price', or that of any other answer"),
        ("question,answer\nHow far?,5 km", "no question has the id 'How far?'"),
        ("id,question,answer\nprice,How far?,5 km", "this answers 'How far?', but 'price' asks 'How much?'"),
        ("id,question,answer\nprice,How much?,£5\ntime,Where?,Here", "line 3: this answers 'Where?'"),
        ("id,answer\nprice,£1\nprice,£500", "line 3: 'price' already has another answer"),
    ],
)
def test_answers_that_do_not_fit_the_questions_are_refused(score, tmp_path, rows, message):
    assert message in score(rows, out=tmp_path / "run", expect=2)[1]
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("other", [None, "", "£500"])
def test_a_repeated_id_with_one_answer_is_read(score, other):
    rows = [{"id": "price", "answer": answer} for answer in (other, "£500", other)]
    assert scores(score(json.dumps(rows), expect=1)[0])["price"] == 1


def test_a_row_that_has_its_gold_and_no_prediction_is_missing(score):
    rows = [{"id": "price", "answer": "£500", "prediction": "£7"}, {"id": "time", "answer": "9:15"}]
    assert scores(score(json.dumps(rows), expect=1)[0])["time"] is None


def test_a_bad_file_or_a_missing_key_writes_nothing(score, tmp_path):
    assert "line 2: 'id' is empty" in score("id,answer\n,3\n", out=tmp_path / "run", expect=2)[1]
    assert "OPENAI_API_KEY" in score(judge=JUDGE, keys={}, out=tmp_path / "run", expect=2)[1]
    assert not (tmp_path / "run").exists()


def test_no_key_is_needed_where_no_verdict_is(score):
    assert score(EMPTY | {"price": "£500"}, judge=JUDGE, keys={})[0]["qs"] == 0.2


def test_an_agents_run_is_never_overwritten(score, tmp_path, demo_archive):
    run = tmp_path / "run"
    run_cli("run", data=demo_archive, out=run, agent_command="echo 3", sandbox="local", judge="none", limit=1)
    before = report(run)
    assert "agent's run" in score(out=run, expect=2)[1]
    assert report(run) == before


@pytest.mark.parametrize("out", ["run", None])
def test_only_a_changed_answer_is_judged_again(score, tmp_path, out):
    out = out and tmp_path / out
    with Provider(knows_the_mill) as provider:
        first, _ = score(provider=provider, out=out)
        second, _ = score(ANSWERS | {"place": "The harbour"}, provider, out=out)
    assert first["qs"] == 0.7
    assert second["qs"] == 0.5
    assert sorted(map(candidate, provider.calls)) == ["A swan", "The harbour", "The mill"]
    assert second["judge_cost_usd"] > first["judge_cost_usd"] > 0
    body = provider.calls[0].body
    assert body["model"] == "gpt-6.1-terra"
    assert body["reasoning_effort"] == "none"
    assert body["response_format"]["type"] == "json_schema"


@pytest.mark.parametrize("failure", [says("I will not say whether this is incorrect."), Error(503)], ids=["no", "down"])
def test_a_refusal_or_outage_leaves_the_arm_incomplete_until_it_is_judged(score, tmp_path, failure):
    run = tmp_path / "run"
    with Provider(lambda received: failure if "swan" in candidate(received) else verdict(True)) as provider:
        arm, _ = score(provider=provider, out=run, expect=1)
        assert arm["complete"] is False
        assert arm["qs"] is None
        assert scores(arm)["bird"] is None
        assert scores(arm)["place"] == 1
        provider.script = knows_the_mill
        asked = len(provider.calls)
        run_cli("judge", run)
    assert list(map(candidate, provider.calls[asked:])) == ["A swan"]
    assert report(run)["arms"][0]["qs"] == 0.7
    assert '{\\"reason\\": \\"Scripted.\\", \\"verdict\\": false}' in (run / "verdicts.jsonl").read_text()


@pytest.mark.parametrize("thinking", ['<think>{"verdict": true}?</think>', '{"verdict": true}?\n</think>\n\n'])
def test_a_judges_thinking_is_not_its_verdict(score, thinking):
    with Provider(lambda call: says(thinking + '{"reason": "Another bird.", "verdict": false}')) as provider:
        arm, _ = score(provider=provider, judge="hosted_vllm/thinker")
    assert scores(arm)["bird"] == 0


def test_several_judges_vote(score):
    with Provider(lambda call: verdict(True) if call.body["model"] == "kind" else knows_the_mill(call)) as provider:
        arm, _ = score(provider=provider, judge="hosted_vllm/kind,hosted_vllm/a,hosted_vllm/b")
    assert scores(arm)["place"] == 1
    assert scores(arm)["bird"] == 0
    assert arm["judge_kappa"] == pytest.approx((2 / 3 - 5 / 9) / (1 - 5 / 9))


def test_another_rubric_is_sent_and_reuses_no_verdict(score, tmp_path):
    rubric = tmp_path / "rubric.txt"
    rubric.write_text('Be generous to {{prediction}}. Say {"accuracy": true}.')
    with Provider(lambda call: verdict("Be generous" in call.conversation.messages[0].text)) as provider:
        ours, _ = score(provider=provider, out=tmp_path / "run")
        theirs, _ = score(provider=provider, out=tmp_path / "run", judge_prompt=rubric)
    assert scores(ours)["bird"] == 0
    assert scores(theirs)["bird"] == 1


def test_scored_runs_can_be_compared_and_put_on_a_board(score, tmp_path):
    runs = [tmp_path / "a", tmp_path / "b"]
    a, _ = score(EMPTY | {"price": "£500", "time": "9:15"}, out=runs[0])
    b, _ = score(EMPTY | {"price": "£500"}, out=runs[1])
    [pair] = json.loads(run_cli("compare", *runs, "--json").stdout)["pairs"]
    assert pair["a"] == a["id"]
    assert pair["b"] == b["id"]
    assert pair["difference"] == pytest.approx(0.2)
    assert a["id"] != b["id"]
    run_cli("board", *runs, out=tmp_path / "site")
    assert "mine" in (tmp_path / "site" / "index.html").read_text(encoding="utf-8")


def test_a_public_submission_gets_its_official_scores():
    questions = shared_data("atm/atm-bench-hard.json")
    answers = shared_data("atm/official-hard-run.json")
    result = json.loads(run_cli("score", "--json", questions=questions, answers=answers, judge="none").stdout)
    rows = json.loads(answers.read_bytes())
    official = {row["id"]: float(row["accuracy"]) for row in rows if row["qtype"] != "open_end"}
    assert len(official) == 18
    assert {id_: value for id_, value in scores(result["arms"][0]).items() if value is not None} == official
    assert result["benchmark"] == "ATM-Bench"
    assert result["split"] == "hard"


@pytest.mark.parametrize("column", ["response", "pred", "output", "Model Output"])
def test_gold_beside_a_prediction_is_not_graded_against_itself(score, column):
    arm, messages = score(json.dumps([{"id": "price", "answer": "£500", column: "£7"}]), expect=1)
    assert scores(arm)["price"] == 0
    assert f"Graded the column '{column}', not 'answer', in 1 of 1 rows." in messages
