"""The files that ATM-Bench's own evaluator and leaderboard take."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean

import judges
from harness.errors import InputError
from harness.suites.atm.rows import board_rows
from harness.suites.base import JUDGED, hash_tasks
from harness.suites.questions import read_tasks
from harness.suites.submissions import FAILED, Report, json_lines, repeats
from leaderboard.identity import group_by

SYSTEMS = {
    "claude-code": "Claude Code", "codex": "Codex", "opencode": "OpenCode", "pi": "Pi", "openclaw": "OpenClaw",
    "kimi-code": "Kimi Code", "qwen-code": "Qwen Code", "gemini-cli": "Gemini CLI",
    "oracle": "-", "niah": "-", "bm25": "BM25", "rag": "RAG", "sgm-rag": "SGM-RAG", "long-context": "Long context",
    "mem0": "Mem0", "mempalace": "MemPalace", "simplemem": "SimpleMem", "ama-agent": "AMA-Agent",
    "hipporag2": "HippoRAG2", "memoryos": "MemoryOS", "a-mem": "A-Mem", "memorybank": "MemoryBank",
    "memorag": "MemoRAG", "scrapmem": "ScrapMem",
}  # fmt: skip


def export_arm(arm: Report) -> dict[str, str]:
    """Write the answers, and for an arm with a score its row and submission too."""
    files = {}
    for suffix, trials in repeats(arm):
        rows = ({"id": t["question"], "question": t["question_text"], "answer": _official_answer(t)} for t in trials)
        answers = files[f"answers{suffix}.jsonl"] = json_lines(rows, arm)
        if arm["qs"] is not None:
            files[f"submission{suffix}.json"] = json.dumps(_submission(arm, trials, answers), indent=1) + "\n"
    return files | ({} if arm["qs"] is None else board_rows(arm, _system_name(arm)))


def _system_name(arm: Report) -> str:
    """Spell a system as the board does, where the benchmark's own `rag` has a name of its own."""
    if arm["official"] and arm["agent"] == "rag":
        return "ATM-RAG"
    return SYSTEMS.get(arm["agent"], str(arm["agent"]))


def _official_answer(trial: Report) -> str:
    """Give the answer, or for a failed trial a text that earns nothing from the official rules."""
    if trial["status"] == "answered":
        return str(trial["answer"])
    # Those rules pass almost any text against a bare time. An abstention always fails against one.
    case = trial["qtype"], trial["question_text"], trial["gold"], FAILED
    return f"{FAILED} unknown" if trial["qtype"] != JUDGED and judges.official_score(*case) else FAILED


def _questions_hash(run: Report) -> Report:
    """Hash the split's file, as other submissions do, if that is still in place and unchanged."""
    root = Path(run["data_path"]) if run["data_path"] else None
    for folder in (root / "atm-bench", root / "data" / "atm-bench") if root else ():
        for path in sorted(folder.rglob("*.json")):
            with suppress(InputError):
                if hash_tasks(read_tasks(path)) == run["questions_hash"]:
                    return {"questions_sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
    return {"questions_sha256": run["questions_hash"], "questions_sha256_of": "the parsed questions, not their file"}


def _prompts(arm: Report) -> Report:
    """Say whose prompts were used to answer and to judge, and what the official ones were read from."""
    judge = arm["judge"] or {}
    own = "atm-harness" if judge.get("built_in_rubric") else "custom"
    asker = "official" if arm["official"] else "atm-harness"
    rubric = "official" if judge.get("official_model") else own
    return {
        "answer_prompt": asker if arm["type"] else None,
        "judge_prompt": rubric if judge else None,
        "judge_prompt_sha256": judge.get("rubric"),
        "official_files_sha256": judge.get("files", {}) | (arm["official"] or {}),
    }


def _submission(arm: Report, trials: Sequence[Report], answers: str) -> Report:
    def score(some: Sequence[Report]) -> dict[str, object]:
        return {"questions": len(some), "qs_percent": round(100 * fmean(trial["score"] for trial in some), 2)}

    run = arm["run"]
    by_type = group_by(trials, lambda trial: trial["qtype"])
    return {
        "schema_version": 1,
        "system": {
            name: arm[name] for name in ("agent", "version", "model", "effort", "memory", "temperature", "index_model")
        },
        "protocol": {
            "judge_model": ", ".join(run["judges"]) or None,
            "judge_reasoning_effort": ", ".join(filter(None, run["judges"].values())) or None,
            **_prompts(arm),
            **_questions_hash(run),
            "predictions_sha256": hashlib.sha256(answers.encode()).hexdigest(),
            "selection": f"Repeat {trials[0]['repeat'] + 1} of {arm['repeats']} in one run. Failed trials score 0.",
            "marks": arm["marks"],
            "part": run["part"],
            "held_out": arm["held_out"],
        },
        "splits": {
            run["split"]: score(trials)
            | {
                "per_type": {qtype: score(some) for qtype, some in by_type.items()},
                "scores": [{"id": t["question"], "qtype": t["qtype"], "score": t["score"]} for t in trials],
            }
        },
    }
