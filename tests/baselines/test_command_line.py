"""Each system from end to end, on a demo archive."""

import json
import shutil

import pytest

from harness.demo import write_demo
from harness.publish.pools import build_pool
from harness.store.folder import RunFolder
from tests.support.cli import report, run_cli
from tests.support.provider import Error

OFFLINE = {"model": "offline/keyword", "judge": "none"}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small") / "archive"
    write_demo(folder, items=100)
    return folder


@pytest.fixture(scope="module")
def terse_archive(archive, tmp_path_factory):
    """The same without the padding of its captions and emails, since embedding takes time by the word."""
    folder = shutil.copytree(archive, tmp_path_factory.mktemp("terse") / "archive")
    for path in [*folder.glob("data/processed_memory/*.json"), folder / "data/raw_memory/email/emails.json"]:
        records = json.loads(path.read_text())
        for record in records:
            record.update({name: record[name][:150] for name in ("caption", "detail", "ocr_text") if record.get(name)})
        path.write_text(json.dumps(records))
    return folder


@pytest.fixture(scope="module")
def gold(archive):
    questions = json.loads((archive / "data/atm-bench/atm-bench-hard.json").read_text())
    return {row["id"]: set(row["evidence_ids"]) for row in questions}


@pytest.fixture(scope="module")
def first_run(archive, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "first"
    run_cli("run", data=archive, out=out, agent="oracle,no-memory,bm25", **OFFLINE | {"judge": "offline/keyword"})
    return out


def seen(arm):
    return {trial["question"]: set(trial["evidence_seen"] or ()) for trial in arm["trials"]}


def test_the_ceiling_sees_the_gold_and_the_floor_nothing(first_run, gold):
    oracle, floor, bm25 = report(first_run)["arms"]
    assert seen(oracle) == gold
    assert not any(seen(floor).values())
    assert bm25["recall_at_10"] > 0.3  # Chance is 0.1.


def test_they_share_one_board(first_run, tmp_path):
    run_cli("board", first_run, out=tmp_path / "site")
    page = (tmp_path / "site" / "index.html").read_text()
    assert all(name in page for name in ("oracle", "no-memory", "bm25"))


@pytest.mark.parametrize(
    ("agent", "option"),
    [
        ("rag", None),
        ("sgm-rag", "embedder=hosted_vllm/embedder"),
        ("mem0", "infer=false"),
        pytest.param("mempalace", None, marks=pytest.mark.opt_in),
    ],
)
def test_a_searcher_finds_evidence(terse_archive, provider, tmp_path, agent, option):
    server = {"model": "hosted_vllm/reader", "base_url": f"{provider.url}/v1", "judge": "none"}
    run_cli("run", data=terse_archive, out=tmp_path, agent=agent, option=option, **server)
    (arm,) = report(tmp_path)["arms"]
    assert {trial["status"] for trial in arm["trials"]} == {"answered"}
    assert arm["recall_at_10"] > 0.3


@pytest.mark.opt_in
def test_simplemem_runs_with_a_model_that_extracts_nothing(archive, tmp_path):
    done = run_cli("run", data=archive, out=tmp_path, agent="simplemem", limit=2, **OFFLINE)
    assert "made no memory" in done.stderr
    assert report(tmp_path)["arms"][0]["recall_at_10"] == 0


def test_a_refused_haystack_is_over_the_limit_and_not_wrong(archive, provider, tmp_path):
    provider.script = lambda received: Error(400, "Too many images in the request")
    server = {"model": "hosted_vllm/reader", "base_url": f"{provider.url}/v1", "judge": "none"}
    run_cli("run", data=archive, out=tmp_path, agent="niah", split="niah25", memory="raw", limit=1, expect=1, **server)
    (trial,) = report(tmp_path)["arms"][0]["trials"]
    assert trial["status"] == "over_limit"
    assert trial["score"] is None
    assert provider.calls[0].conversation.messages[-1].images


def test_pools_from_a_ranking_run_as_a_haystack(archive, first_run, gold, tmp_path):
    file = tmp_path / "pools.json"
    run_cli("pools", first_run, size=20, out=file)
    pools = {row["id"]: set(row["niah_evidence_ids"]) for row in json.loads(file.read_text())["qas"]}
    assert all(len(pools[name]) == 20 and pools[name] >= ids for name, ids in gold.items())
    run_cli("run", data=archive, out=tmp_path / "run", agent="niah", questions=file, **OFFLINE)
    assert seen(report(tmp_path / "run")["arms"][0]) == gold
    manifest = RunFolder(tmp_path / "run").manifest()
    assert manifest.benchmark == "ATM demo"
    assert manifest.split == "niah20"
    assert "fewer than 150" in run_cli("pools", first_run, size=150, out=file).stderr


def test_pools_refuse_a_wrong_arm_and_another_file(first_run, tmp_path):
    file = tmp_path / "thesis.json"
    file.write_text("mine")
    assert "bm25_" in run_cli("pools", first_run, size=5, out=file, arm="oracle", expect=2).stderr
    assert "not a file of pools" in run_cli("pools", first_run, size=5, out=file, expect=2).stderr
    assert file.read_text() == "mine"


def test_missing_gold_replaces_the_lowest_ranked():
    ranking = ["a", "g1", "b", "c", "d", "g2"]
    assert sorted(build_pool(ranking, ["g1", "g2"], 4, "s")) == ["a", "b", "g1", "g2"]
    assert sorted(build_pool(ranking, ["g1", "g2"], 1, "s")) == ["g1", "g2"]
    assert build_pool(ranking, [], 6, "s") == build_pool(ranking, [], 6, "s") != build_pool(ranking, [], 6, "t")


@pytest.mark.parametrize("agent", ["bm25", "rag", "mem0", "long-context", "ama-agent"])
def test_raw_photos_are_refused_before_anything_is_spent(archive, provider, tmp_path, agent):
    provider.preflight = True
    server = {"model": "hosted_vllm/reader", "base_url": f"{provider.url}/v1", "judge": "none"}
    done = run_cli("run", data=archive, out=tmp_path, agent=agent, memory="raw", sandbox="local", expect=2, **server)
    assert f"{agent} reads text" in done.stderr
    assert not provider.calls
