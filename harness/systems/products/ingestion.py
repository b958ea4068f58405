"""The ingestion phase. Each batch has a fresh sandbox, and the home folder that it leaves is saved for the next."""

import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import Path

from anyio import to_thread

from harness.cache import built_once, digest
from harness.console import console, progress, say, warn
from harness.errors import HarnessError
from harness.gateway.client import ModelCallError, ModelClient
from harness.gateway.saved_replies import SavedReplies
from harness.gateway.transcript import Transcript
from harness.suites.base import Corpus
from harness.systems.agents.mcp_check import list_tools
from harness.systems.agents.mcp_watch import FOLDER
from harness.systems.agents.workspace import SandboxedAgent
from harness.systems.contents import Census, Contents, Ingestion, Remembered, Use, Uses, add_uses, never_worked
from harness.systems.left_out import excuse, most_left_out, too_many
from harness.systems.products.asking import lesson
from harness.systems.products.history import COMMAND_BATCH, LONGEST_PART, Part, in_batches, parts_of
from harness.systems.products.native import SESSION_RECORDS
from harness.systems.products.store import Checkpoints, Holdings, blank_out, files_in, read_holdings
from harness.systems.products.visit import Harvest, Kit, Lesson, Visit
from sandboxes import Command, SandboxError

TRIAL_BATCHES = 5  # A store that is still empty after so many is given no more, since each is paid for.
BATCH_SECONDS = 3600
NO_PROMPT = Lesson("ingestion", "")


class ProductError(HarnessError):
    """The product failed, or stored nothing."""


def batches_of(corpus: Corpus, kit: Kit) -> list[list[Part]]:
    if kit.product.by_agent:
        return [[part] for part in parts_of(corpus, longest_lesson(kit))]
    if kit.product.file.in_batches:
        return in_batches(parts_of(corpus))
    return [parts_of(corpus)]


def longest_lesson(kit: Kit) -> int:
    """Give it in characters. As many as a small window has tokens fill about a quarter of it."""
    model = kit.setup.model
    return min(LONGEST_PART, model.context_window) if model else LONGEST_PART


