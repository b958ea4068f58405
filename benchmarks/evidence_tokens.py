"""Tokens that must be read to reach the gold evidence: `sgm search` against `rg` on the `sgm` view.

Every method gets the same words: the question's, less stop words. Its output is read from the top, and
reading stops at the first line that comes from a gold record. Doubts are settled in rg's favour: a line
counts although it lacks the record's id, which sgm prints and pays for; file names, line numbers, repeated
lines and the calls that find the rarest word are free. Only gold that every method reaches is compared.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from harness.demo import write_demo
from harness.gateway.tokens import count_tokens
from harness.suites import load_suite
from sgm_fs.command.words import query_terms

Line = tuple[str, str]  # The id of the record that it comes from, and its text.
FILES = ("emails.json", "image_metadata.json", "video_metadata.json")
SGM = "sgm search"


class Grep:
    def __init__(self, view: Path) -> None:
        self._view = view
        self._owners = {name: _line_owners(view / name) for name in FILES}

    def lines(self, *arguments: str) -> dict[tuple[str, int], Line]:
        command = ["rg", "--no-config", "--sort=path", "--ignore-case", "--line-number", *arguments, *FILES]
        result = subprocess.run(command, cwd=self._view, capture_output=True, check=False)
        if result.returncode > 1:
            sys.exit(result.stderr.decode())
        found = (line.split(":", 2) for line in result.stdout.decode().split("\n") if line)
        return {(name, int(n)): (self._owners[name][int(n) - 1], text.strip()) for name, n, text in found}

    def methods(self, words: list[str]) -> dict[str, list[Line]]:
        patterns = [r"\W?".join(word.split()) for word in words]
        whole = {pattern: self.lines("-e", pattern) for pattern in patterns}
        rarest_first, excerpts = {}, {}
        for pattern in sorted(patterns, key=lambda pattern: len(whole[pattern])):
            for position, (owner, text) in whole[pattern].items():
                # What `rg -o '.{0,40}WORD.{0,120}'` prints first: as much as one of sgm's snippets.
                start = max(0, match.start() - 40) if (match := re.search(pattern, text, re.IGNORECASE)) else 0
                rarest_first.setdefault(position, (owner, text))
                excerpts.setdefault(position, (owner, text[start : start + 160]))
        return {
            "rg, any word": list(self.lines("-e", "|".join(patterns)).values()),
            "rg, rarest word first": list(rarest_first.values()),
            "rg, rarest word first, excerpts": list(excerpts.values()),
        }


def _line_owners(file: Path) -> list[str]:
    text = file.read_text(encoding="utf-8")
    ids = (row.get("id") or Path(row.get("image_path") or row["video_path"]).stem for row in json.loads(text))
    owners = [""]
    for line in text.split("\n")[1:]:
        owners.append(next(ids) if line == "  {" else owners[-1])
    return owners


def sgm_lines(view: Path, words: str) -> list[Line]:
    command = [sys.executable, str(view / "bin/sgm"), "search", "--limit", "0", "--", words]
    output = subprocess.run(command, capture_output=True, check=True).stdout.decode()
    return [(line.partition(" ")[0], line) for line in output.split("\n") if line]


def tokens_to_reach(lines: Iterable[Line], gold: set[str]) -> dict[str, int]:
    """For each gold id, the tokens read up to and including its first line."""
    reached: dict[str, int] = {}
    read = 0
    for owner, text in lines:
        if len(reached) == len(gold):
            break
        read += count_tokens(text + "\n")
        if owner in gold:
            reached.setdefault(owner, read)
    return reached


def measure(data: Path, split: str) -> None:
    suite = load_suite(data, split, None)
    corpus = suite.corpus("archive")
    grep, indexed = Grep(corpus.view("sgm").folder), corpus.view("sgm-fs").folder
    tasks = [task for task in suite.tasks if task.evidence]
    found: dict[str, int] = {}
    costs: dict[str, list[dict[str, int]]] = {}
    for task in tasks:
        methods = {SGM: sgm_lines(indexed, task.question.text)} | grep.methods(query_terms(task.question.text))
        reachable = {name: {owner for owner, _ in lines} & set(task.evidence) for name, lines in methods.items()}
        shared = set.intersection(*reachable.values())
        for name, lines in methods.items():
            found[name] = found.get(name, 0) + len(reachable[name])
            if shared:
                costs.setdefault(name, []).append(tokens_to_reach(lines, shared))
    if not costs:
        sys.exit("No gold evidence was reached by every method.")

    origin = "generated archive" if suite.benchmark == "ATM demo" else "archive"
    gold = sum(len(set(task.evidence)) for task in tasks)
    print(f"{suite.benchmark}, {split} split; {origin} of {len(corpus.items)} items; o200k_base tokens.")
    print(f"{len(tasks)} questions have gold evidence ({gold} items); {len(costs[SGM])} are compared.")
    for title, pick in (("the first gold item", min), ("all gold that every method reaches", max)):
        print(f"\nTokens to {title}\n")
        print("| Method | Gold reached | Median | Total | Total ÷ sgm | Median ratio | sgm reads less |")
        print("|---|---|---|---|---|---|---|")
        ours = [pick(cost.values()) for cost in costs[SGM]]
        for name, per_question in costs.items():
            theirs = [pick(cost.values()) for cost in per_question]
            ratios = [other / own for other, own in zip(theirs, ours, strict=True)]
            print(
                f"| {name} | {found[name]} | {statistics.median(theirs):,.0f} | {sum(theirs):,} "
                f"| {sum(theirs) / sum(ours):.1f} | {statistics.median(ratios):.1f} "
                f"| {'' if name == SGM else sum(ratio > 1 for ratio in ratios)} |"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, help="an archive; without it, one is generated")
    parser.add_argument("--split", default="hard")
    parser.add_argument("--items", type=int, default=11_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ATM_HARNESS_CACHE"] = f"{scratch}/cache"
        if not arguments.data:
            write_demo(Path(scratch, "archive"), arguments.seed, arguments.items)
        measure(arguments.data or Path(scratch, "archive"), arguments.split)


if __name__ == "__main__":
    main()
