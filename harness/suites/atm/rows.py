"""An arm as a row of ATM-Bench's Hard, Main or NIAH table."""

import json
import re

from harness.suites.submissions import Report

VIEW_SUFFIXES = {"sgm": None, None: None, "raw": "(w/o SGM)"}
POOLS = ("niah25", "niah50", "niah100", "niah200")
PROVIDERS = ("openai", "anthropic", "gemini", "azure", "deepseek", "openrouter", "hosted_vllm")


def board_rows(arm: Report, system: str) -> dict[str, str]:
    """Write the row for the arm's split. An Oracle on Hard also fills a column of the NIAH table."""
    split = arm["run"]["split"]
    qs = _scaled(arm["qs"], 100)
    model = _described_model(arm)
    recall = _scaled(arm["recall_at_10"], 100)
    head = {"type": arm["type"], "harness": system}
    pooled = {"type": "NIAH", "model": model} | dict.fromkeys(("oracle", *POOLS))
    if arm["type"] == "NIAH" and split in POOLS:
        return {"row.js": _literal(pooled | {split: qs})}
    if split == "main":
        builder = arm["index_model"] or (arm["model"] if arm["index_calls_model"] else None)
        row = {
            "index_time": _scaled(arm["index_seconds"], 1 / 3600),
            "answer_model": model,
            "memory_model": builder and model_name(builder),
            "retriever": "BM25" if arm["agent"] == "bm25" else _retriever(arm["options"].get("embedder")),
        }
        return {"row.js": _literal(head | row | {"qs": qs, "recall": recall, "link": None})}
    spent = {
        "total_tokens": _scaled(arm["tokens"]["total"], 1e-6 / arm["repeats"]),
        "cost_usd": _scaled(arm["standalone_cost_usd"], 1),
    }
    files = {"row.js": _literal(head | {"model": model, "qs": qs, "recall": recall} | spent | {"link": None})}
    is_ceiling = arm["agent"] == "oracle" and split == "hard"
    return files | ({"row-niah.js": _literal(pooled | {"oracle": qs})} if is_ceiling else {})


def model_name(model: str) -> str:
    """Spell a model as the board does. A name of an unknown provider stays whole."""
    name = model.rpartition("/")[2] if model.partition("/")[0] in PROVIDERS else model
    if not re.match(r"(gpt|claude|gemini)-", name):
        return name
    words = re.sub(r"(?<=-\d)-(?=\d(-|$))", ".", re.sub(r"-\d{4}-?\d\d-?\d\d$", "", name)).split("-")
    return " ".join(map(str.capitalize, words)).replace("Gpt ", "GPT-")


def javascript(value: object) -> str:
    """Write a literal that is safe inside a script element too."""
    if not isinstance(value, str):
        return json.dumps(value)
    quoted = json.dumps(value)[1:-1]
    return "'" + re.sub(r"['<>&]", lambda match: f"\\u{ord(match[0]):04x}", quoted) + "'"


def _described_model(arm: Report) -> str:
    parts = [
        arm["model"] and model_name(arm["model"]),
        arm["effort"] and f"({arm['effort']})",
        arm["marks"] and f"[{', '.join(arm['marks'])}]",
        VIEW_SUFFIXES.get(arm["memory"], f"({arm['memory']})"),
    ]
    return " ".join(filter(None, parts))


def _retriever(embedder: str | None) -> str | None:
    """Name an embedder, unless it is a folder of the user's, which is published as a hash."""
    return None if not embedder or embedder.startswith("#") else model_name(embedder)


def _scaled(value: float | None, factor: float) -> float | None:
    return None if value is None else round(value * factor, 2)


def _literal(row: Report) -> str:
    return "{ " + ", ".join(f"{name}: {javascript(value)}" for name, value in row.items()) + " }\n"
