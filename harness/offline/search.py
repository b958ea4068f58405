"""The stand-in's one tool call. Its source is sent to the agent's shell, so it needs only the standard library."""

import json
import math
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

STOP_WORDS = (
    "a about all an and are at be can did do does find for from had have help how i ids image images in is it list"
    " many me much my of on or photo photos show take that the there this to took video videos was we were what when"
    " where which who with you"
)
WANTS_MEDIA = re.compile(r"\b(photos|videos|images|pictures)\b", re.IGNORECASE)
SHOWN = 6
LONGEST = 900


def keywords(text: str) -> list[str]:
    words = re.findall(r"[\u4e00-\u9fff]|[^\W_\u4e00-\u9fff]+", text.lower())
    stop = set(STOP_WORDS.split())
    return [word.removesuffix("s") for word in words if word not in stop and word != "s"]


def rank(question: str, texts: dict[str, str]) -> list[tuple[float, str]]:
    """The ids that share a word with the question, best first; rare words count for more."""
    wanted = set(keywords(question))
    if WANTS_MEDIA.search(question):
        texts = {name: text for name, text in texts.items() if not name.startswith("email")}
    shared = {name: wanted.intersection(keywords(text)) for name, text in texts.items()}
    holders = Counter(word for words in shared.values() for word in words)
    scored = [
        (math.fsum(math.log(1 + len(texts) / holders[word]) for word in words), name)
        for name, words in shared.items()
        if words
    ]
    return sorted(scored, key=lambda pair: (-pair[0], pair[1]))


def records(memory: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(path for path in memory.iterdir() if path.is_file()):
        text = path.read_text(encoding="utf-8", errors="replace")
        rows: Any = [{"id": f"{path.stem}-{n}", "text": part} for n, part in enumerate(text.split("\n\n"))]
        if path.suffix == ".json":
            rows = json.loads(text)
        elif path.suffix == ".jsonl":
            rows = [json.loads(line) for line in text.split("\n") if line]
        for row in rows.get("trajectory", []) if isinstance(rows, dict) else rows:
            name = row.get("id") or Path(row.get("image_path") or row.get("video_path") or "item").stem
            yield (
                str(name),
                "\n".join(f"{key}: {value}" for key, value in row.items() if value and key != "id"),
            )


def indexed_records(command: Path, question: str) -> dict[str, str]:
    def sgm(*arguments: str) -> str:
        return subprocess.run([sys.executable, command, *arguments], capture_output=True, encoding="utf-8").stdout

    found = re.findall(r"^(\S*\d\S*) ", sgm("search", *keywords(question)), re.MULTILINE)
    return {name: sgm("show", name) for name in found[:SHOWN]}


def main(question: str) -> None:
    command = Path("memory/bin/sgm")
    texts = indexed_records(command, question) if command.exists() else dict(records(Path("memory")))
    for _, name in rank(question, texts)[:SHOWN]:
        print(f'<item id="{name}">\n{texts[name][:LONGEST]}\n</item>')
    print("End of results.")


if __name__ == "__main__":
    main(sys.argv[1])
