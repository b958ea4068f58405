"""Gold answers must not reach an agent by way of an indexed folder."""

import json

import pytest

from harness.errors import InputError
from harness.suites import load_suite
from sgm_fs.index import build_index
from tests.support.archives import put

QUESTION = 'What did the "Café Brûlé" dinner cost?'
ROW = {"id": "q1", "question": QUESTION, "answer": "£41.20"}
CSV = 'answer,id,question\n£41.20,q1,"What did the ""Café Brûlé"" dinner cost?"\n'


@pytest.fixture
def index(tmp_path):
    def index(files):
        for name, text in files.items():
            put(tmp_path / "mine" / name, text.encode())
        return build_index([tmp_path / "mine"], tmp_path / "out", ocr=False)

    return index


@pytest.fixture
def load(tmp_path):
    return lambda **changes: load_suite(
        tmp_path / "out", None, put(tmp_path / "q.json", json.dumps([ROW | changes]).encode())
    )


@pytest.mark.parametrize("journal", ["trials.jsonl", "ledger.jsonl"])
def test_a_run_folder_is_not_indexed(index, journal):
    result = index({"a/run.json": json.dumps(ROW), f"a/{journal}": "{}", "jog/run.json": '{"km": 5}'})
    assert [item.source.endswith("jog/run.json") for item in result.items] == [True]
    assert [reason for _, reason in result.skipped] == ["a benchmark run, which holds gold answers"]


def test_the_indexed_questions_file_is_refused_until_it_is_moved(index, tmp_path):
    index({"questions.csv": "id,question,answer\nq1,Where?,Lyon\n", "note.txt": "Where? Lyon, I think."})
    file = tmp_path / "mine/questions.csv"
    with pytest.raises(InputError, match=r"questions\.csv is in the archive.*atm-harness index"):
        load_suite(tmp_path / "out", None, file)
    moved = file.rename(tmp_path / "questions.csv")
    index({})
    assert len(load_suite(tmp_path / "out", None, moved).tasks) == 1


@pytest.mark.parametrize("files", [{"old.csv": CSV}, {"old.json": json.dumps([ROW], indent=1)}])
def test_a_copy_of_the_questions_is_refused_unless_it_is_the_evidence(index, load, files):
    (item,) = index(files).items
    with pytest.raises(InputError, match=r"old\.\w+' holds the question 'q1' beside its gold"):
        load()
    assert load(evidence_ids=[item.id]).warnings == []


def test_mail_and_a_question_far_from_its_answer_are_no_leak(index, load):
    mail = f"From: a@example.com\nSubject: Dinner\nContent-Type: text/plain; charset=utf-8\n\n{QUESTION}\n£41.20\n"
    result = index({"reply.eml": mail, "diary.txt": f"{QUESTION} {'No idea. ' * 80} £41.20"})
    assert sorted(item.modality for item in result.items) == ["document", "email"]
    assert len(load().tasks) == 1
