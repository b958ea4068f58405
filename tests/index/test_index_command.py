import base64
import json
import sys
from io import BytesIO

import pytest
from click.testing import CliRunner
from PIL import Image

from harness.cli.index import index
from harness.errors import MissingExtraError
from tests.support.cli import report, run_cli
from tests.support.originals import TOKYO, mail, photo, put, video
from tests.support.provider import KEY, Error, Provider, says

MODEL = "hosted_vllm/eyes"
CAPTION = {
    "caption": "A heron stands in a river.",
    "short_caption": "A heron",
    "entities": [{"entity": "grey heron", "type": "animal"}],
    "tags": ["bird"],
}


@pytest.fixture
def source(tmp_path):
    for second in range(5):
        put(tmp_path / f"mine/{second}.jpg", photo(f"2023:05:02 10:11:0{second}", TOKYO))
    put(tmp_path / "mine/note.eml", mail("Ferry", "The ferry cost £18."))
    return tmp_path / "mine"


@pytest.fixture
def caption(source, tmp_path):
    """Each call is billed for about 1,400 tokens, and so costs about 1.4 USD."""
    prices = put(tmp_path / "prices.json", json.dumps({MODEL: {"input": 1000, "output": 1000}}))

    def run(provider, **flags):
        flags = {"model": MODEL, "base_url": provider.base_url(MODEL), "prices": prices} | flags
        done = run_cli("index", source, out=tmp_path / "out", no_ocr=True, json=True, **flags)
        return json.loads(done.stdout), done.stderr

    return run


def captioned(result):
    return sum("heron" in item["text"] for item in result["items"])


def test_own_questions_run_on_the_index(source, tmp_path):
    put(source / "empty\x1b[2J.jpg", "")
    summary = run_cli("index", source, out=tmp_path / "out", no_ocr=True).stdout
    assert "empty file" in summary
    assert "\x1b" not in summary
    result = json.loads(run_cli("index", source, out=tmp_path / "out", no_ocr=True, json=True).stdout)
    assert result["items"][0].keys() >= {"id", "source", "modality", "time", "location", "text"}
    assert result["skipped"] == [{"source": str(source / "empty\x1b[2J.jpg"), "reason": "empty file"}]

    questions = put(tmp_path / "questions.csv", "id,question,answer\nq1,Which photo did I take last?,20230502_101104\n")
    flags = {"sandbox": "local", "judge": "none", "agent_command": "ls memory/raw_images | tail -1", "memory": "raw"}
    run_cli("run", data=tmp_path / "out", questions=questions, out=tmp_path / "run", **flags)
    assert report(tmp_path / "run")["arms"][0]["qs"] == 1


def test_captions_are_metered_and_paid_for_once(source, tmp_path, caption):
    put(source / "clip.mp4", video())
    put(source / "copy.jpg", (source / "0.jpg").read_bytes())
    with Provider(lambda received: says(f"```json\n{json.dumps(CAPTION)}\n```")) as provider:
        result, _ = caption(provider)
        (source / "1.jpg").rename(source / "moved.jpg")
        again, _ = caption(provider)
        without_model, _ = caption(provider, model=None, base_url=None, prices=None)
    assert [captioned(each) for each in (result, again, without_model)] == [6, 6, 6]
    pictures = [call.conversation.messages[-1].images for call in provider.calls]
    assert sorted(map(len, pictures)) == [1, 1, 1, 1, 1, 4]
    assert not any(Image.open(BytesIO(base64.b64decode(urls[0].partition(",")[2]))).getexif() for urls in pictures)
    assert result["cost_usd"] == again["cost_usd"] == pytest.approx(provider.billed["total"] / 1000)
    assert not any(KEY.encode() in path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file())


def test_the_cap_stops_captions_and_a_higher_one_resumes(caption):
    with Provider(lambda received: says(json.dumps(CAPTION))) as provider:
        result, error = caption(provider, max_cost=2, expect=1)
        assert len(result["items"]) == 6
        assert captioned(result) == 2
        assert len(provider.calls) == 2
        assert "--max-cost" in error
        assert captioned(caption(provider, max_cost=20)[0]) == len(provider.calls) == 5


@pytest.mark.parametrize(
    ("reply", "reason"),
    [(says(json.dumps(CAPTION | {"tags": "bird"})), "JSON Schema"), (Error(401, "bad key"), "401")],
)
def test_a_failed_caption_leaves_the_item_indexed(caption, reply, reason):
    with Provider(lambda received: reply) as provider:
        result, error = caption(provider, expect=1)
    assert len(result["items"]) == 6
    assert captioned(result) == 0
    assert reason in error


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"model": "openai/gpt-5-mini"}, "OPENAI_API_KEY"),
        ({"model": MODEL, "base_url": "http://127.0.0.1:9/v1", "max_cost": 1}, "--prices"),
        ({"max_cost": "nan"}, "--max-cost"),
        ({"base_url": "http://127.0.0.1:9/v1"}, "--model"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_written(source, tmp_path, flags, words):
    assert words in run_cli("index", source, out=tmp_path / "out", keys={}, expect=2, **flags).stderr
    assert not (tmp_path / "out").exists()


def test_a_missing_extra_is_named(source, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymupdf", None)
    result = CliRunner().invoke(index, [str(source), "--out", str(tmp_path / "out")])
    assert isinstance(result.exception, MissingExtraError)
