"""Ask the model for each record's states, keeping every reply on disk as it arrives."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from harness.console import progress
from harness.gateway.client import ModelCallError, ModelClient
from harness.systems.ama_agent.fitting import fit
from harness.systems.ama_agent.replies import EXTRACT, EXTRACTION_SCHEMA, Extraction, read_reply
from harness.systems.baselines.reader import Block, item_tag
from harness.systems.contents import Work, tokens_in
from harness.systems.left_out import are_many, excuse, forget_fault, is_of_one_record, too_many
from harness.threads import in_thread
from harness.wire.content import reply_text

FILE = "extractions-v1.jsonl"  # The name carries the format's version.
LABELS = ("Task", "Previous record", "Current record")
REPLY_TOKENS = 200  # Assumed, for --dry-run.


@dataclass
class Extracted:
    """What came of the records so far, by id."""

    states: dict[str, Extraction | None] = field(default_factory=dict)  # None where the reply was unreadable.
    left_out: set[str] = field(default_factory=set)  # The provider would not take these.

    def __contains__(self, name: str) -> bool:
        return name in self.states or name in self.left_out

    def __len__(self) -> int:
        return len(self.states) + len(self.left_out)


@dataclass
class Extractor:
    """Asks for what `folder` lacks."""

    task: Sequence[Block]
    records: Sequence[Block]
    folder: Path
    client: ModelClient
    size: int  # The most bytes of text in one prompt.

    async def run(self, jobs: int) -> Extracted:
        self._done = await in_thread(_read, self.folder / FILE)
        if self._has_left_out_many():  # They stopped the last attempt, and the account or window may be mended.
            self._done.left_out.clear()
        missing = [n for n, record in enumerate(self.records) if record.id not in self._done][::-1]
        if not missing:
            return self._done
        self.client.account.recovers = False  # One call's success says nothing of another's failure.
        with progress("Building the graph") as self._show:
            while missing:
                for position in await self._extract_until_a_failure(missing, jobs):
                    await self._extract_alone(position)
        return self._done

    async def _extract_until_a_failure(self, missing: list[int], jobs: int) -> list[int]:
        """Take positions from the end of `missing`, and give those that may have failed because of their record."""
        failed: dict[int, Exception] = {}

        async def work() -> None:
            while missing and not failed:  # After a failure the others keep what is paid for, and ask no more.
                position = missing.pop()
                try:
                    await self._extract(position)
                except Exception as error:
                    failed[position] = error

        async with anyio.create_task_group() as group:
            for _ in range(jobs):
                group.start_soon(work)
        for error in failed.values():
            if not isinstance(error, ModelCallError) or not is_of_one_record(self.client.account.fault):
                raise error
        return sorted(failed)

    async def _extract_alone(self, position: int) -> None:
        """Ask with no other call under way, so that the account's fault is this call's."""
        forget_fault(self.client.account)
        try:
            await self._extract(position)
        except ModelCallError:
            cause = await excuse(self.client)
            self._done.left_out.add(self.records[position].id)
            self._save({"id": self.records[position].id, "left_out": True})
            if self._has_left_out_many():
                raise too_many(len(self._done.left_out), len(self._done), cause) from None

    async def _extract(self, position: int) -> None:
        record = self.records[position]
        prompt = await in_thread(_prompt, [self.task, self._previous(position), [record]], self.size)
        messages = [{"role": "system", "content": EXTRACT}, {"role": "user", "content": prompt}]
        reply = await self.client.chat(messages, schema=EXTRACTION_SCHEMA)
        found = read_reply(reply_text(reply), Extraction)
        self._done.states[record.id] = found
        self._save({"id": record.id, "extraction": found.model_dump() if found else None})

    def _previous(self, position: int) -> list[Block]:
        before = self.records[max(position - 1, 0) : position]
        return [record for record in before if record.id not in self._done.left_out]

    def _has_left_out_many(self) -> bool:
        return are_many(len(self._done.left_out), len(self._done), len(self.records))

    def _save(self, row: dict[str, object]) -> None:
        with (self.folder / FILE).open("a", encoding="ascii") as log:
            log.write(f"\n{json.dumps(row)}")  # The break comes first, so a line that a crash tore stays alone.
        self._show(len(self._done), len(self.records))


def extraction_work(task: Sequence[Block], records: Sequence[Block], folder: Path, size: int) -> Work:
    """Estimate what an `Extractor` has still to ask."""
    done = _read(folder / FILE)
    sizes = [tokens_in(record.text) for record in records]
    briefing = sum(tokens_in(block.text) for block in task)
    to_ask = [place for place, record in enumerate(records) if record.id not in done]
    before = [0, *sizes]  # Each turn is shown with the one before it.
    read = [briefing + before[place] + sizes[place] for place in to_ask]
    prompts = sum(tokens_in(EXTRACT) + min(tokens, size / 4) for tokens in read)
    return Work(len(read), prompts, len(read) * REPLY_TOKENS)


def _prompt(sections: Sequence[Sequence[Block]], size: int) -> str:
    labels = [label for label, blocks in zip(LABELS, sections, strict=True) for _ in blocks]
    fitted = fit([block for blocks in sections for block in blocks], size)
    return "\n\n".join(f"{label}:\n{item_tag(block)}" for label, block in zip(labels, fitted, strict=True))


def _read(file: Path) -> Extracted:
    done = Extracted()
    for line in file.read_bytes().splitlines() if file.exists() else ():
        try:
            row = json.loads(line)
            if "left_out" in row:
                done.left_out.add(row["id"])
            else:
                done.states[row["id"]] = row["extraction"] and Extraction.model_validate(row["extraction"])
        except (ValueError, LookupError, TypeError):
            continue  # A damaged line's record is asked for again.
    done.left_out -= done.states.keys()
    return done
