"""The fixed division of a split into a dev part, which is a third, and a test part."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from harness.cache import digest
from harness.errors import InputError
from harness.store.records import Manifest
from harness.suites.base import Suite, Task
from leaderboard.identity import group_by
from leaderboard.marks import Mark

SHARES = 3  # The dev part is one of them.
WHOLE = "every question"

Block = list[Task]  # Questions that go to the same part.


@dataclass(frozen=True)
class Division:
    dev: Sequence[Task]
    test: Sequence[Task]

    def part(self, name: str) -> Sequence[Task]:
        if not self.dev:
            raise InputError(
                "--part cannot divide these questions: they are one question, or all of one episode or conversation."
                " Add more, or leave out --part."
            )
        return self.dev if name == "dev" else self.test

    @property
    def overlap(self) -> int:
        """How many test questions have a gold item that a dev question has too."""
        in_dev = {item for task in self.dev for item in _gold_items(task)}
        return sum(not in_dev.isdisjoint(_gold_items(task)) for task in self.test)

    def describe(self) -> str:
        sizes = f"The dev part has {len(self.dev):,} questions and the test part {len(self.test):,}."
        return f"{sizes} Test questions that share a gold item with a dev question: {self.overlap:,}."


def divide(tasks: Sequence[Task]) -> Division:
    """Divide a split. Neither the order of its file nor any setting changes the result.

    Clusters that share gold items are joined into blocks. Each block, the largest first, goes to the part that keeps
    the dev part nearer a third, both of the whole and of each type and breakdown.

    Published scores rest on this division, so a change to it makes another benchmark.
    """
    surplus = Counter[Hashable]()  # By stratum: how far the dev part is above its share so far, in thirds.
    in_dev: set[str] = set()
    for block in sorted(_blocks(sorted(tasks, key=_lot)), key=_turn):
        counts = Counter(stratum for task in block for stratum in _strata(task))
        if_dev = {stratum: surplus[stratum] + (SHARES - 1) * count for stratum, count in counts.items()}
        if_test = {stratum: surplus[stratum] - count for stratum, count in counts.items()}
        weight = max(len(_strata(task)) for task in block)
        goes_to_dev = _imbalance(if_dev, weight) < _imbalance(if_test, weight)
        for stratum, value in (if_dev if goes_to_dev else if_test).items():
            surplus[stratum] = value
        if goes_to_dev:
            in_dev.update(task.question.id for task in block)
    return Division(
        dev=[task for task in tasks if task.question.id in in_dev],
        test=[task for task in tasks if task.question.id not in in_dev],
    )


def with_part(manifest: Manifest, suite: Suite, part: str | None) -> Manifest:
    """Describe a run of a whole split as a run of one of its parts."""
    if part is None:
        return manifest
    share = len(divide(suite.tasks).part(part)) / len(suite.tasks)
    marks = (*manifest.marks, Mark.SUBSET.about(f"{part} part"))
    return manifest.model_copy(update={"part": part, "split_size": round(share * manifest.split_size), "marks": marks})


def _blocks(tasks: Sequence[Task]) -> list[Block]:
    """Join the clusters that share gold items, the closest first, while a block would still fit in the dev part."""
    block_of = group_by(tasks, lambda task: task.cluster)
    for first, second in _links(tasks):
        kept = block_of[first]
        joining = block_of[second]
        if kept is not joining and SHARES * (len(kept) + len(joining)) <= len(tasks):
            kept += joining
            block_of.update((task.cluster, kept) for task in joining)
    return list({id(block): block for block in block_of.values()}.values())


def _links(tasks: Iterable[Task]) -> list[tuple[str, str]]:
    """Chain the clusters that hold each gold item. Those with the most items in common come first."""
    held = ((item, task.cluster) for task in tasks for item in _gold_items(task))
    links = Counter[tuple[str, str]]()
    for holders in group_by(held, lambda pair: pair[0]).values():
        links.update(pairwise(dict.fromkeys(cluster for _, cluster in holders)))
    return [link for link, _ in links.most_common()]


def _turn(block: Block) -> tuple[object, ...]:
    """Place large blocks first, so that small ones can even out what they leave, and like blocks in a row."""
    first = min(block, key=_lot)
    return -len(block), first.qtype, _lot(first)


def _gold_items(task: Task) -> list[tuple[str, str]]:
    return [(task.corpus, item) for item in sorted(task.evidence)]


def _strata(task: Task) -> list[Hashable]:
    return [WHOLE, ("scored as", task.qtype), *task.strata.items()]


def _imbalance(surplus: dict[Hashable, int], weight_of_whole: int) -> int:
    """Sum the squares. The part's size outweighs all its breakdowns together, so that neither part stays empty."""
    return sum(value**2 * (weight_of_whole if stratum == WHOLE else 1) for stratum, value in surplus.items())


def _lot(task: Task) -> tuple[str, str]:
    """Draw a question's place by its text, which copies of a benchmark share even where their ids differ."""
    return digest(task.question.text), task.question.id
