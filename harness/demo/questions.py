"""The question files: Hard, main and the needle-in-a-haystack pools."""

import heapq
import random
import re
from typing import Any

from harness.demo.diary import Diary, Query

POOL_SIZES = (25, 50, 100, 200)


def question_files(diary: Diary, rng: random.Random) -> dict[str, list[dict[str, Any]]]:
    """Rows by path under atm-bench/. A pool larger than the archive is left out."""
    hard = [query for query in diary.queries if query.kind != "look-up"]
    files = {
        "atm-bench-hard.json": [_row(query) for query in hard],
        "atm-bench.json": [_row(query) for query in diary.queries],
    }
    words = {name: _words(item.gist) for group in (diary.shots, diary.mails) for name, item in group.items()}
    for query in hard:
        ranking = _gold_then_nearest(query, words)
        for size in POOL_SIZES:
            if size <= len(ranking):
                row = _row(query) | {"niah_evidence_ids": rng.sample(ranking[:size], size)}
                files.setdefault(f"niah/atm-bench-hard-niah{size}.json", []).append(row)
    return files


def _row(query: Query) -> dict[str, Any]:
    return {
        "id": query.id,
        "question": query.text,
        "answer": query.answer,
        "notes": f"Kind: {query.kind}.",
        "evidence_ids": query.evidence,
        "qtype": query.qtype,
    }


def _gold_then_nearest(query: Query, words: dict[str, set[str]]) -> list[str]:
    asked = _words(query.text)
    return heapq.nlargest(max(POOL_SIZES), words, key=lambda name: (name in query.evidence, len(asked & words[name])))


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{3,}|[一-鿿]", text.lower()))