class Ingester:
    """Builds one store, or goes on from its last whole batch."""

    def __init__(self, agent: SandboxedAgent, kit: Kit, corpus: Corpus, folder: Path, client: ModelClient) -> None:
        self._agent = agent
        self._kit = kit
        self._product = kit.product
        self._corpus = corpus
        self._folder = folder
        self._client = client
        self._saved = Checkpoints(folder)
        self._listing = folder / "listings" / digest(kit.product.file.export)[:16]
        self._hook_error = ""

    async def finish(self) -> Visit:
        """Give what a trial starts from."""
        if not self._listing.is_dir():
            self._saved.reconsider(self._listing.name)
            await self._set_up()
            if self._product.by_agent and self._kit.setup.additions.servers:
                await list_tools(self._agent, NO_PROMPT, self._visit(), self._client)
            await self._ingest()
            await self._list()
        contents = await to_thread.run_sync(self._contents)
        return replace(self._visit(), contents=contents, listing=self._listing)

    @cached_property
    def _nothing(self) -> Path:
        """An empty folder, for memory/."""
        return built_once(self._folder / "nothing", lambda empty: empty.chmod(0o755))

    @cached_property
    def _timeout(self) -> float:
        """The seconds for one step. A command that takes the whole archive has those of all its batches."""
        file = self._product.file
        if file.timeout:
            return file.timeout
        if self._product.by_agent or file.in_batches:
            return BATCH_SECONDS
        return BATCH_SECONDS * max(1, math.ceil(len(self._corpus.items) / COMMAND_BATCH))

    def _visit(self, harvest: Harvest | None = None) -> Visit:
        return Visit(self._nothing, self._kit.guide, self._kit, self._saved.home, self._client.token, harvest)

    @contextmanager
    def _harvesting(self) -> Iterator[Harvest]:
        with tempfile.TemporaryFile(dir=self._folder) as archive:
            yield Harvest(self._client.account, archive)

    async def _set_up(self) -> None:
        shell = self._product.file.setup
        if not shell or self._saved.home:
            return
        with self._harvesting() as harvest:
            await self._run("setup", shell, self._visit(harvest))
            await self._hide_secrets(harvest)
            await to_thread.run_sync(self._saved.save_blank, harvest.archive, self._keeps(harvest))

    async def _ingest(self) -> None:
        batches = await to_thread.run_sync(batches_of, self._corpus, self._kit)
        label = f"Building the memory of {self._product.name}"
        with progress(label) as show:
            for done in range(self._saved.progress.batches, len(batches)):
                show(done, len(batches))
                if done == TRIAL_BATCHES:
                    await self._read_unless_empty()
                if not console.is_terminal:
                    say(f"{label}: batch {done + 1} of {len(batches)}")
                try:
                    await self._take_in_or_retry(batches[done])
                except ModelCallError:
                    await self._leave_out(batches[done])

    async def _take_in_or_retry(self, batch: Sequence[Part]) -> None:
        try:
            await self._take_in(batch)
        except SandboxError as error:  # The machine's doing, such as a server that it was too busy to start in time.
            warn(f"A batch for {self._product.name} failed, and is tried once more. {error}")
            await self._take_in(batch)

    async def _take_in(self, batch: Sequence[Part]) -> None:
        with self._harvesting() as harvest:
            if self._product.by_agent:
                await self._keep(harvest, await self._teach(batch[0], self._visit(harvest)))
                return
            memory = await to_thread.run_sync(self._lay_out, batch)
            with self._paying_once():
                await self._run("ingest", self._product.file.ingest, replace(self._visit(harvest), folder=memory))
                await self._keep(harvest, {})

    @contextmanager
    def _paying_once(self) -> Iterator[None]:
        """Save the replies to a command. After a stop it starts again, since half of its work is no sound store."""
        account = self._client.account
        replies = SavedReplies(self._folder / "replies")
        account.saved_replies = replies
        try:
            yield
        except ProductError:
            replies.forget_last()
            raise
        finally:
            account.saved_replies = None
        replies.forget_all()

    async def _keep(self, harvest: Harvest, uses: Uses) -> None:
        self._hook_error = harvest.hook_error or self._hook_error
        await self._hide_secrets(harvest)
        await to_thread.run_sync(self._saved.save_batch, harvest.archive, self._keeps(harvest), uses)

    async def _hide_secrets(self, harvest: Harvest) -> None:
        """Take out what a program may have logged or saved. With this token, a trial would spend as the index."""
        secrets = [self._client.token]
        login = self._client.account.login
        if login:
            secrets += [login.token, *login.other_secrets]
        await to_thread.run_sync(blank_out, harvest.archive, secrets)

    def _keeps(self, harvest: Harvest) -> Callable[[str], bool]:
        """Give a test of whether a path in the home folder belongs to the store."""
        if self._kit.native:
            return partial(_matches, self._kit.native.kept)
        dropped = [f"{FOLDER}*"]
        if self._product.by_agent:
            dropped += SESSION_RECORDS
        return lambda name: name not in harvest.own_files and not _matches(dropped, name)

    async def _leave_out(self, batch: Sequence[Part]) -> None:
        """Pass over a batch that the provider will not take, unless too much would be lost."""
        cause = await excuse(self._client)
        before = self._saved.progress
        left_out = before.left_out + sum(len(part.items) for part in batch)
        if left_out > most_left_out(len(self._corpus.items)):
            raise too_many(left_out, len(self._corpus.items), cause)
        self._saved.note(batches=before.batches + 1, left_out=left_out)

    def _lay_out(self, batch: Sequence[Part]) -> Path:
        """Give the folder that the product's own command finds at memory/."""
        if not self._product.file.in_batches:
            return self._kit.setup.view.open(self._corpus).folder

        def write(folder: Path) -> None:
            for part in batch:
                (folder / part.file_name).write_text(f"{part.text}\n", encoding="utf-8", errors="replace")

        return built_once(self._folder / "batches" / str(batch[0].number), write)

    async def _teach(self, part: Part, visit: Visit) -> Uses:
        account = self._client.account
        account.transcript = Transcript()
        account.last_reply = None
        answer = None
        with account.clock.limit(self._timeout):
            answer = await self._agent.answer(lesson(part, visit.guide), visit, self._client)
        step = f"reading the history of {part.day}"
        self._check_ending(step, has_ended=answer is not None)
        if answer and answer.error:
            raise self._error(f"{self._kit.setup.name} failed while {step}. {answer.error}")
        return visit.count_uses(account.transcript)

    async def _run(self, key: str, shell: str, visit: Visit) -> str:
        """Run one of the commands in the product's file, and give its output."""
        may_call_models = key != "export" and self._product.file.calls_models
        spec = self._agent.spec(visit, self._client.port if may_call_models else None)
        result = None
        with self._client.account.clock.limit(self._timeout):
            async with self._kit.setup.sandbox.open(spec) as session:
                command = Command(shell, self._kit.gateway(session, self._client.token), is_log=key != "export")
                ended = await session.run(self._agent.furnished(command, session, NO_PROMPT, visit))
                if not ended.exit_status:
                    await visit.before_closing(session)
                result = ended
        self._check_ending(f"running its `{key}` command", has_ended=result is not None)
        assert result
        if result.exceeded:
            raise self._error(f"Its `{key}` command met the sandbox's limit on {result.exceeded}.")
        if result.exit_status:
            said = (result.stderr.strip() or result.stdout.strip())[-600:]
            raise self._error(f"Its `{key}` command exited with status {result.exit_status}. {said}")
        return result.stdout

    def _check_ending(self, step: str, has_ended: bool) -> None:
        """A program may go on after a failed call, and leave a hole in the store."""
        account = self._client.account
        if account.fault:
            raise ModelCallError(account.fault.reason)
        if not has_ended:
            raise self._error(f"It was still {step} after {self._timeout:g} s. Raise `timeout` in its file.")
        if account.refusals and not self._product.is_native:
            raise self._error(f"The gateway refused a request while it was {step}: {min(account.refusals)}")

    async def _read(self, home: Path | None) -> Holdings:
        export = self._product.file.export
        if export:
            return Holdings.of([await self._run("export", export, replace(self._visit(), home=home))])
        return await to_thread.run_sync(read_holdings, home)

    async def _read_blank(self) -> Holdings:
        """Read the store as it was before any history. It may have had settings, or a heading for an empty list."""
        try:
            return await self._read(self._saved.blank)
        except ProductError:  # An `export` may fail where there is no store yet.
            return Holdings.of([])

    async def _read_unless_empty(self) -> Holdings:
        """Read the store, and refuse one that the history did not reach."""
        held = await self._read(self._saved.home)
        cause = self._why_unused(has_grown=held.has_more_than(await self._read_blank()))
        if not cause:
            return held
        if not self._listing.parent.exists():  # Otherwise another `export` has shown the store to be sound.
            self._saved.note(refused_by=self._listing.name)
        if self._saved.home:
            say(f"What {self._product.name} left in its home folder, any logs included, is in {self._saved.home}")
        raise self._error(f"{cause.strip()} That was after {self._saved.progress.batches} of its batches.")

    def _why_unused(self, has_grown: bool) -> str | None:
        product = self._product
        uses = self._saved.progress.uses
        broken = never_worked(uses)
        if broken:
            said = self._hook_error if broken.startswith("hook") else self._last_tool_result()
            return f"Every call failed of {broken}. {said}"
        was_ignored = product.by_agent and (product.servers or product.hooks) and not uses
        if was_ignored and not has_grown:
            return "Nothing was stored: none of its hooks fired, and the model called none of its tools."
        if was_ignored and not product.file.export:  # A server's log would pass for a memory.
            return (
                "Nothing was stored through it: none of its hooks fired, and the model called none of its tools. "
                "If it saves in another way, give its file an `export` command."
            )
        if has_grown:
            return None
        if product.file.export:
            return "Nothing was stored, or its `export` command does not print what was."
        return "Nothing was stored in the home folder."

    def _last_tool_result(self) -> str:
        transcript = self._client.account.transcript
        steps = reversed(transcript.steps) if transcript else ()
        return next((step.message.text[-400:] for step in steps if step.message.role == "tool"), "")

    async def _list(self) -> None:
        held = await self._read_unless_empty()

        def write(folder: Path) -> None:
            (folder / "memories.txt").write_text("\n".join(held.lines), encoding="utf-8", errors="replace")
            if held.unread:
                (folder / "partial").touch()

        built_once(self._listing, write)

    def _contents(self) -> Contents:
        progress = self._saved.progress
        native = self._kit.native
        size = sum(path.stat().st_size for path in files_in(self._saved.home))
        hooks = {f"hook {event}": Use() for event in self._product.hooks}  # Some may never have fired.
        keeper = native.label if native else self._product.name
        ingestion = Ingestion(keeper, progress.batches, size, add_uses(hooks, progress.uses))
        census = Census(left_out=progress.left_out, ingestion=ingestion)
        if (self._listing / "partial").exists():
            return Contents(census, None, "its store has files that are not text, and its file has no `export`")
        lines = (self._listing / "memories.txt").read_text("utf-8").split("\n")
        return Contents(census, [Remembered(line) for line in lines])

    def _error(self, cause: str) -> ProductError:
        return ProductError(f"The memory of {self._product.name} cannot be built. {cause}")


def _matches(patterns: Sequence[str], name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
