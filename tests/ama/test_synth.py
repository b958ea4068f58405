import json
import os
import re
import subprocess
import sys
from collections import Counter
from importlib.util import find_spec

import pytest

from harness.errors import InputError, MissingExtraError
from harness.gateway.tokens import count_tokens
from harness.suites import synth
from harness.suites.ama import load_ama
from harness.suites.synth import write_synthetic, writer
from tests.support.episodes import write_episodes
from tests.support.needs import require
from tests.support.replay import HELD, Referee

pytestmark = pytest.mark.filterwarnings("ignore:Game .* is not fully supported")

WRITE_SHORT = """
import sys, pathlib
from harness.suites.synth import writer
writer.BINS = (8, 16)
writer.write_synthetic(pathlib.Path(sys.argv[1]), int(sys.argv[2]), 1)
"""


@pytest.fixture(scope="module")
def games():
    require(find_spec("textworld") and find_spec("minigrid"), "needs the synth extra")


def write_short(path, seed, hash_seed):
    env = {**os.environ, "PYTHONHASHSEED": str(hash_seed)}
    assert subprocess.check_output([sys.executable, "-c", WRITE_SHORT, path, str(seed)], env=env) == b""
    return path


@pytest.fixture(scope="module")
def short(games, tmp_path_factory):
    """One 8K TextWorld episode and one 16K BabyAI episode."""
    return write_short(tmp_path_factory.mktemp("synth") / "new" / "short.jsonl", 0, hash_seed=1)


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def check_episode(row):
    texts = [turn[part] for turn in row["trajectory"] for part in ("action", "observation")]
    assert sum(map(count_tokens, texts)) == row["total_tokens"]
    assert row["total_tokens"] == pytest.approx(int(row["synthetic"]["length"][:-1]) * 1000, rel=0.05)
    assert Counter(pair["type"] for pair in row["qa_pairs"]) == dict.fromkeys("ABCD", 3)
    assert len({pair["question"] for pair in row["qa_pairs"]}) == 12

    referee = Referee(row)
    assert referee.won
    for pair in row["qa_pairs"]:
        answer, evidence = referee.check(pair)
        assert pair["answer"] == answer, pair
        assert pair["evidence_turns"] == sorted(set(evidence)), pair
    for n, turn in enumerate(row["trajectory"]):  # Whatever a question may ask about is told in its turn.
        told = turn["observation"].partition("Available actions")[0]
        thing = referee.moved(n)
        if thing:
            place = re.sub("^(on the floor of|on|in) the ", "", referee.places[n][thing])
            assert thing in told and (place == HELD or place in told), turn
        for thing, _ in referee.statuses[n].items() - referee.statuses[n - 1].items():
            assert thing in told, turn


@pytest.mark.parametrize(("number", "game"), [(0, "TextWorld"), (1, "BabyAI")])
@pytest.mark.slow
def test_answers_and_evidence_agree_with_a_replay_of_the_game(short, number, game):
    row = rows(short)[number]
    assert row["domain"] == game
    check_episode(row)


@pytest.mark.slow
def test_the_file_loads_as_the_synthetic_split(short):
    suite = load_ama(short)
    assert suite.split == "synthetic"
    assert Counter(task.groups["length"] for task in suite.tasks) == {"8K": 12, "16K": 12}
    assert all(task.evidence and set(task.evidence) <= set(suite.corpus(task.corpus).items) for task in suite.tasks)


@pytest.mark.slow
def test_a_seed_gives_the_same_bytes_in_another_process(short, tmp_path):
    assert write_short(tmp_path / "again.jsonl", 0, hash_seed=2).read_bytes() == short.read_bytes()


@pytest.mark.slow
def test_another_seed_replaces_a_gzipped_file_with_other_games(short, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "BINS", (8,))
    out = tmp_path / "other.jsonl.gz"
    out.write_bytes(short.read_bytes())
    write_synthetic(out, seed=1, episodes_per_bin=1)

    assert out.read_bytes()[:2] == b"\x1f\x8b"
    assert load_ama(out).corpus("0").key != load_ama(short).corpus("0").key


def test_other_data_is_never_replaced(tmp_path):
    path = write_episodes(tmp_path)
    before = path.read_bytes()
    for out in (path, tmp_path):
        with pytest.raises(InputError, match="Give --out a new file name"):
            write_synthetic(out)
    with pytest.raises(InputError, match="Cannot write"):
        write_synthetic(path / "below.jsonl")
    assert path.read_bytes() == before


def test_without_the_extra_the_fix_is_named_and_nothing_is_left(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    monkeypatch.delitem(sys.modules, "harness.suites.synth.babyai_game", raising=False)
    monkeypatch.delattr(synth, "babyai_game", raising=False)
    with pytest.raises(MissingExtraError, match="'synth' extra"):
        write_synthetic(tmp_path / "out.jsonl")
    assert not list(tmp_path.iterdir())


@pytest.mark.opt_in
def test_every_length_of_both_games_agrees_with_a_replay(games, tmp_path):
    out = tmp_path / "all.jsonl"
    write_synthetic(out, seed=5, episodes_per_bin=2)

    assert len({(row["domain"], row["synthetic"]["length"]) for row in rows(out)}) == 10
    for row in rows(out):
        check_episode(row)
